// The dialog that chooses a test, a label, a function or a calling context.
import { labelTag, nodeTags } from "page/chain.js";
import { chainTitle, wholeTitle } from "page/choice.js";
import { button, element, fill, paged, searchBox } from "page/dom.js";
import { baseName, report } from "page/report.js";
import { address } from "page/route.js";
import { canChooseTest } from "page/tests.js";
import { counted, matches } from "page/text.js";
import { callOf, childrenOf, findNodes, nodeCount, parentOf } from "page/tree.js";

/** @typedef {"a" | "b"} Side */

const PAGE = 30;
const OPEN_ROWS = 40;
const MOST_WORDS = 30; // Of a search: each takes a bit.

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
 * @param {number} node
 * @param {string} title
 */
function contextOption(side, node, title) {
	const { callPath, callLine } = callOf(node), path = report.paths[callPath]?.name;
	return option(side, `c${node}`, element("code", { title }, element("bdi", "", title)), ...nodeTags(node),
		element("span", "place", path && callLine > 0 && `from ${baseName(path)}:${callLine}`),
		element("span", "push"), element("span", "quiet", counted(report.nodes.entries[node], "call")));
}

/** The nodes to show unfolded: level by level, while the tree stays short. */
function firstUnfolded() {
	const open = new Set();
	let rows = 0;
	for (let level = [0]; level.length;) {
		const next = level.flatMap(childrenOf);
		rows += next.length;
		if (rows > OPEN_ROWS)
			break;
		level.forEach(node => open.add(node));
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
	return paged(childrenOf(parent), PAGE, node => {
		const inner = element("div", "inner");
		const fold = button("", "Fold or unfold", () => show(!inner.hasChildNodes()));
		const show = (/** @type {boolean} */ isOpen) => {
			fold.textContent = isOpen ? "▾" : "▸";
			fill(inner, isOpen ? drawTree(side, node, open) : []);
		};
		show(open.has(node));
		fold.disabled = !childrenOf(node).length;
		return element("div", "", element("div", "node", fold,
			contextOption(side, node, parent ? callOf(node).name : chainTitle(node))), inner);
	});
}

/**
 * The nodes whose own name has the last word, and whose chain has the others. The busiest first.
 * @param {string} search
 */
function findContexts(search) {
	const words = search.split(/ +/).filter(word => word !== "›").slice(-MOST_WORDS);
	const wordsIn = (/** @type {string} */ text) =>
		words.reduce((bits, word, bit) => bits | Number(matches(text, word)) << bit, 0);
	const inCalls = report.calls.map(({ name }) => wordsIn(name)), inLabels = report.labels.map(wordsIn);
	const { call, label, entries } = report.nodes, inChains = new Int32Array(nodeCount());
	for (let node = 1; node < inChains.length; node++)
		inChains[node] = inChains[parentOf(node)] | inCalls[call[node]] | (label[node] < 0 ? 0 : inLabels[label[node]]);
	return findNodes(node => inCalls[call[node]] >> (words.length - 1) && inChains[node] === 2 ** words.length - 1)
		.sort((a, b) => entries[b] - entries[a]);
}

/**
 * @param {Side} side
 * @param {string} search
 */
function drawOptions(side, search) {
	const labels = [...report.labels.keys()].filter(id => matches(report.labels[id], search));
	const tests = [...report.tests.keys()].filter(id => canChooseTest(id) && matches(report.tests[id].name, search));
	const functions = report.files.flatMap(file => file.functions)
		.filter(({ name, slot }) => search && report.totals[slot] && matches(name, search));
	/** @type {[string, import("page/dom.js").Child[]][]} */
	const groups = [
		["Tests", paged(tests, 5, id => option(side, `t${id}`, element("code", "", report.tests[id].name),
			element("span", "place", report.tests[id].holder)))],
		["Labels", paged(labels, PAGE, id => option(side, `l${id}`, labelTag(id)))],
		["Under a function, whoever calls it",
			paged(functions, 5, ({ name, slot }) => option(side, `f${slot}`, element("code", "", name)))],
		["Calling contexts, each with its callees", search ?
			paged(findContexts(search), PAGE, node => contextOption(side, node, chainTitle(node))) :
			drawTree(side, 0, firstUnfolded())],
	];
	const found = groups.flatMap(([title, options]) => options[0] ? [element("h3", "", title), ...options] : []);
	return [!search && option(side, side === "a" ? "" : "all", element("span", "whole", wholeTitle())), ...found,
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
