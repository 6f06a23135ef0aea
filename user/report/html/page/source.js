// One source file: its tools, its rows, and the panel for the selected line.
import { sided } from "page/choice.js";
import { KINDS, lineState, ratioOfKind } from "page/coverage.js";
import { button, element, fill, menu, searchBox } from "page/dom.js";
import { ratioFigure } from "page/figures.js";
import { Listing } from "page/listing.js";
import { currentMeasure, eventMeasures, measureMenu } from "page/measures.js";
import { drawPointsNotice, problemOf } from "page/notices.js";
import { reachPanel } from "page/reach.js";
import { report } from "page/report.js";
import { note, setting } from "page/route.js";
import { Scroller } from "page/scroller.js";

/**
 * @typedef {import("page/choice.js").Choice} Choice
 * @typedef {import("page/report.js").Line} Line
 * @typedef {import("page/report.js").SourceFile} SourceFile
 * @typedef {{key: string, name: string, stopKind: (line: Line) => string}} Jump
 *     A line whose stopKind is "" is no stop. Neighbours of one kind are one stop.
 */

const LEGEND = "✗ never ran   ● arm taken   ○ not taken   ? open   + at least   Click a line to see who reached it.";

/** @type {WeakMap<SourceFile, number>} So that a new choice leaves the text where it is. */
const scrollPositions = new WeakMap();

/** @type {SourceView | undefined} The latest, which takes the keys wherever the focus is. */
let latest;

/** @param {Listing} listing */
function drawTotals({ file, choices }) {
	const kinds = ["Lines", "Branches"].filter(kind => KINDS[kind](file).length);
	return element("div", "tools", element("h1", "", file.name), element("span", "push"),
		kinds.flatMap(kind => choices.map((choice, side) => element("span", "total",
			element("span", "quiet", sided(kind, side, choices)), ratioFigure(ratioOfKind(choice, kind, [file]))))));
}

/**
 * @param {Listing} listing
 * @returns {Jump[]}
 */
function jumpsOf(listing) {
	const sidesIn = (/** @type {string} */ state) => (/** @type {Line} */ line) =>
		listing.choices.map((choice, side) => lineState(choice, line) === state ? side : "").join("");
	const jumps = [
		{ key: "n", name: "missed line", stopKind: sidesIn("missed") },
		{ key: "b", name: "missed arm", stopKind: sidesIn("partial") },
		{ key: "d", name: "difference", stopKind: (/** @type {Line} */ line) => listing.differs(line) ? "yes" : "" },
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
		const problem = problemOf(listing.file), look = listing.choices.length > 1 ? "source paired" : "source";
		this.node = element("div", { class: look, style: listing.columnWidths() },
			drawTotals(listing), this.drawTools(), problem && element("p", "notice", problem.notice),
			drawPointsNotice(), element("div", "split", this.scroller.node, this.panel),
			element("footer", "", LEGEND));
		listing.finder.lookFor(setting("search"));
		[listing.finder.current] = listing.finder.matchesOn(this.selected);
		this.scroller.rows.addEventListener("click", event => this.onClick(event));
		this.scroller.node.addEventListener("scroll", () =>
			scrollPositions.set(listing.file, this.scroller.node.scrollTop));
		requestAnimationFrame(() => {
			this.scroller.node.scrollTop = scrollPositions.get(listing.file) ?? 0;
			this.select(this.selected, !this.node.contains(document.activeElement));
			this.revealMatch();
		});
	}

	/**
	 * Thousands of options are slow to lay out, so they wait until they are wanted. The arrow keys choose
	 * at each step, so only a pointer's choice moves the focus on to the code.
	 */
	drawFunctionMenu() {
		let isByPointer = false;
		const list = menu("Go to a function", [["", "Go to a function"]], "",
			line => this.select(Number(line), isByPointer));
		list.addEventListener("pointerdown", () => isByPointer = true);
		list.addEventListener("keydown", () => isByPointer = false);
		const complete = () => {
			for (const { name, line } of list.length > 1 ? [] : this.listing.file.functions)
				list.add(new Option(name, String(line)));
		};
		list.addEventListener("pointerdown", complete);
		list.addEventListener("focus", complete);
		return list;
	}

	drawTools() {
		const find = searchBox("Find text, then Enter", setting("search"), search => {
			note({ search });
			this.listing.finder.lookFor(search);
			fill(this.status, []);
			this.scroller.redraw();
		});
		find.addEventListener("keydown", event => event.key === "Enter" && this.find(event.shiftKey));
		return element("div", "tools",
			this.jumps.map(jump => element("span", "pair",
				button("↑", `Previous ${jump.name} (Shift+${jump.key})`, () => this.jump(jump, true)),
				element("button", { type: "button", click: () => this.jump(jump, false) },
					"↓ ", element("span", "roomy", "Next "), `${jump.name} `, element("kbd", "roomy", jump.key)))),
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

	/** Where a step starts from: the selected line, or just above those in sight. */
	get position() {
		return this.selected || this.listing.numbers[this.scroller.top] - 0.5;
	}

	/**
	 * Selects the nearest of some lines after or before the selected one, going round the end.
	 * @param {number[]} numbers
	 * @param {boolean} backwards
	 * @param {string} ifNone
	 */
	step(numbers, backwards, ifNone) {
		const from = this.position, ordered = backwards ? [...numbers].reverse() : numbers;
		const next = ordered.find(number => backwards ? number < from : number > from) ?? ordered[0];
		if (!next) {
			fill(this.status, [ifNone]);
			return;
		}
		this.select(next);
		this.scroller.revealParts([]);
	}

	/**
	 * @param {Jump} jump
	 * @param {boolean} backwards
	 */
	jump({ name, stopKind }, backwards) {
		const lines = this.listing.file.lines.filter(({ line }) => line), kinds = lines.map(stopKind);
		const firsts = lines.filter(({ line }, i) =>
			kinds[i] && !(kinds[i] === kinds[i - 1] && line - lines[i - 1].line <= 2));
		this.step(firsts.map(({ line }) => line), backwards, `This file has no ${name}.`);
	}

	revealMatch() {
		this.scroller.revealParts([...this.scroller.rows.querySelectorAll("mark.current")]);
	}

	/** @param {boolean} backwards */
	find(backwards) {
		const { finder } = this.listing, outcome = finder.step(this.position, backwards);
		if (finder.current) {
			this.select(finder.current.line, false);
			this.revealMatch();
		}
		fill(this.status, [outcome]);
	}

	/** @param {KeyboardEvent} event */
	onKey(event) {
		const target = /** @type {Element} */ (event.target);
		if (!this.node.isConnected || target.closest("dialog") || event.ctrlKey || event.metaKey || event.altKey)
			return;
		const jump = this.jumps.find(({ key }) => key === event.key.toLowerCase());
		if (event.key === "Escape")
			this.select(0);
		else if (target.matches("input, #go-to-a-function"))
			return;
		else if (jump)
			this.jump(jump, event.shiftKey);
		else if (event.key === "j" || event.key === "k")
			this.step(this.listing.file.lines.map(({ line }) => line).filter(Boolean), event.key === "k", "");
		else
			return;
		event.preventDefault();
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
	const measures = choices.some(({ isTest }) => isTest) ? [] : eventMeasures();
	latest = new SourceView(new Listing(file, choices, currentMeasure(measures)));
	return latest.node;
}

document.addEventListener("keydown", event => latest?.onKey(event));
