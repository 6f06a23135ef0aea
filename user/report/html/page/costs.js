// Adds up the charges of the chosen contexts. The words are those of report/model/costs.h: "own" is a
// function's machine code with all that is inlined into it, and "untraced" is the untraced code that it calls.
import { report } from "page/report.js";
import { callOf, nodeCount, parentOf } from "page/tree.js";

/**
 * @typedef {import("page/measures.js").Measure} Measure
 * @typedef {import("page/tree.js").Call} Call
 * @typedef {object} FunctionCost
 * @property {Call} call Any call of it.
 * @property {number} own
 * @property {number} untraced
 * @property {number} total With its callees.
 * @property {number} inlined What its inlined copies cost, which is part of other functions' own.
 */

export const UNTRACED_NAME = "[untraced]";

/**
 * @param {Measure} measure
 * @param {Uint8Array} members For each node, 1 if it counts.
 */
function chargesOf(measure, members) {
	return report.charges.filter(({ event, node }) => event === measure.event && members[node]);
}

/**
 * For each node, the untraced code that it calls, and all that it and the nodes below it cost.
 * @param {Measure} measure
 * @param {Uint8Array} members
 */
export function nodeCosts(measure, members) {
	const total = new Float64Array(nodeCount()), untraced = new Float64Array(nodeCount());
	for (let node = 0; measure.event < 0 && node < total.length; node++)
		if (members[node] && (measure.countsInlinedCalls || !callOf(node).isInlined))
			total[node] = report.nodes.entries[node];
	for (const { node, value, isUntraced } of chargesOf(measure, members)) {
		total[node] += value;
		untraced[node] += isUntraced ? value : 0;
	}
	for (let node = total.length - 1; node > 0; node--)
		total[parentOf(node)] += total[node];
	return { total, untraced };
}

/**
 * A function's slot; or, if the report leaves out its source, a text that tells it from others.
 * @param {Call} call
 */
export function functionKey({ slot, name, path, line }) {
	return slot >= 0 ? slot : `${path} ${line} ${name}`;
}

/**
 * The figures of `covtrace top`, by functionKey.
 * @param {Measure} measure
 * @param {Uint8Array} members
 */
export function functionCosts(measure, members) {
	/** @type {Map<number | string, FunctionCost>} */
	const costs = new Map();
	const ofCalls = report.calls.map(call => {
		const cost = costs.get(functionKey(call)) ?? { call, own: 0, untraced: 0, total: 0, inlined: 0 };
		costs.set(functionKey(call), cost);
		return cost;
	});
	const costOf = (/** @type {number} */ node) => ofCalls[report.nodes.call[node]];
	for (const { node, value, isUntraced } of chargesOf(measure, members)) {
		const inlined = new Set(), callers = new Set();
		let host = node;
		for (; callOf(host).isInlined; host = parentOf(host))
			inlined.add(costOf(host));
		callers.add(costOf(host));
		for (let at = parentOf(host); at > 0; at = parentOf(at))
			if (!callOf(at).isInlined)
				callers.add(costOf(at));
		costOf(host)[isUntraced ? "untraced" : "own"] += value;
		inlined.forEach(cost => cost.inlined += isUntraced ? 0 : value);
		callers.forEach(cost => cost.total += value);
	}
	return costs;
}

/**
 * The figures of `covtrace annotate`: what each line of a file bears, and the total of all files.
 * @param {import("page/report.js").SourceFile} file
 * @param {Measure} measure
 * @param {Uint8Array} members
 */
export function lineCosts(file, measure, members) {
	/** @type {Map<number, {value: number, untraced: number}>} */
	const costs = new Map();
	let total = 0;
	for (const { lines, value, isUntraced } of chargesOf(measure, members)) {
		total += value;
		for (let i = 0; i < lines.length; i += 2) {
			if (report.files[report.paths[lines[i]].file] !== file)
				continue;
			const cost = costs.get(lines[i + 1]) ?? { value: 0, untraced: 0 };
			cost.value += value;
			cost.untraced += isUntraced ? value : 0;
			costs.set(lines[i + 1], cost);
		}
	}
	return { lines: costs, total };
}
