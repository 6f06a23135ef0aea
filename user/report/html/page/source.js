// One source file: its tools, its rows, and the panel for the selected line.
import { sided } from "page/choice.js";
import { KINDS, lineState, ratioOf } from "page/coverage.js";
import { button, element, fill, menu, searchBox } from "page/dom.js";
import { ratioFigure } from "page/figures.js";
import { Listing } from "page/listing.js";
import { currentMeasure, eventMeasures, measureMenu } from "page/measures.js";
import { reachPanel } from "page/reach.js";
import { report } from "page/report.js";
import { note, setting } from "page/route.js";
import { Scroller } from "page/scroller.js";

/**
 * @typedef {import("page/choice.js").Choice} Choice
 * @typedef {import("page/report.js").Line} Line
 * @typedef {import("page/report.js").SourceFile} SourceFile
 * @typedef {{key: string, name: string, wants: (line: Line) => boolean}} Jump
 */

const LEGEND = "✗ never ran   ● arm taken   ○ arm not taken   ? not measured   Click a line to see who reached it.";

/** @type {WeakMap<SourceFile, number>} So that a new choice leaves the text where it is. */
const scrollPositions = new WeakMap();

/** @param {SourceFile} file */
function drawProblem(file) {
	if (!file.text)
		return element("p", "notice", "The source could not be read, so only lines with counts are listed. ",
			"Export with --map-path OLD=NEW to say where it is.");
	return file.hasChanged && element("p", "notice",
		"The source has changed since the build, so its lines may not match the counts.");
}

/** @param {Listing} listing */
function drawTotals({ file, choices }) {
	const kinds = ["Lines", "Branches"].filter(kind => KINDS[kind](file).length);
	return element("div", "tools", element("h1", "", file.name), element("span", "push"),
		kinds.flatMap(kind => choices.map((choice, side) => element("span", "total",
			element("span", "quiet", sided(kind, side, choices)), ratioFigure(ratioOf(choice, KINDS[kind](file)))))));
}

/**
 * @param {Listing} listing
 * @returns {Jump[]}
 */
function jumpsOf(listing) {
	const isIn = (/** @type {string} */ state) => (/** @type {Line} */ line) =>
		listing.choices.every(choice => lineState(choice, line) === state);
	const jumps = [
		{ key: "n", name: "missed line", wants: isIn("missed") },
		{ key: "b", name: "missed arm", wants: isIn("partial") },
		{ key: "d", name: "difference", wants: (/** @type {Line} */ line) => listing.differs(line) },
	];
	return jumps.slice(0, listing.choices.length + 1);
}

class SourceView {
	/** @param {Listing} listing */
	constructor(listing) {
		this.listing = listing;
		this.selected = Number(setting("line"));
		this.jumps = jumpsOf(listing);
		this.scroller = new Scroller(listing.drawTitles(), listing.numbers.length, index =>
			listing.drawRow(listing.numbers[index], listing.numbers[index] === this.selected));
		this.panel = element("div", "panel");
		this.status = element("span", { class: "quiet", role: "status" });
		this.node = element("div", { class: "source", keydown: event => this.onKey(event) },
			drawTotals(listing), this.drawTools(), drawProblem(listing.file),
			element("div", "split", this.scroller.node, this.panel), element("footer", "", LEGEND));
		this.scroller.rows.addEventListener("click", event => this.onClick(event));
		this.scroller.node.addEventListener("scroll", () =>
			scrollPositions.set(listing.file, this.scroller.node.scrollTop));
		requestAnimationFrame(() => {
			this.scroller.node.scrollTop = scrollPositions.get(listing.file) ?? 0;
			this.select(this.selected);
		});
	}

	/** Thousands of options are slow to lay out, so they wait until they are wanted. */
	drawFunctionMenu() {
		const list = menu("Go to a function", [["", "Go to a function"]], "", line => this.select(Number(line)));
		const complete = () => {
			for (const { name, line } of list.length > 1 ? [] : this.listing.file.functions)
				list.add(new Option(name, String(line)));
		};
		list.addEventListener("pointerdown", complete);
		list.addEventListener("focus", complete);
		return list;
	}

	drawTools() {
		const find = searchBox("Find text, then Enter", "", () => fill(this.status, []));
		find.addEventListener("keydown", event => event.key === "Enter" && this.find(find.value, event.shiftKey));
		return element("div", "tools",
			this.jumps.map(jump => element("span", "pair",
				button("↑", `Previous ${jump.name} (Shift+${jump.key})`, () => this.jump(jump, true)),
				element("button", { type: "button", click: () => this.jump(jump, false) },
					`↓ Next ${jump.name} `, element("kbd", "", jump.key)))),
			this.drawFunctionMenu(), find, measureMenu(eventMeasures()), this.status);
	}

	/** @param {number} number */
	select(number, takesFocus = true) {
		const index = this.listing.numbers.indexOf(number);
		this.selected = index < 0 ? 0 : number;
		if (!this.node.isConnected)
			return;
		note({ line: this.selected });
		fill(this.status, []);
		fill(this.panel, [index >= 0 && reachPanel(this.listing, number)]);
		if (index >= 0)
			this.scroller.reveal(index);
		this.scroller.redraw();
		if (takesFocus)
			this.scroller.node.focus();
	}

	/**
	 * Selects the nearest of some lines after or before the selected one, going round the end.
	 * @param {number[]} numbers
	 * @param {boolean} backwards
	 * @param {string} ifNone
	 */
	step(numbers, backwards, ifNone, takesFocus = true) {
		const from = this.selected || this.listing.numbers[this.scroller.top] - 0.5;
		const ordered = backwards ? [...numbers].reverse() : numbers;
		const next = ordered.find(number => backwards ? number < from : number > from) ?? ordered[0];
		if (next)
			this.select(next, takesFocus);
		else
			fill(this.status, [ifNone]);
	}

	/**
	 * A run of such lines is one stop.
	 * @param {Jump} jump
	 * @param {boolean} backwards
	 */
	jump({ name, wants }, backwards) {
		const lines = this.listing.file.lines.filter(({ line }) => line);
		const firsts = lines.filter((line, i) =>
			wants(line) && !(i && line.line - lines[i - 1].line <= 2 && wants(lines[i - 1])));
		this.step(firsts.map(({ line }) => line), backwards, `This file has no ${name}.`);
	}

	/**
	 * @param {string} text
	 * @param {boolean} backwards
	 */
	find(text, backwards) {
		const { numbers, text: lines } = this.listing, wanted = text.toLowerCase();
		this.step(numbers.filter(number => lines[number - 1]?.toLowerCase().includes(wanted)),
			backwards, "Not found.", false);
	}

	/** @param {KeyboardEvent} event */
	onKey(event) {
		const isTyping = /** @type {Element} */ (event.target).matches("input, select");
		if (isTyping || event.ctrlKey || event.metaKey || event.altKey)
			return;
		const jump = this.jumps.find(({ key }) => key === event.key.toLowerCase());
		if (jump)
			this.jump(jump, event.shiftKey);
		else if (event.key === "j" || event.key === "k")
			this.step(this.listing.file.lines.map(({ line }) => line).filter(Boolean), event.key === "k", "");
		else if (event.key === "Escape")
			this.select(0);
	}

	/** @param {MouseEvent} event */
	onClick(event) {
		const row = /** @type {Element} */ (event.target).closest(".row");
		if (!row || event.ctrlKey || event.metaKey || getSelection()?.type === "Range")
			return;
		event.preventDefault();
		this.select(Number(row.getAttribute("data-line")));
	}
}

/** @param {Choice[]} choices */
export function sourceView(choices) {
	const file = report.files.find(({ name }) => name === setting("file"));
	if (!file)
		return element("p", "empty", `This report has no file named ${setting("file")}.`);
	return new SourceView(new Listing(file, choices, currentMeasure(eventMeasures()))).node;
}
