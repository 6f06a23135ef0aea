// Every function, with its calls and what it cost.
import { sidedColumn } from "page/choice.js";
import { functionCosts, functionKey } from "page/costs.js";
import { stateOf } from "page/coverage.js";
import { element } from "page/dom.js";
import { countFigure } from "page/figures.js";
import { currentMeasure, eventMeasures, measureMenu } from "page/measures.js";
import { drawEmptyNotice } from "page/notices.js";
import { hasContextCounts, report } from "page/report.js";
import { anchor } from "page/route.js";
import { table } from "page/table.js";
import { callOf } from "page/tree.js";

/**
 * @typedef {import("page/choice.js").Choice} Choice
 * @typedef {import("page/measures.js").Measure} Measure
 * @typedef {ReturnType<typeof functionCosts>} Costs
 * @typedef {number | string} Key See functionKey.
 * @typedef {import("page/table.js").Heading & {
 *     order: (key: Key) => number, draw: (key: Key) => import("page/dom.js").Child}} Column
 */

/** @type {{key: "own" | "untraced" | "total" | "inlined", title: string, hint: string}[]} */
const COSTS = [
	{ key: "own", title: "Own", hint: "its machine code, with all that is inlined into it" },
	{ key: "untraced", title: "Untraced", hint: "the untraced code that it calls, such as the C library" },
	{ key: "total", title: "With callees", hint: "its own cost, and that of all that it calls" },
	{ key: "inlined", title: "Inlined", hint: "its inlined copies, which are part of their callers' own cost" },
];

/**
 * @param {Choice[]} choices
 * @returns {Column[]}
 */
function callsColumns(choices) {
	const title = report.coverage === "once" ? "Called" : "Calls";
	return choices.map((choice, side) => ({
		...sidedColumn({ key: "calls", title, largestFirst: true }, side, choices),
		order: key => typeof key === "string" || stateOf(choice, key) === "unmeasured" ? 0.5 : choice.counts[key],
		draw: key => typeof key === "number" && countFigure(choice, key),
	}));
}

/**
 * @param {Choice[]} choices
 * @param {Costs[]} sides
 * @param {Measure} measure
 * @returns {Column[]}
 */
function costColumns(choices, sides, measure) {
	const all = sides.flatMap(costs => [...costs.values()]);
	return COSTS.filter(({ key }) => key === "own" || all.some(cost => cost[key])).flatMap(kind =>
		sides.map((costs, side) => {
			const order = (/** @type {Key} */ key) => costs.get(key)?.[kind.key] ?? 0;
			return {
				...sidedColumn({ ...kind, largestFirst: true }, side, choices),
				order,
				draw: key => order(key) > 0 && measure.text(order(key)),
			};
		}));
}

/**
 * @param {{name: string, key: Key, file: string, line: number}} shown
 * @param {Column[]} columns
 * @returns {import("page/table.js").Row}
 */
function functionRow({ name, key, file, line }, columns) {
	/** @type {import("page/route.js").Changes} */
	const source = { view: line ? "source" : "files", file, line };
	const isListed = typeof key === "number";
	return {
		text: `${name} ${file}`,
		orders: [name, `${file} ${String(line).padStart(10)}`, ...columns.map(column => column.order(key))],
		draw: () => [
			element("code", "", line && isListed ? anchor(source, name) : name),
			element("span", "place", line ? `${file}:${line}` : file),
			...columns.map(column => column.draw(key)),
			hasContextCounts() && isListed && report.totals[key] > 0 &&
				anchor({ ...source, a: `f${key}` }, "Coverage under it"),
		],
	};
}

/**
 * The functions that cost something, although the report leaves out their sources.
 * @param {Costs[]} sides
 */
function unlistedFunctions(sides) {
	const calls = sides.flatMap(costs => [...costs.values()])
		.filter(({ call, total }) => call.slot < 0 && total).map(({ call }) => call);
	return [...new Set(calls)].map(call => ({
		name: call === callOf(0) ? "(outside the traced functions)" : call.name,
		key: functionKey(call),
		file: report.paths[call.path]?.name ?? "",
		line: call.line,
	}));
}

/**
 * @param {Costs} costs
 * @param {Measure} measure
 */
function summarise(costs, measure) {
	const sum = (/** @type {"own" | "untraced"} */ kind) =>
		[...costs.values()].reduce((total, cost) => total + cost[kind], 0);
	return `${measure.name}: ${measure.text(sum("own") + sum("untraced"))}` +
		(sum("untraced") ? `, with ${measure.text(sum("untraced"))} in untraced code` : "");
}

/** @param {Choice[]} choices */
export function functionsView(choices) {
	const measures = choices.some(({ isTest }) => isTest) ? [] : eventMeasures(), measure = currentMeasure(measures);
	const sides = measure ? choices.map(({ members }) => functionCosts(measure, members)) : [];
	const columns = [...callsColumns(choices), ...measure ? costColumns(choices, sides, measure) : []];
	const listed = report.files.flatMap(file =>
		file.functions.map(({ name, slot, line }) => ({ name, key: slot, file: file.name, line })));
	return element("div", choices.length > 1 ? "page functions paired" : "page functions", drawEmptyNotice(), table({
		headings: [{ key: "name", title: "Function" }, { key: "source", title: "Source" }, ...columns, null],
		rows: [...listed, ...unlistedFunctions(sides)].map(shown => functionRow(shown, columns)),
		noun: "functions",
		sort: measure ? "-own" : "-calls",
	}, measureMenu(measures), ...sides.map((costs, side) => measure &&
		element("span", "quiet summary", (sides.length > 1 ? `${"AB"[side]}: ` : "") + summarise(costs, measure)))));
}
