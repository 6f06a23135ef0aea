// The rows of a source file: each line's text, with its counts, arms and cost in the margin.
import { sided } from "page/choice.js";
import { lineCosts } from "page/costs.js";
import { armSlots, armStates, lineState, onlySide, ratioOf, stateOf } from "page/coverage.js";
import { element } from "page/dom.js";
import { countFigure, countText, doubtText } from "page/figures.js";
import { Finder } from "page/finder.js";
import { report } from "page/report.js";
import { address } from "page/route.js";
import { findComments, highlight } from "page/syntax.js";
import { brief, grouped, percent } from "page/text.js";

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
	const title = `${countText(choice, line.slot)} ${doubtText(choice, line.slot)}`.trim();
	return element("span", { class: `count ${lineState(choice, line)}`, title }, countText(choice, line.slot, brief));
}

/**
 * @param {Choice} choice
 * @param {Line} line
 */
function drawArms(choice, line) {
	const slots = armSlots(line);
	const { reached, total, unmeasured } = ratioOf(armStates(choice, line));
	const title = slots.map((slot, arm) => `${line.arms[arm].name} ${countText(choice, slot)}`.trim()).join(", ");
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
		this.finder = new Finder(this.text);
		this.lines = new Map(file.lines.map(line => [line.line, line]));
		const costs = measure ? choices.map(choice => lineCosts(file, measure, choice.members)) : [];
		this.costs = costs.some(({ lines }) => lines.size) ? costs : [];
		const known = [...file.lines, ...file.functions, ...file.markers].map(({ line }) => line);
		const beyond = [...new Set(known.filter(line => line > this.text.length))].sort((a, b) => a - b);
		/** The line number of each row. Where there is no text, only lines with counts have a row. */
		this.numbers = this.text.map((_, index) => index + 1).concat(beyond);
	}

	/** The widths of the margin's columns, as styles: no more than this file's figures need. */
	columnWidths() {
		const widest = (/** @type {(line: Line) => number} */ widthOf, /** @type {number} */ least) =>
			this.file.lines.reduce((most, line) => Math.max(most, widthOf(line)), least);
		const title = this.choices.length > 1 ? 7 : 5;
		const count = widest(({ slot }) =>
			Math.min(7, grouped(report.totals[slot]).length) + Number(report.doubts[slot] > 0), title);
		const arms = widest(({ arms }) => Math.min(MOST_ARMS + 1, arms.length), 4);
		const number = Math.max(4, String(this.numbers[this.numbers.length - 1]).length);
		return `--number: ${number}ch; --count: ${count}ch; --arms: ${arms}ch`;
	}

	/**
	 * "" if the line cost nothing.
	 * @param {number} number
	 * @param {number} side
	 */
	describeCost(number, side, prefix = "") {
		const cost = this.costs[side]?.lines.get(number), { measure } = this;
		if (!cost || !measure)
			return "";
		return `${prefix}${measure.name}: ${measure.text(cost.value)}` +
			(cost.untraced ? `, with ${measure.text(cost.untraced)} in untraced code` : "");
	}

	/** @param {Line} line */
	differs(line) {
		const [a, b = a] = this.choices;
		return [line.slot, ...armSlots(line)].some(slot => stateOf(a, slot) !== stateOf(b, slot));
	}

	drawTitles() {
		const title = (/** @type {string} */ column, text = "") =>
			element("span", { class: column, title: text }, element("small", "", text));
		return element("div", "row titles", element("span", "margin",
			title("number", "Line"),
			this.choices.flatMap((_, side) => [
				title("count", sided("Count", side, this.choices)),
				title("arms", "Arms"),
				this.costs[side] && title("cost", this.measure?.name),
			]),
			this.choices.length > 1 && element("span", "only")));
	}

	/**
	 * @param {number} number
	 * @param {number} side
	 */
	drawSide(number, side) {
		const choice = this.choices[side], line = this.lines.get(number), costs = this.costs[side];
		const cost = costs?.lines.get(number)?.value ?? 0;
		const heat = cost ? `--heat: ${100 * Math.sqrt(cost / costs.total)}%` : "";
		const title = this.describeCost(number, side);
		return [
			line ? drawCount(choice, line) : element("span", "count"),
			line ? drawArms(choice, line) : element("span", "arms"),
			costs && element("span", { class: "cost", style: heat, title }, cost > 0 && percent(cost, costs.total)),
		];
	}

	/** @param {number} number */
	drawCode(number) {
		const isHere = (/** @type {{line: number}} */ { line }) => line === number;
		const text = this.text[number - 1], { current } = this.finder;
		const marks = this.finder.matchesOn(number).map(match =>
			({ ...match, kind: current?.line === number && current.start === match.start ? "current" : "" }));
		const crash = report.crashes.find(it => isHere(it) && report.files[report.paths[it.path]?.file] === this.file);
		const slot = this.lines.get(number)?.slot ?? -1;
		const open = this.choices.find(choice => stateOf(choice, slot) === "unmeasured");
		return element("code", "",
			text === undefined ? this.file.functions.filter(isHere).map(({ name }) => name).join(", ") :
				highlight(text, this.comments[number - 1], marks),
			this.file.markers.filter(isHere).map(marker => element("span", "tag",
				`◆ ${marker.name}`, this.choices.map(choice => countFigure(choice, marker.slot)))),
			open && element("span", "tag reason", `open: ${report.reasons[open.doubts[slot]]}`),
			crash && element("span", "tag missed", `died here: ${crash.signal}`));
	}

	/**
	 * @param {number} number
	 * @param {boolean} isSelected
	 */
	drawRow(number, isSelected) {
		const line = this.lines.get(number);
		const only = line ? onlySide(this.choices, line.slot) : "";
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
