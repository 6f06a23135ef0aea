// The totals, and the coverage of each folder and file.
import { sided } from "page/choice.js";
import { KINDS, presentKinds, ratioOf } from "page/coverage.js";
import { element } from "page/dom.js";
import { bar, ratioFigure } from "page/figures.js";
import { report } from "page/report.js";
import { anchor } from "page/route.js";
import { table } from "page/table.js";
import { grouped, percent } from "page/text.js";

/**
 * @typedef {import("page/choice.js").Choice} Choice
 * @typedef {import("page/report.js").SourceFile} SourceFile
 * @typedef {{title: string, ratio: (files: SourceFile[]) => import("page/coverage.js").Ratio}} Column
 */

/**
 * @param {Choice[]} choices
 * @returns {Column[]}
 */
function columnsFor(choices) {
	return presentKinds().flatMap(kind => choices.map((choice, side) => ({
		title: sided(kind, side, choices),
		ratio: files => ratioOf(choice, files.flatMap(KINDS[kind])),
	})));
}

/** @param {Column} column */
function card({ title, ratio }) {
	const { reached, total, unmeasured } = ratio(report.files);
	return element("div", "card", element("h2", "", title), element("b", "", percent(reached, total)),
		bar(reached, total),
		element("span", "", `${grouped(reached)} of ${grouped(total)}`,
			unmeasured > 0 && anchor({ view: "notes" }, `, and ${grouped(unmeasured)} not measured`)));
}

/**
 * @param {string} name
 * @param {SourceFile} file
 */
function fileAnchor(name, file) {
	const hasLines = file.lines.some(({ line }) => line);
	return anchor(hasLines ? { view: "source", file: file.name } : { view: "functions", search: file.name }, name);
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
		const ratios = columns.map(column => column.ratio(group));
		return {
			text,
			orders: [name, ...ratios.map(({ reached, total }) => total ? reached / total : Infinity)],
			draw: () => [isFile ? fileAnchor(name, group[0]) : name, ...ratios.map(ratioFigure)],
			rows: isFile ? undefined : rowsIn(group, text, columns),
		};
	});
}

/** @param {Choice[]} choices */
export function overviewView(choices) {
	const columns = columnsFor(choices);
	const titles = ["File", ...columns.map(column => column.title)];
	return element("div", choices.length > 1 ? "page paired" : "page",
		element("div", "cards", columns.map(card)),
		table({ titles, rows: rowsIn(report.files, "", columns), noun: "files", sort: 1 }));
}
