// What a reader must know to trust the counts: warnings, crashes, and what is open.
import { drawChain, labelTag } from "page/chain.js";
import { armSlots } from "page/coverage.js";
import { element, paged } from "page/dom.js";
import { eventMeasure } from "page/measures.js";
import {
	describeLeftOut, drawEmptyNotice, drawPointsNotice, FILE_PROBLEMS, filterTitle, isEverySourceLeftOut, problemOf,
} from "page/notices.js";
import { programPaths, report } from "page/report.js";
import { anchor, placeAnchor } from "page/route.js";

const PAGE = 50;
const FEW_PROGRAMS = 3; // More get a list of their own.
const MODES = {
	dynamic: "It has a count for each point in each calling context.",
	static: "It was recorded with --static: the counts are summed over all contexts.",
	once: "It was recorded with --once: it says what was reached, but not how often or by whom.",
	none: "",
};

/** @param {{slot: number}} point */
function isOpen({ slot }) {
	return report.doubts[slot] && !report.totals[slot];
}

/**
 * An open line stands for its arms.
 * @param {import("page/report.js").Line} line
 */
function pointsOn(line) {
	return isOpen(line) ? [{ ...line, name: "the line" }] : armSlots(line).map((slot, arm) =>
		({ line: line.line, slot, name: `the arm ${line.arms[arm].name ? `"${line.arms[arm].name}"` : arm + 1}` }));
}

function openPoints() {
	return report.files.flatMap(file => [...file.lines.flatMap(pointsOn), ...file.functions, ...file.markers]
		.filter(isOpen)
		.map(point => ({ ...point, file: file.name })));
}

/** @param {object} problem */
function filesWith(problem) {
	return report.files.filter(file => problemOf(file) === problem);
}

/** How many warnings, crashes and sources that cannot be trusted there are. */
export function countAlerts() {
	return report.warnings.length + report.crashes.length + Number(isEverySourceLeftOut()) +
		filesWith(FILE_PROBLEMS.missing).length + filesWith(FILE_PROBLEMS.changed).length;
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

/**
 * Under --once, or outside the traced functions, a crash has a place but no callers.
 * @param {import("page/report.js").Report["crashes"][0]} crash
 */
function drawCrash({ signal, node, path, line }) {
	const place = placeAnchor(path, line);
	return [element("b", "", `${signal} `), labelTag(report.nodes.label[node]), node ? drawChain(node, place) : place];
}

function drawIntroduction() {
	const overheads = report.events.map(({ name, instrumentation }, event) => instrumentation > 0 &&
		` Counting itself cost ${eventMeasure(event).text(instrumentation)} of ${name}, which no context is charged.`);
	const paths = programPaths();
	const programs = paths.length > FEW_PROGRAMS ? `${paths.length} programs` : paths.join(", ");
	return [
		element("p", "", `A profile of ${programs}, exported by covtrace ${report.version}. `,
			MODES[report.coverage], overheads),
		filterTitle() && element("p", "", `The export kept only these contexts: ${filterTitle()}.`),
		drawEmptyNotice() || (report.filesLeftOut > 0 && element("p", "", describeLeftOut())),
	];
}

export function notesView() {
	const drawFile = (/** @type {{name: string}} */ { name }) => [anchor({ view: "source", file: name }, name)];
	const sections = [
		drawPointsNotice(),
		section("Warnings", report.warnings, warning => [warning]),
		section("Crashes", report.crashes, drawCrash),
		section("Sources that changed after the build", filesWith(FILE_PROBLEMS.changed), drawFile),
		section("Sources that could not be read", filesWith(FILE_PROBLEMS.missing), drawFile),
		section("Binaries without a line table", filesWith(FILE_PROBLEMS.noLines), ({ name }) => [name]),
		section("Open, and left out of the totals", openPoints(), ({ file, line, name, slot }) => [
			line ? anchor({ view: "source", file, line }, `${file}:${line}`) : file,
			` ${name}: `, element("span", "quiet", report.reasons[report.doubts[slot]]),
		]),
	];
	return element("div", "page notes", drawIntroduction(), sections,
		!sections.some(Boolean) && !countAlerts() &&
			element("p", "", "There are no warnings, and every point was measured."),
		programPaths().length > FEW_PROGRAMS && section("Programs", programPaths(), path => [path]));
}
