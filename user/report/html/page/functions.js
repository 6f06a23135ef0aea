// Every function, with its calls and what it cost.
import { sided } from "page/choice.js";
import { stateOf } from "page/coverage.js";
import { element } from "page/dom.js";
import { countFigure } from "page/figures.js";
import { currentMeasure, eventMeasures, measureMenu } from "page/measures.js";
import { hasContextCounts, report } from "page/report.js";
import { anchor } from "page/route.js";
import { table } from "page/table.js";

/**
 * @typedef {import("page/choice.js").Choice} Choice
 * @typedef {object} Column
 * @property {string} title
 * @property {(slot: number) => number} order
 * @property {(slot: number) => import("page/dom.js").Child} draw
 */

/**
 * @param {string} title
 * @param {Choice} choice
 * @returns {Column}
 */
function callsColumn(title, choice) {
	return {
		title,
		order: slot => stateOf(choice, slot) === "unmeasured" ? 0.5 : choice.counts[slot],
		draw: slot => countFigure(choice, slot),
	};
}

/**
 * @param {string} title
 * @param {Choice} choice
 * @param {import("page/measures.js").Measure} measure
 * @returns {Column}
 */
function costColumn(title, choice, measure) {
	const costs = new Float64Array(report.totals.length);
	report.nodes.forEach((node, index) => {
		if (node.slot >= 0 && choice.members[index])
			costs[node.slot] += measure.own(node);
	});
	return { title, order: slot => costs[slot], draw: slot => costs[slot] > 0 && measure.text(costs[slot]) };
}

/**
 * @param {import("page/report.js").SourceFile} file
 * @param {import("page/report.js").Named} named
 * @param {Column[]} columns
 * @returns {import("page/table.js").Row}
 */
function functionRow(file, { name, line, slot }, columns) {
	/** @type {import("page/route.js").Changes} */
	const source = { view: line ? "source" : "files", file: file.name, line };
	return {
		text: `${name} ${file.name}`,
		orders: [name, `${file.name} ${String(line).padStart(10)}`, ...columns.map(column => column.order(slot))],
		draw: () => [
			element("code", "", line ? anchor(source, name) : name),
			element("span", "place", line ? `${file.name}:${line}` : file.name),
			...columns.map(column => column.draw(slot)),
			hasContextCounts() && report.totals[slot] > 0 && anchor({ ...source, a: `f${slot}` }, "Coverage under it"),
		],
	};
}

/** @param {Choice[]} choices */
export function functionsView(choices) {
	const measures = eventMeasures();
	const measure = currentMeasure(measures);
	const calls = report.coverage === "once" ? "Called" : "Calls";
	const columns = choices.map((choice, side) => callsColumn(sided(calls, side, choices), choice));
	if (measure)
		columns.push(...choices.map((choice, side) =>
			costColumn(sided(`Own ${measure.name}`, side, choices), choice, measure)));
	return element("div", "page functions", table({
		titles: ["Function", "Source", ...columns.map(column => column.title), ""],
		rows: report.files.flatMap(file => file.functions.map(named => functionRow(file, named, columns))),
		noun: "functions",
		sort: -3,
	}, measureMenu(measures)));
}
