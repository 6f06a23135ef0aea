// A choice is a set of contexts, with the coverage that they alone give. Its key is "" for all,
// "c7" for node 7 and its callees, "f7" for all that is under the function in slot 7, or "l7" for
// label 7.
import { chainTo, hasContextCounts, report } from "page/report.js";
import { setting } from "page/route.js";

/**
 * @typedef {object} Choice
 * @property {string} key
 * @property {string} title
 * @property {Uint8Array} members For each node, 1 if it is chosen.
 * @property {ArrayLike<number>} counts For each slot.
 */

/** @type {Map<string, Choice>} */
let recent = new Map();

/** @param {number} index */
export function chainTitle(index) {
	const label = report.labels[report.nodes[index].label];
	const names = chainTo(index).map(at => report.nodes[at].name).join(" › ");
	return label === undefined ? names : `[${label}] ${names}`;
}

/**
 * Null if the key names nothing in this report.
 * @param {string} key
 * @returns {{title: string, starts: (index: number) => boolean} | null}
 */
function parse(key) {
	const id = /^.\d+$/.test(key) ? Number(key.slice(1)) : NaN;
	if (key[0] === "c" && id > 0 && report.nodes[id])
		return { title: chainTitle(id), starts: index => index === id };
	if (key[0] === "l" && id < report.labels.length)
		return { title: `label ${report.labels[id]}`, starts: index => report.nodes[index].label === id };
	const named = key[0] === "f" && report.files.flatMap(file => file.functions).find(f => f.slot === id);
	return named ? { title: `under ${named.name}`, starts: index => report.nodes[index].slot === id } : null;
}

/** @param {Uint8Array} members */
function sumShares(members) {
	const counts = new Float64Array(report.totals.length);
	report.nodes.forEach(({ shares }, index) => {
		for (let i = 0; members[index] && i < shares.length; i += 2)
			counts[shares[i]] += shares[i + 1];
	});
	// A line counts as its busiest row over all the chosen contexts.
	for (const { line, copy, rows } of report.contests) {
		const busiest = counts.subarray(copy + 1, copy + 1 + rows).reduce((a, b) => Math.max(a, b));
		if (busiest)
			counts[line] += busiest - counts[copy];
	}
	// The compiler may move a test ahead of its statement, which then did not run.
	for (const { slot, arms, isHeading } of report.files.flatMap(file => file.lines))
		if (!counts[slot] && !report.doubtful[slot] && !isHeading)
			counts.fill(0, slot + 1, slot + 1 + arms.length);
	// An inlined function's calls are estimated in each context, and may add up to more.
	return counts.map((count, slot) => Math.min(count, report.totals[slot]));
}

/**
 * @param {string} key
 * @returns {Choice}
 */
function choose(key) {
	const members = new Uint8Array(report.nodes.length);
	const parsed = hasContextCounts() && parse(key);
	if (!parsed)
		return { key: "", title: "all contexts", members: members.fill(1), counts: report.totals };
	report.nodes.forEach((node, index) => {
		members[index] = members[node.parent] || Number(parsed.starts(index));
	});
	return { key, title: parsed.title, members, counts: sumShares(members) };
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
