// What contexts can be weighed by: calls, or an event.
import { menu } from "page/dom.js";
import { report } from "page/report.js";
import { go, setting } from "page/route.js";
import { grouped } from "page/text.js";

/**
 * @typedef {import("page/report.js").CallNode} CallNode
 * @typedef {object} Measure
 * @property {string} name
 * @property {number} event Or -1.
 * @property {(node: CallNode) => number} own Without callees.
 * @property {(value: number) => string} text
 */

/**
 * @param {number} event
 * @returns {Measure}
 */
export function eventMeasure(event) {
	return {
		name: report.events[event].name,
		event,
		own: node => node.costs.reduce((sum, cost) => sum + (cost.event === event ? cost.value : 0), 0),
		text: report.events[event].isTime ? value => `${(value / 1e6).toFixed(1)} ms` : grouped,
	};
}

/** The events that have samples. */
export function eventMeasures() {
	return report.events.map((_, event) => eventMeasure(event)).filter(measure => report.nodes.some(measure.own));
}

/** @returns {Measure[]} */
export function allMeasures() {
	/** @type {Measure[]} */
	const calls = [{ name: "calls", event: -1, own: node => node.isInlined ? 0 : node.calls, text: grouped }];
	if (report.nodes.some(node => node.isInlined && node.calls))
		calls.push({ name: "calls, inlined too", event: -1, own: node => node.calls, text: grouped });
	return [...calls, ...eventMeasures()];
}

/**
 * The one in the address, or else the profile's main one.
 * @param {Measure[]} measures
 * @returns {Measure | undefined}
 */
export function currentMeasure(measures) {
	return measures.find(measure => measure.name === setting("by")) ??
		measures.find(measure => measure.event === report.mainEvent);
}

/** @param {Measure[]} measures */
export function measureMenu(measures) {
	return measures.length > 1 && menu("Measure", measures.map(({ name }) => [name, `by ${name}`]),
		currentMeasure(measures)?.name ?? "", by => go({ by }));
}

/**
 * For each node, what it and its callees cost.
 * @param {Measure} measure
 * @param {Uint8Array} [members] Only these nodes count.
 */
export function withCallees(measure, members) {
	const totals = report.nodes.map((node, index) => !members || members[index] ? measure.own(node) : 0);
	for (let index = totals.length - 1; index > 0; index--)
		totals[report.nodes[index].parent] += totals[index];
	return totals;
}

/**
 * Each line's share of an event. Inlined code also costs the lines that call it, but none twice.
 * What has no line costs the heading of its function.
 * @param {import("page/report.js").SourceFile} file
 * @param {Measure} measure
 * @param {Uint8Array} members
 */
export function lineCosts(file, measure, members) {
	/** @type {Map<number, number>} */
	const lines = new Map();
	const isHere = report.paths.map(path => report.files[path.file] === file);
	let total = 0;
	for (const node of report.nodes.filter((_, index) => members[index])) {
		for (const cost of node.costs.filter(({ event }) => event === measure.event)) {
			const charged = new Set(isHere[cost.path] ? [cost.line || node.line] : []);
			for (let at = node; at.isInlined; at = report.nodes[at.parent])
				if (isHere[at.callPath])
					charged.add(at.callLine);
			charged.forEach(line => lines.set(line, (lines.get(line) ?? 0) + cost.value));
			total += cost.value;
		}
	}
	return { lines, total };
}
