// A list of rows of one height, of which only those in sight exist. A file may have a million.
import { element, fill } from "page/dom.js";

const ROW_HEIGHT = 20; // As in source.css.
const SPARE_ROWS = 30;

export class Scroller {
	/**
	 * @param {HTMLElement} titles One row that stays at the top.
	 * @param {number} count
	 * @param {(index: number) => HTMLElement} drawRow
	 */
	constructor(titles, count, drawRow) {
		this.count = count;
		this.drawRow = drawRow;
		this.first = this.end = 0;
		this.rows = element("div", { class: "rows", style: `height: ${count * ROW_HEIGHT}px` });
		this.node = element("div", { class: "scroller", tabindex: "0", scroll: () => this.follow() },
			element("div", "sheet", titles, this.rows));
		new ResizeObserver(() => this.follow()).observe(this.node);
	}

	get top() {
		return Math.floor(this.node.scrollTop / ROW_HEIGHT);
	}

	get height() {
		return Math.ceil(this.node.clientHeight / ROW_HEIGHT);
	}

	follow() {
		if (this.top < this.first || Math.min(this.count, this.top + this.height) > this.end)
			this.redraw();
	}

	redraw() {
		this.first = Math.max(0, this.top - SPARE_ROWS);
		this.end = Math.min(this.count, this.top + this.height + SPARE_ROWS);
		this.rows.style.paddingTop = `${this.first * ROW_HEIGHT}px`;
		fill(this.rows, Array.from({ length: this.end - this.first }, (_, i) => this.drawRow(this.first + i)));
	}

	/**
	 * Scrolls only if the row is out of sight.
	 * @param {number} index
	 */
	reveal(index) {
		if (index < this.top || index > this.top + this.height - 3)
			this.node.scrollTop = (index - Math.floor(this.height / 3)) * ROW_HEIGHT;
	}

	/**
	 * Scrolls sideways, if need be, to show some neighbouring parts of a row clear of its margin.
	 * @param {Element[]} parts With none, the rows' starts are shown.
	 */
	revealParts(parts) {
		this.node.scrollLeft = 0;
		const margin = parts[0]?.closest(".row")?.firstElementChild;
		if (!margin)
			return;
		const room = this.node.getBoundingClientRect().left + this.node.clientWidth;
		const excess = parts[parts.length - 1].getBoundingClientRect().right - room;
		const slack = parts[0].getBoundingClientRect().left - margin.getBoundingClientRect().right;
		if (excess > 0)
			this.node.scrollLeft = Math.min(slack, excess + this.node.clientWidth / 4);
	}
}
