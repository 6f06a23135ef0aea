// The totals, and the coverage of each folder and file.
import { sidedColumn } from "page/choice.js";
import { KINDS, onlySide, presentKinds, ratioOfKind } from "page/coverage.js";
import { element } from "page/dom.js";
import { bar, ratioFigure } from "page/figures.js";
import { drawEmptyNotice, drawPointsNotice, FILE_PROBLEMS, problemOf } from "page/notices.js";
import { report } from "page/report.js";
import { anchor } from "page/route.js";
import { table } from "page/table.js";
import { grouped, percent } from "page/text.js";

/**
 * @typedef {import("page/choice.js").Choice} Choice
 * @typedef {import("page/dom.js").Child} Child
 * @typedef {import("page/report.js").SourceFile} SourceFile
 * @typedef {{order: number, cell: () => Child, card: () => Child[]}} Figure
 * @typedef {import("page/table.js").Heading & {figure: (files: SourceFile[]) => Figure}} Column
 */

/**
 * @param {import("page/coverage.js").Ratio} ratio
 * @returns {Figure}
 */
function figureOfRatio(ratio) {
	const { reached, total, unmeasured } = ratio;
	return {
		order: total ? reached / total : Infinity,
		cell: () => ratioFigure(ratio),
		card: () => [
			element("b", "", percent(reached, total)), bar(reached, total),
			element("span", "", `${grouped(reached)} of ${grouped(total)}`,
				unmeasured > 0 && anchor({ view: "notes" }, `, and ${grouped(unmeasured)} open`)),
		],
	};
}

/**
 * @param {string} kind
 * @param {Choice[]} choices
 * @returns {Column[]}
 */
function ratioColumns(kind, choices) {
	return choices.map((choice, side) => ({
		...sidedColumn({ key: kind.toLowerCase(), title: kind }, side, choices),
		figure: files => figureOfRatio(ratioOfKind(choice, kind, files)),
	}));
}

/**
 * How many of a kind only one side reached.
 * @param {string} kind
 * @param {Choice[]} choices
 * @returns {Column[]}
 */
function onlyColumns(kind, choices) {
	return ["A", "B"].map(side => ({
		key: `only-${side.toLowerCase()}`,
		title: `${side} only`,
		hint: `the ${kind.toLowerCase()} that only ${side} reached`,
		largestFirst: true,
		figure: files => {
			const count = files.flatMap(KINDS[kind]).filter(slot => onlySide(choices, slot) === side).length;
			return {
				order: count,
				cell: () => count > 0 && element("b", `alone ${side}`, grouped(count)),
				card: () => [element("b", `alone ${side}`, grouped(count)), element("span", "", kind.toLowerCase())],
			};
		},
	}));
}

/** @param {Choice[]} choices */
function columnsFor(choices) {
	return presentKinds().flatMap((kind, index) =>
		[...ratioColumns(kind, choices), ...!index && choices.length > 1 ? onlyColumns(kind, choices) : []]);
}

/**
 * @param {string} name
 * @param {SourceFile} file
 */
function drawFileName(name, file) {
	const problem = problemOf(file);
	const target = problem === FILE_PROBLEMS.noLines ?
		{ view: "functions", search: file.name } : { view: "source", file: file.name };
	return element("span", "", anchor(target, name), " ",
		problem && element("span", { class: "tag problem", title: problem.notice }, problem.tag));
}

/**
 * The folder that holds all of these files, with its last slash.
 * @param {SourceFile[]} files
 */
function commonFolder(files) {
	const parts = files[0].name.split(/(?<=\/)/).slice(0, -1);
	while (!files.every(file => file.name.startsWith(parts.join(""))))
		parts.pop();
	return parts.join("");
}

/**
 * The rows of what is in a folder. A folder that holds only one thing shares its row.
 * @param {SourceFile[]} files
 * @param {string} folder
 * @param {Column[]} columns
 * @returns {import("page/table.js").Row[]}
 */
function rowsIn(files, folder, columns) {
	/** @type {Map<string, SourceFile[]>} */
	const groups = new Map();
	for (const file of files) {
		const [first] = file.name.slice(folder.length).split(/(?<=\/)/);
		const key = first.endsWith("/") ? first : String(groups.size);
		groups.set(key, groups.get(key) ?? []).get(key)?.push(file);
	}
	return [...groups.values()].map(group => {
		const isFile = group.length === 1;
		const text = isFile ? group[0].name : commonFolder(group);
		const name = text.slice(folder.length);
		const figures = columns.map(column => column.figure(group));
		return {
			text,
			orders: [name, ...figures.map(({ order }) => order)],
			draw: () => [isFile ? drawFileName(name, group[0]) : name, ...figures.map(({ cell }) => cell())],
			rows: isFile ? undefined : rowsIn(group, text, columns),
		};
	});
}

/** @param {Choice[]} choices */
export function overviewView(choices) {
	const columns = columnsFor(choices);
	const headings = [{ key: "name", title: "File" }, ...columns];
	return element("div", choices.length > 1 ? "page paired" : "page", drawEmptyNotice(), drawPointsNotice(),
		element("div", "cards", columns.map(({ title, figure }) =>
			element("div", "card", element("h2", "", title), figure(report.files).card()))),
		table({ headings, rows: rowsIn(report.files, "", columns), noun: "files", sort: "name" }));
}
