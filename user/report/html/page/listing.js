// The rows of a source file: each line's text, with its counts, arms and cost in the margin.
import { sided } from "page/choice.js";
import { armSlots, lineState, ratioOf, stateOf } from "page/coverage.js";
import { element } from "page/dom.js";
import { countFigure, countText } from "page/figures.js";
import { lineCosts } from "page/measures.js";
import { report } from "page/report.js";
import { address } from "page/route.js";
import { findComments, highlight } from "page/syntax.js";
import { brief, percent } from "page/text.js";

/**
 * @typedef {import("page/choice.js").Choice} Choice
 * @typedef {import("page/report.js").Line} Line
 * @typedef {import("page/report.js").SourceFile} SourceFile
 */

const MOST_ARMS = 6;
const ARM_SIGNS = { reached: "●", missed: "○", unmeasured: "?" };

/**
 * @param {Choice} choice
 * @param {Line} line
 */
function drawCount(choice, line) {
	return element("span", { class: `count ${lineState(choice, line)}`, title: countText(choice, line.slot) },
		countText(choice, line.slot, brief));
}

/**
 * @param {Choice} choice
 * @param {Line} line
 */
function drawArms(choice, line) {
	const slots = armSlots(line);
	const { reached, total, unmeasured } = ratioOf(choice, slots);
	const title = slots.map(slot => countText(choice, slot)).join(", ");
	const signs = slots.length > MOST_ARMS ? `${reached}/${total}${unmeasured ? "?" : ""}` :
		slots.map(slot => ARM_SIGNS[stateOf(choice, slot)]).join("");
	return element("span", { class: `arms ${lineState(choice, line)}`, title }, signs);
}

export class Listing {
	/**
	 * @param {SourceFile} file
	 * @param {Choice[]} choices
	 * @param {import("page/measures.js").Measure | undefined} measure
	 */
	constructor(file, choices, measure) {
		this.file = file;
		this.choices = choices;
		this.measure = measure;
		this.text = file.text ?? [];
		this.comments = findComments(this.text);
		this.lines = new Map(file.lines.map(line => [line.line, line]));
		const costs = measure ? choices.map(choice => lineCosts(file, measure, choice.members)) : [];
		this.costs = costs.some(({ lines }) => lines.size) ? costs : [];
		const known = [...file.lines, ...file.functions, ...file.markers].map(({ line }) => line);
		const beyond = [...new Set(known.filter(line => line > this.text.length))].sort((a, b) => a - b);
		/** The line number of each row. Where there is no text, only lines with counts have a row. */
		this.numbers = this.text.map((_, index) => index + 1).concat(beyond);
	}

	/**
	 * "A" or "B" if only that side reached the line, or else "".
	 * @param {Line} line
	 */
	onlySide(line) {
		const states = this.choices.map(choice => stateOf(choice, line.slot));
		return states.includes("reached") && states.includes("missed") ? "AB"[states.indexOf("reached")] : "";
	}

	/** @param {Line} line */
	differs(line) {
		const [a, b = a] = this.choices;
		return [line.slot, ...armSlots(line)].some(slot => stateOf(a, slot) !== stateOf(b, slot));
	}

	drawTitles() {
		return element("div", "row titles", element("span", "margin",
			element("span", "number", "Line"),
			this.choices.flatMap((_, side) => [
				element("span", "count", sided("Count", side, this.choices)),
				element("span", "arms", "Arms"),
				this.costs[side] && element("span", "cost", this.measure?.name),
			]),
			this.choices.length > 1 && element("span", "only")));
	}

	/**
	 * @param {number} number
	 * @param {number} side
	 */
	drawSide(number, side) {
		const choice = this.choices[side], line = this.lines.get(number), costs = this.costs[side];
		const cost = costs?.lines.get(number) ?? 0;
		const heat = cost ? `--heat: ${100 * Math.sqrt(cost / costs.total)}%` : "";
		const title = cost > 0 && `${this.measure?.name}: ${this.measure?.text(cost)}`;
		return [
			line ? drawCount(choice, line) : element("span", "count"),
			line ? drawArms(choice, line) : element("span", "arms"),
			costs && element("span", { class: "cost", style: heat, title }, cost > 0 && percent(cost, costs.total)),
		];
	}

	/** @param {number} number */
	drawCode(number) {
		const isHere = (/** @type {{line: number}} */ { line }) => line === number;
		const text = this.text[number - 1];
		const crash = report.crashes.find(it => isHere(it) && report.files[report.paths[it.path]?.file] === this.file);
		return element("code", "",
			text === undefined ? this.file.functions.filter(isHere).map(({ name }) => name).join(", ") :
				highlight(text, this.comments[number - 1]),
			this.file.markers.filter(isHere).map(({ name, slot }) =>
				element("span", "tag", `◆ ${name}`, this.choices.map(choice => countFigure(choice, slot)))),
			crash && element("span", "tag missed", `died here: ${crash.signal}`));
	}

	/**
	 * @param {number} number
	 * @param {boolean} isSelected
	 */
	drawRow(number, isSelected) {
		const line = this.lines.get(number);
		const only = line ? this.onlySide(line) : "";
		const states = new Set(line ? this.choices.map(choice => lineState(choice, line)) : []);
		const tint = only ? `only-${only}` : [...states].filter(() => states.size === 1).join("");
		const attributes = { class: `row ${tint}`, "data-line": String(number), "aria-current": isSelected && "true" };
		return element("div", attributes,
			element("span", "margin",
				element("a", { class: "number", href: address({ line: number }), tabindex: "-1" }, String(number)),
				this.choices.flatMap((_, side) => this.drawSide(number, side)),
				this.choices.length > 1 && element("span", "only", only && `${only} only`)),
			this.drawCode(number));
	}
}
