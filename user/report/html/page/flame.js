// The contexts as a flame graph, callers above callees. Frames too narrow to see are not drawn.
import { nodeTags } from "page/chain.js";
import { chainTitle, sided } from "page/choice.js";
import { element, fill, searchBox } from "page/dom.js";
import { allMeasures, currentMeasure, measureMenu, withCallees } from "page/measures.js";
import { chainTo, children, hasContextCounts, report } from "page/report.js";
import { address, anchor, note, placeAnchor, setting } from "page/route.js";
import { counted, matches, percent } from "page/text.js";

/**
 * @typedef {import("page/choice.js").Choice} Choice
 * @typedef {import("page/measures.js").Measure} Measure
 * @typedef {{index: number, depth: number, left: number, width: number}} Frame In parts of 1.
 */

const NARROWEST = 0.0015;
const NARROWEST_NAMED = 0.035;

/**
 * @param {number} zoom
 * @param {number[]} totals
 */
function layOut(zoom, totals) {
	/** @type {Frame[]} */
	const frames = [0, ...chainTo(zoom)].map((index, depth) => ({ index, depth, left: 0, width: 1 }));
	for (let next = frames.length - 1; next < frames.length; next++) {
		let { left } = frames[next];
		for (const index of [...children[frames[next].index]].sort((a, b) => totals[b] - totals[a])) {
			const width = totals[index] / totals[zoom];
			if (width >= NARROWEST)
				frames.push({ index, depth: frames[next].depth + 1, left, width });
			left += width;
		}
	}
	return frames;
}

/** @param {number} index */
function frameName(index) {
	const node = report.nodes[index];
	if (node.parent === 0)
		return chainTitle(index);
	return index ? node.name + (node.isRecursive ? " ↻" : "") : "all";
}

/**
 * One function has one warm colour everywhere.
 * @param {string} name
 */
function hueOf(name) {
	return 12 + [...name].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 997, 0) % 40;
}

/**
 * @param {Choice} choice
 * @param {Measure} measure
 * @param {number} zoom
 */
function drawGraph(choice, measure, zoom) {
	const totals = withCallees(measure, choice.members);
	if (!totals[zoom])
		return element("p", "empty", `No ${measure.name} here.`);
	const frames = layOut(zoom, totals), zoomDepth = chainTo(zoom).length, search = setting("search");
	const drawFrame = (/** @type {Frame} */ { index, depth, left, width }) => {
		const node = report.nodes[index], name = frameName(index);
		const figures = `${measure.text(totals[index])} (${percent(totals[index], totals[0])})`;
		const found = search && (matches(name, search) ? "found" : "faded");
		const marks = [depth < zoomDepth && "above", node.isInlined && "inlined", found];
		return element("a", {
			class: ["frame", ...marks].filter(Boolean).join(" "),
			href: address({ zoom: index }),
			title: `${name}${node.isInlined ? " (inlined)" : ""}\n${measure.name}: ${figures}`,
			style: `--depth: ${depth}; --hue: ${hueOf(node.name)}; left: ${100 * left}%; width: ${100 * width}%`,
		}, width >= NARROWEST_NAMED && [element("span", "", name), element("small", "", figures)]);
	};
	const style = `--depth: ${frames[frames.length - 1].depth + 1}`;
	return element("div", { class: "flame", style }, frames.map(drawFrame));
}

/**
 * @param {number} zoom
 * @param {Measure} measure
 */
function drawDetails(zoom, measure) {
	if (!zoom)
		return element("div", "tools details quiet",
			"Click a frame to zoom in, and to reach its source. Inlined calls are in italics; ↻ marks recursion.");
	const node = report.nodes[zoom];
	const file = report.files[report.paths[node.path]?.file]?.name;
	const source = placeAnchor(node.path, node.line), call = placeAnchor(node.callPath, node.callLine);
	return element("div", "tools details", element("code", "", element("b", "", node.name)), nodeTags(node), source,
		node.calls > 0 && element("span", "", counted(node.calls, "call")),
		measure.event >= 0 && element("span", "", `own ${measure.name}: ${measure.text(measure.own(node))}`),
		call && element("span", "quiet", "called at ", call), element("span", "push"),
		hasContextCounts() &&
			anchor({ view: file ? "source" : "files", file, line: node.line, a: `c${zoom}` },
				"Coverage in this context"),
		anchor({ zoom: "" }, "Zoom out"));
}

/** @param {Choice[]} choices */
export function flameView(choices) {
	const measures = allMeasures(), measure = currentMeasure(measures) ?? measures[0];
	const zoom = report.nodes[Number(setting("zoom"))] ? Number(setting("zoom")) : 0;
	const graphs = element("div", "graphs");
	const redraw = () => fill(graphs, choices.map((choice, side) => element("section", "",
		choices.length > 1 && element("h3", "", sided(choice.title, side, choices)),
		drawGraph(choice, measure, zoom))));
	redraw();
	const box = searchBox("Mark functions", setting("search"), search => {
		note({ search });
		redraw();
	});
	return element("div", "page wide", element("div", "tools", box, measureMenu(measures) || `by ${measure.name}`),
		drawDetails(zoom, measure), graphs);
}
