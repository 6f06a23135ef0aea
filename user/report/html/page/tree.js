// The calling contexts, as html_tree.c writes them. A node is one function in one chain of calls, and
// is known by its index. Node 0 is the root, and each node comes after its parent.
import { report } from "page/report.js";

/**
 * @typedef {object} Call Of one function from one line. Many nodes share one.
 * @property {string} name
 * @property {number} slot Its function's.
 * @property {number} path
 * @property {number} line
 * @property {number} callPath
 * @property {number} callLine
 * @property {boolean} isInlined
 */

/**
 * @typedef {object} Nodes Each of these has a number for each node.
 * @property {number[]} backToParent
 * @property {number[]} call
 * @property {number[]} label
 * @property {number[]} isRecursive
 * @property {number[]} entries How often it was called.
 * @property {number[]} shareList
 */

/**
 * @typedef {object} Charge A cost, as report/model/costs.h defines it.
 * @property {number} node
 * @property {number} event
 * @property {number} value
 * @property {boolean} isUntraced
 * @property {number[]} lines A path and a line that bears the cost, again and again.
 */

/** @type {{first: Int32Array, next: Int32Array} | undefined} Each node's first child and next sibling, or 0. */
let family;

export function nodeCount() {
	return report.nodes.call.length;
}

/** @param {number} node */
export function isNode(node) {
	return node in report.nodes.call;
}

/** @param {number} node */
export function callOf(node) {
	return report.calls[report.nodes.call[node]];
}

/**
 * The root's is -1.
 * @param {number} node
 */
export function parentOf(node) {
	return node - report.nodes.backToParent[node];
}

/** @param {number} node */
export function childrenOf(node) {
	if (!family) {
		family = { first: new Int32Array(nodeCount()), next: new Int32Array(nodeCount()) };
		for (let child = nodeCount() - 1; child > 0; child--) {
			family.next[child] = family.first[parentOf(child)];
			family.first[parentOf(child)] = child;
		}
	}
	const children = [];
	for (let child = family.first[node]; child; child = family.next[child])
		children.push(child);
	return children;
}

/**
 * The nodes that lead to one, the outermost first and without the root.
 * @param {number} node
 */
export function chainTo(node) {
	const chain = [];
	for (let at = node; at > 0; at = parentOf(at))
		chain.push(at);
	return chain.reverse();
}

/**
 * Without the root.
 * @param {(node: number) => unknown} isWanted
 */
export function findNodes(isWanted) {
	const found = [];
	for (let node = 1; node < nodeCount(); node++)
		if (isWanted(node))
			found.push(node);
	return found;
}

/**
 * For each slot, what some nodes add to it, and the reason why that may be too low.
 * @param {Uint8Array} members For each node, 1 if it counts.
 */
export function sumShares(members) {
	const uses = new Uint32Array(report.shareLists.length);
	report.nodes.shareList.forEach((list, node) => uses[list] += members[node]);
	return sumLists(uses);
}

/** @param {Uint32Array} uses For each list of shares, how often it counts. */
export function sumLists(uses) {
	const counts = new Float64Array(report.totals.length);
	const doubts = report.doubts.map((doubt, slot) => report.isAlwaysDoubtful[slot] ? doubt : 0);
	report.shareLists.forEach((shares, list) => {
		for (let i = 0; uses[list] && i < shares.length; i += 2) {
			counts[shares[i]] += uses[list] * shares[i + 1];
			if (!shares[i + 1])
				doubts[shares[i]] = report.doubts[shares[i]];
		}
	});
	return { counts, doubts };
}

/**
 * What each list of shares adds to a slot.
 * @param {number} slot
 */
export function sumsOfSlot(slot) {
	return report.shareLists.map(shares => {
		let sum = 0;
		for (let i = 0; i < shares.length; i += 2)
			sum += shares[i] === slot ? shares[i + 1] : 0;
		return sum;
	});
}

/**
 * The nodes that add to a slot, with what they add.
 * @param {number} slot
 */
export function sharesOfSlot(slot) {
	const sums = sumsOfSlot(slot);
	const countOf = (/** @type {number} */ node) => sums[report.nodes.shareList[node]];
	return findNodes(countOf).map(node => ({ node, count: countOf(node) }));
}
