// A table that sorts, searches and folds. The address keeps the order and the search, and the history
// keeps what is unfolded.
import { element, fill, searchBox } from "page/dom.js";
import { note, recall, remember, setting } from "page/route.js";
import { matches } from "page/text.js";

/**
 * @typedef {object} Row
 * @property {string} text What a search looks in.
 * @property {(number | string)[]} orders What each column sorts by.
 * @property {() => import("page/dom.js").Child[]} draw The cells.
 * @property {Row[]} [rows] Those inside it.
 */

/**
 * @typedef {object} Heading
 * @property {string} key Its name in the address, where a minus sign before it puts the largest first.
 * @property {string} title
 * @property {string} [hint]
 * @property {boolean} [largestFirst] When it is first pressed.
 */

/** @typedef {{column: number, sign: number}} Order */

const PAGE = 300;

/**
 * The order in the address. That of a second side falls to the first, when the second is dropped.
 * @param {(Heading | null)[]} headings
 * @param {string} fallback
 * @returns {Order}
 */
function currentOrder(headings, fallback) {
	const orders = [setting("sort"), setting("sort").split(".")[0], fallback].map(sort => ({
		column: headings.findIndex(heading => heading?.key === sort.replace(/^-/, "")),
		sign: sort.startsWith("-") ? -1 : 1,
	}));
	return orders.find(({ column }) => column >= 0) ?? { column: 0, sign: 1 };
}

/** @param {Row} row */
function isFolded(row) {
	return recall().folded?.includes(row.text);
}

/**
 * The rows in sight, in order. A search looks into folded rows too.
 * @param {Row[]} rows
 * @param {string} search
 * @param {Order} order
 * @returns {{row: Row, depth: number}[]}
 */
function flatten(rows, search, order, depth = 0) {
	const { column, sign } = order;
	const sorted = [...rows].sort(({ orders: a }, { orders: b }) =>
		sign * (Number(a[column] > b[column]) - Number(a[column] < b[column])));
	return sorted.flatMap(row => {
		if (!row.rows)
			return matches(row.text, search) ? [{ row, depth }] : [];
		const inner = flatten(row.rows, search, order, depth + 1);
		return inner.length ? [{ row, depth }, ...isFolded(row) && !search ? [] : inner] : [];
	});
}

/**
 * @param {{row: Row, depth: number}} shown
 * @param {() => void} redraw
 */
function drawRow({ row, depth }, redraw) {
	const [name, ...cells] = row.draw();
	const click = () => {
		const others = recall().folded?.filter(text => text !== row.text) ?? [];
		remember({ folded: isFolded(row) ? others : [...others, row.text] });
		redraw();
	};
	const fold = row.rows && element("button",
		{ id: `fold-${row.text}`, title: isFolded(row) ? "Unfold" : "Fold", click }, isFolded(row) ? "▸" : "▾");
	return element("tr", row.rows ? "group" : "",
		element("th", { scope: "row", style: `--depth: ${depth}` }, fold, name),
		cells.map(cell => element("td", "", cell)));
}

/**
 * @param {Heading} heading
 * @param {number} sign 0 unless the table is sorted by it.
 * @param {() => void} redraw
 */
function drawHeading({ key, title, hint, largestFirst }, sign, redraw) {
	const click = () => {
		note({ sort: (sign ? sign > 0 : largestFirst) ? `-${key}` : key });
		redraw();
	};
	return element("th", { "aria-sort": sign !== 0 && (sign > 0 ? "ascending" : "descending") },
		element("button", { id: `sort-${key}`, title: `Sort by ${hint ?? title}`, click },
			title, sign !== 0 && (sign > 0 ? " ▲" : " ▼")));
}

/**
 * @param {{headings: (Heading | null)[], rows: Row[], noun: string, sort: string}} contents
 * @param {import("page/dom.js").Child[]} tools These go beside the search box.
 */
export function table({ headings, rows, noun, sort }, ...tools) {
	const holder = element("div", "table");
	function redraw() {
		const order = currentOrder(headings, sort), limit = recall().limit ?? PAGE;
		const shown = flatten(rows, setting("search"), order);
		const titles = headings.map((heading, column) =>
			heading ? drawHeading(heading, column === order.column ? order.sign : 0, redraw) : element("th", ""));
		const click = () => {
			remember({ limit: 2 * limit });
			redraw();
		};
		fill(holder, [
			element("table", "", element("thead", "", element("tr", "", titles)),
				element("tbody", "", shown.slice(0, limit).map(row => drawRow(row, redraw)))),
			!shown.length && element("p", "empty", `No ${noun} to show.`),
			shown.length > limit &&
				element("button", { id: "show-more", click }, `Show more (${shown.length - limit} left)`),
		]);
	}
	redraw();
	const box = searchBox(`Search ${noun}`, setting("search"), search => {
		note({ search });
		redraw();
	});
	return element("section", "", element("div", "tools", box, tools), holder);
}
