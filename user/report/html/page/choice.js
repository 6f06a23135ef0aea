// A choice is a set of contexts, with the coverage that they alone give. Its key is "" for all,
// "c7" for node 7 and its callees, "f7" for all that is under the function in slot 7, "l7" for
// label 7, or "t7" for test 7.
import { filterTitle } from "page/notices.js";
import { hasContextCounts, report } from "page/report.js";
import { setting } from "page/route.js";
import { canChooseTest, sumTest } from "page/tests.js";
import { callOf, chainTo, isNode, nodeCount, parentOf, sumShares } from "page/tree.js";

/**
 * @typedef {object} Choice
 * @property {string} key
 * @property {string} title
 * @property {boolean} [isUnknown] The address names a choice that this report lacks, and this stands in.
 * @property {boolean} [isTest] Then it has no members, as a node holds the work of all tests.
 * @property {Uint8Array} members For each node, 1 if it is chosen.
 * @property {ArrayLike<number>} counts For each slot.
 * @property {number[]} doubts For each slot, the reason why its count may be too low, or 0.
 */

/** @type {Map<string, Choice>} */
let recent = new Map();

/** @param {number} node */
export function chainTitle(node) {
	const label = report.labels[report.nodes.label[node]];
	const names = chainTo(node).map(at => callOf(at).name).join(" › ");
	return label === undefined ? names : `[${label}] ${names}`;
}

/** The title of all that the report holds. */
export function wholeTitle() {
	return filterTitle() || "all contexts";
}

/**
 * Null if the key names nothing in this report.
 * @param {string} key
 * @returns {{title: string, starts: (node: number) => boolean} | null}
 */
function parse(key) {
	const id = /^.\d+$/.test(key) ? Number(key.slice(1)) : NaN;
	if (key[0] === "c" && id > 0 && isNode(id))
		return { title: chainTitle(id), starts: node => node === id };
	if (key[0] === "l" && id < report.labels.length)
		return { title: `label ${report.labels[id]}`, starts: node => report.nodes.label[node] === id };
	const named = key[0] === "f" && report.files.flatMap(file => file.functions).find(f => f.slot === id);
	return named ? { title: `under ${named.name}`, starts: node => callOf(node).slot === id } : null;
}

/** @param {ReturnType<typeof sumShares>} sums */
function coverageOf({ counts, doubts }) {
	// The compiler may move a test ahead of its statement, which then did not run.
	for (const { slot, arms, isHeading } of report.files.flatMap(file => file.lines))
		if (!counts[slot] && !doubts[slot] && !isHeading)
			counts.fill(0, slot + 1, slot + 1 + arms.length);
	return { counts, doubts };
}

/**
 * @param {string} key
 * @returns {Choice}
 */
function choose(key) {
	const members = new Uint8Array(nodeCount());
	const test = /^t\d+$/.test(key) ? Number(key.slice(1)) : -1;
	if (canChooseTest(test))
		return { key, title: `test ${report.tests[test].name}`, isTest: true, members, ...coverageOf(sumTest(test)) };
	const parsed = hasContextCounts() && parse(key);
	if (!parsed) {
		const isUnknown = key !== "" && key !== "all";
		const { totals: counts, doubts } = report;
		return { key: "", title: wholeTitle(), isUnknown, members: members.fill(1), counts, doubts };
	}
	for (let node = 1; node < members.length; node++)
		members[node] = members[parentOf(node)] || Number(parsed.starts(node));
	return { key, title: parsed.title, members, ...coverageOf(sumShares(members)) };
}

/** The choice in the address, and the one that it is compared with, if any. */
export function currentChoices() {
	const keys = setting("b") && hasContextCounts() ? [setting("a"), setting("b")] : [setting("a")];
	const choices = keys.map(key => recent.get(key) ?? choose(key));
	recent = new Map(keys.map((key, side) => [key, choices[side]]));
	return choices;
}

/**
 * A column's title, with the side's letter if there are two.
 * @param {string} title
 * @param {number} side
 * @param {Choice[]} choices
 */
export function sided(title, side, choices) {
	return choices.length > 1 ? `${"AB"[side]}: ${title}` : title;
}

/**
 * The first side's column keeps its key, so that a table keeps its order when a second side comes.
 * @param {import("page/table.js").Heading} heading
 * @param {number} side
 * @param {Choice[]} choices
 */
export function sidedColumn(heading, side, choices) {
	return { ...heading, key: side ? `${heading.key}.b` : heading.key, title: sided(heading.title, side, choices) };
}
