// The dialog that chooses a label, a function or a calling context.
import { labelTag, nodeTags } from "page/chain.js";
import { chainTitle } from "page/choice.js";
import { button, element, fill, paged, searchBox } from "page/dom.js";
import { children, report } from "page/report.js";
import { address } from "page/route.js";
import { counted, matches } from "page/text.js";

/** @typedef {"a" | "b"} Side */

const PAGE = 30;
const OPEN_ROWS = 40;

/**
 * @param {Side} side
 * @param {string} key
 * @param {import("page/dom.js").Child[]} contents
 */
function option(side, key, ...contents) {
	return element("a", { class: "option", href: address({ [side]: key }) }, contents);
}

/**
 * @param {Side} side
 * @param {number} index
 * @param {string} title
 */
function contextOption(side, index, title) {
	const node = report.nodes[index];
	const path = report.paths[node.callPath]?.name.split("/").pop();
	return option(side, `c${index}`, element("code", { title }, element("bdi", "", title)), ...nodeTags(node),
		element("span", "place", path && node.callLine > 0 && `from ${path}:${node.callLine}`),
		element("span", "push"), element("span", "quiet", counted(node.calls, "call")));
}

/** The nodes to show unfolded: level by level, while the tree stays short. */
function firstUnfolded() {
	const open = new Set();
	let rows = 0;
	for (let level = [0]; level.length;) {
		const next = level.flatMap(index => children[index]);
		rows += next.length;
		if (rows > OPEN_ROWS)
			break;
		level.forEach(index => open.add(index));
		level = next;
	}
	return open;
}

/**
 * @param {Side} side
 * @param {number} parent
 * @param {Set<number>} open
 * @returns {import("page/dom.js").Child[]}
 */
function drawTree(side, parent, open) {
	return paged(children[parent], PAGE, index => {
		const inner = element("div", "inner");
		const fold = button("", "Fold or unfold", () => show(!inner.hasChildNodes()));
		const show = (/** @type {boolean} */ isOpen) => {
			fold.textContent = isOpen ? "▾" : "▸";
			fill(inner, isOpen ? drawTree(side, index, open) : []);
		};
		show(open.has(index));
		fold.disabled = !children[index].length;
		return element("div", "", element("div", "node", fold,
			contextOption(side, index, parent ? report.nodes[index].name : chainTitle(index))), inner);
	});
}

/**
 * The nodes whose own name has the last word, and whose chain has the others. The busiest first.
 * @param {string} search
 */
function findContexts(search) {
	const last = search.split(" ").pop() ?? "";
	return [...report.nodes.keys()]
		.filter(index => index && matches(report.nodes[index].name, last) &&
			(last === search || matches(chainTitle(index), search)))
		.sort((a, b) => report.nodes[b].calls - report.nodes[a].calls);
}

/**
 * @param {Side} side
 * @param {string} search
 */
function drawOptions(side, search) {
	const labels = [...report.labels.keys()].filter(id => matches(report.labels[id], search));
	const functions = report.files.flatMap(file => file.functions)
		.filter(({ name, slot }) => search && report.totals[slot] && matches(name, search));
	/** @type {[string, import("page/dom.js").Child[]][]} */
	const groups = [
		["Labels", paged(labels, PAGE, id => option(side, `l${id}`, labelTag(id)))],
		["Under a function, whoever calls it",
			paged(functions, 5, ({ name, slot }) => option(side, `f${slot}`, element("code", "", name)))],
		["Calling contexts, each with its callees", search ?
			paged(findContexts(search), PAGE, index => contextOption(side, index, chainTitle(index))) :
			drawTree(side, 0, firstUnfolded())],
	];
	const found = groups.flatMap(([title, options]) => options[0] ? [element("h3", "", title), ...options] : []);
	return [!search && option(side, side === "a" ? "" : "all", "All contexts"), ...found,
		!found.length && element("p", "empty", "Nothing matches.")];
}

/** @param {Side} side */
export function openPicker(side) {
	const options = element("div", "options", drawOptions(side, ""));
	const box = searchBox("Search functions and labels", "", search => fill(options, drawOptions(side, search.trim())));
	box.addEventListener("keydown", event => {
		if (event.key !== "Enter")
			return;
		event.preventDefault(); // Or the key would go on to press the button that opened the dialog.
		options.querySelector("a")?.click();
	});
	/** @type {HTMLDialogElement} */
	const dialog = element("dialog", {
		close: () => dialog.remove(),
		click: event => (event.target === dialog || event.target.closest("a")) && dialog.close(),
	}, element("div", "tools", box, button("Close", "", () => dialog.close())), options);
	document.body.append(dialog);
	dialog.showModal();
}
