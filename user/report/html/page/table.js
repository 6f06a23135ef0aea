// A table that sorts, searches and folds. The address keeps the order and the search.
import { button, element, fill, searchBox } from "page/dom.js";
import { note, setting } from "page/route.js";
import { matches } from "page/text.js";

/**
 * @typedef {object} Row
 * @property {string} text What a search looks in.
 * @property {(number | string)[]} orders What each column sorts by.
 * @property {() => import("page/dom.js").Child[]} draw The cells.
 * @property {Row[]} [rows] Those inside it.
 * @property {boolean} [isFolded]
 */

const PAGE = 300;

/**
 * The rows in sight, in order. A search looks into folded rows too.
 * @param {Row[]} rows
 * @param {string} search
 * @param {number} sort A column, from 1; negative for the largest first.
 * @returns {{row: Row, depth: number}[]}
 */
function flatten(rows, search, sort, depth = 0) {
	const column = Math.abs(sort) - 1;
	const sorted = [...rows].sort(({ orders: a }, { orders: b }) =>
		Math.sign(sort) * (Number(a[column] > b[column]) - Number(a[column] < b[column])));
	return sorted.flatMap(row => {
		if (!row.rows)
			return matches(row.text, search) ? [{ row, depth }] : [];
		const inner = flatten(row.rows, search, sort, depth + 1);
		return inner.length ? [{ row, depth }, ...row.isFolded && !search ? [] : inner] : [];
	});
}

/**
 * @param {{row: Row, depth: number}} shown
 * @param {() => void} redraw
 */
function drawRow({ row, depth }, redraw) {
	const [name, ...cells] = row.draw();
	const fold = row.rows && button(row.isFolded ? "▸" : "▾", row.isFolded ? "Unfold" : "Fold", () => {
		row.isFolded = !row.isFolded;
		redraw();
	});
	return element("tr", row.rows ? "group" : "",
		element("th", { scope: "row", style: `--depth: ${depth}` }, fold, name),
		cells.map(cell => element("td", "", cell)));
}

/**
 * @param {string[]} titles
 * @param {number} sort
 * @param {() => void} redraw
 */
function drawTitles(titles, sort, redraw) {
	return element("tr", "", titles.map((title, index) => {
		const isSorted = Math.abs(sort) === index + 1;
		const arrow = sort > 0 ? " ▲" : " ▼";
		return element("th", { "aria-sort": isSorted && (sort > 0 ? "ascending" : "descending") },
			title && button(title + (isSorted ? arrow : ""), `Sort by ${title}`, () => {
				note({ sort: isSorted ? -sort : index + 1 });
				redraw();
			}));
	}));
}

/**
 * @param {{titles: string[], rows: Row[], noun: string, sort: number}} contents
 * @param {import("page/dom.js").Child[]} tools These go beside the search box.
 */
export function table({ titles, rows, noun, sort: firstSort }, ...tools) {
	const holder = element("div", "table");
	let limit = PAGE;
	function redraw() {
		const sort = Number(setting("sort")) || firstSort;
		const shown = flatten(rows, setting("search"), sort);
		fill(holder, [
			element("table", "", element("thead", "", drawTitles(titles, sort, redraw)),
				element("tbody", "", shown.slice(0, limit).map(row => drawRow(row, redraw)))),
			!shown.length && element("p", "empty", `No ${noun} to show.`),
			shown.length > limit && button(`Show more (${shown.length - limit} left)`, "", () => {
				limit *= 2;
				redraw();
			}),
		]);
	}
	redraw();
	const box = searchBox(`Search ${noun}`, setting("search"), search => {
		note({ search });
		redraw();
	});
	return element("section", "", element("div", "tools", box, tools), holder);
}
