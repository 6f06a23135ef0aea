// What a reader must know to trust the counts: warnings, crashes, and what was not measured.
import { drawChain, labelTag } from "page/chain.js";
import { armSlots } from "page/coverage.js";
import { element, paged } from "page/dom.js";
import { eventMeasure } from "page/measures.js";
import { report } from "page/report.js";
import { anchor, placeAnchor } from "page/route.js";

const PAGE = 50;
const MODES = {
	dynamic: "It has a count for each point in each calling context.",
	static: "It was recorded with --static: the counts are summed over all contexts.",
	once: "It was recorded with --once: it says what was reached, but not how often or by whom.",
	none: "It was recorded with --no-coverage: it has calls and contexts only.",
};

function unmeasuredPoints() {
	return report.files.flatMap(file => [
		...file.lines.flatMap(line => [line.slot, ...armSlots(line)].map((slot, arm) =>
			({ line: line.line, slot, name: arm ? `arm ${arm}` : "the line" }))),
		...file.functions, ...file.markers,
	].filter(({ slot }) => report.doubtful[slot] && !report.totals[slot])
		.map(point => ({ ...point, file: file.name })));
}

/** How many warnings, crashes and stale sources there are. */
export function countAlerts() {
	return report.warnings.length + report.crashes.length + report.files.filter(file => file.hasChanged).length;
}

/**
 * @template Item
 * @param {string} title
 * @param {Item[]} items
 * @param {(item: Item) => import("page/dom.js").Child[]} draw
 */
function section(title, items, draw) {
	return items.length > 0 && element("section", "", element("h2", "", `${title} (${items.length})`),
		paged(items, PAGE, item => element("div", "note", draw(item))));
}

export function notesView() {
	const drawFile = (/** @type {{name: string}} */ { name }) => [anchor({ view: "source", file: name }, name)];
	const sections = [
		section("Warnings", report.warnings, warning => [warning]),
		section("Crashes", report.crashes, ({ signal, node, path, line }) => [
			element("b", "", `${signal} `), labelTag(report.nodes[node].label),
			drawChain(node, placeAnchor(path, line)),
		]),
		section("Not measured, and left out of the totals", unmeasuredPoints(), ({ file, line, name }) =>
			[line ? anchor({ view: "source", file, line }, `${file}:${line}`) : file, ` ${name}`]),
		section("Sources that changed after the build", report.files.filter(file => file.hasChanged), drawFile),
		section("Sources that could not be read", report.files.filter(file => !file.text), drawFile),
	];
	const overheads = report.events.map(({ name, instrumentation }, event) => instrumentation > 0 &&
		` Counting itself cost ${eventMeasure(event).text(instrumentation)} of ${name}, which no context is charged.`);
	return element("div", "page notes",
		element("p", "",
			`A profile of ${report.program}, exported by covtrace ${report.version}. `,
			MODES[report.coverage], overheads),
		sections.some(Boolean) ? sections : element("p", "", "There are no warnings, and every point was measured."));
}
