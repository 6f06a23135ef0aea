// The contexts as a flame graph, callers above callees. Frames too narrow to see are not drawn.
import { nodeTags } from "page/chain.js";
import { chainTitle, sided } from "page/choice.js";
import { nodeCosts, UNTRACED_NAME } from "page/costs.js";
import { element, fill, searchBox } from "page/dom.js";
import { allMeasures, CALLS, currentMeasure, measureMenu } from "page/measures.js";
import { hasContextCounts, report } from "page/report.js";
import { address, anchor, note, placeAnchor, setting } from "page/route.js";
import { counted, matches, percent } from "page/text.js";
import { callOf, chainTo, childrenOf, findNodes, isNode, parentOf } from "page/tree.js";

/**
 * @typedef {import("page/choice.js").Choice} Choice
 * @typedef {import("page/measures.js").Measure} Measure
 * @typedef {ReturnType<typeof nodeCosts>} Costs
 * @typedef {object} Frame
 * @property {number} node
 * @property {boolean} [isUntraced] It stands for the untraced code that the node calls.
 * @property {number} cost
 * @property {number} depth
 * @property {number} left This and the width are parts of 1.
 * @property {number} width
 */

const NARROWEST = 0.002;
const NARROWEST_NAMED = 0.035;

/**
 * @param {number} zoom
 * @param {Costs} costs
 */
function layOut(zoom, { total, untraced }) {
	/** @type {Frame[]} */
	const frames = [0, ...chainTo(zoom)].map((node, depth) => ({ node, cost: total[node], depth, left: 0, width: 1 }));
	for (let next = frames.length - 1; next < frames.length; next++) {
		const above = frames[next];
		const below = above.isUntraced ? [] : [
			...childrenOf(above.node).map(node => ({ node, cost: total[node] })),
			{ node: above.node, cost: untraced[above.node], isUntraced: true },
		];
		let { left } = above;
		for (const frame of below.sort((a, b) => b.cost - a.cost)) {
			const width = frame.cost / total[zoom];
			if (width >= NARROWEST)
				frames.push({ ...frame, depth: above.depth + 1, left, width });
			left += width;
		}
	}
	return frames;
}

/**
 * How far up two chains of calls agree. A call from the same line counts for more.
 * @param {number} a
 * @param {number} b
 */
function likeness(a, b) {
	let score = 0;
	for (; a > 0 && b > 0 && callOf(a).name === callOf(b).name; a = parentOf(a), b = parentOf(b))
		score += callOf(a).callLine === callOf(b).callLine ? 2 : 1;
	return score;
}

/**
 * The zoomed node, or the one most like it, among those that cost something on one side.
 * @param {number} zoom
 * @param {Costs} costs
 */
function counterpart(zoom, { total }) {
	if (total[zoom] || !zoom)
		return zoom;
	let best = zoom, bestScore = 0;
	for (const node of findNodes(node => total[node])) {
		const score = likeness(node, zoom);
		if (score > bestScore || (score && score === bestScore && total[node] > total[best]))
			[best, bestScore] = [node, score];
	}
	return best;
}

/** @param {Frame} frame */
function frameName({ node, isUntraced }) {
	if (isUntraced)
		return UNTRACED_NAME;
	if (parentOf(node) === 0)
		return chainTitle(node);
	return node ? callOf(node).name + (report.nodes.isRecursive[node] ? " ↻" : "") : "all";
}

/**
 * One function has one warm colour everywhere.
 * @param {string} name
 */
function hueOf(name) {
	return 12 + [...name].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 997, 0) % 40;
}

/**
 * @param {Costs} costs
 * @param {Measure} measure
 * @param {number} zoom
 */
function drawGraph(costs, measure, zoom) {
	if (!costs.total[zoom])
		return element("p", "empty", `No ${measure.name} ${zoom ? `in ${callOf(zoom).name} ` : ""}here.`);
	const frames = layOut(zoom, costs), zoomDepth = chainTo(zoom).length, search = setting("search");
	const drawFrame = (/** @type {Frame} */ frame) => {
		const { node, isUntraced, cost, depth, left, width } = frame;
		const name = frameName(frame), isInlined = callOf(node).isInlined && !isUntraced;
		const figures = `${measure.text(cost)} (${percent(cost, costs.total[0])})`;
		const found = search && (matches(name, search) ? "found" : "faded");
		const marks = [depth < zoomDepth && "above", isInlined && "inlined", isUntraced && "untraced", found];
		return element("a", {
			class: ["frame", ...marks].filter(Boolean).join(" "),
			href: address({ zoom: node }),
			title: `${name}${isInlined ? " (inlined)" : ""}\n${measure.name}: ${figures}`,
			style: `--depth: ${depth}; --hue: ${hueOf(callOf(node).name)}; ` +
				`left: ${100 * left}%; width: ${100 * width}%`,
		}, width >= NARROWEST_NAMED && [element("span", "", name), element("small", "", figures)]);
	};
	const style = `--depth: ${frames[frames.length - 1].depth + 1}`;
	return element("div", { class: "flame", style }, frames.map(drawFrame));
}

/**
 * The figures of `covtrace tree`, in which the inlined calls below a node are part of it.
 * @param {number} node
 * @param {Costs} costs
 * @param {Measure} measure
 */
function describeCosts(node, costs, measure) {
	let own = costs.total[node], untraced = 0;
	for (const parts = [node]; parts.length;) {
		const part = parts.pop() ?? 0;
		untraced += costs.untraced[part];
		for (const child of childrenOf(part)) {
			if (callOf(child).isInlined)
				parts.push(child);
			else
				own -= costs.total[child];
		}
	}
	return `${measure.text(costs.total[node])} with callees, ${measure.text(own - untraced)} own, ` +
		`${measure.text(untraced)} untraced`;
}

/**
 * @param {number} node
 * @param {Costs} costs
 * @param {Measure} measure
 */
function drawDetails(node, costs, measure) {
	if (!node)
		return null;
	const { name, path, line, callPath, callLine } = callOf(node), entries = report.nodes.entries[node];
	const file = report.files[report.paths[path]?.file]?.name, call = placeAnchor(callPath, callLine);
	return element("div", "tools details",
		element("code", "", element("b", "", name)), nodeTags(node), placeAnchor(path, line),
		entries > 0 && element("span", "", counted(entries, "call")),
		measure.event >= 0 && element("span", "costs", describeCosts(node, costs, measure)),
		call && element("span", "quiet", "called at ", call), element("span", "push"),
		hasContextCounts() &&
			anchor({ view: file ? "source" : "files", file, line, a: `c${node}` }, "Coverage in this context"));
}

/**
 * The measure, and each side's costs by it. Calls stand in for an event that nobody asked for, and that
 * would leave a side with nothing to show.
 * @param {Choice[]} choices
 * @param {Measure[]} measures
 */
function weigh(choices, measures) {
	const by = (/** @type {Measure} */ measure) =>
		({ measure, sides: choices.map(({ members }) => nodeCosts(measure, members)) });
	const first = by(currentMeasure(measures) ?? CALLS);
	const isEmpty = (/** @type {Costs} */ { total }) => childrenOf(0).every(node => !total[node]);
	return first.measure.name !== setting("by") && first.sides.some(isEmpty) ? by(CALLS) : first;
}

/** @param {Choice[]} choices */
export function flameView(choices) {
	const measures = allMeasures(), { measure, sides } = weigh(choices, measures);
	const asked = Number(setting("zoom")), zoom = isNode(asked) ? asked : 0;
	const zooms = sides.map(costs => counterpart(zoom, costs));
	const graphs = element("div", "graphs");
	const redraw = () => fill(graphs, sides.map((costs, side) => element("section", "",
		choices.length > 1 && element("h3", "", sided(choices[side].title, side, choices)),
		costs.total[zooms[side]] > 0 && drawDetails(zooms[side], costs, measure),
		drawGraph(costs, measure, zooms[side]))));
	redraw();
	const box = searchBox("Mark functions", setting("search"), search => {
		note({ search });
		redraw();
	});
	const hasFallenBack = measure === CALLS && setting("by") !== CALLS.name && report.events.length > 0;
	return element("div", "page wide",
		element("div", "tools", box, measureMenu(measures, measure) || `by ${measure.name}`,
			zoom ? anchor({ zoom: "" }, "Zoom out") : element("span", "quiet",
				"Click a frame to zoom in, and to reach its source. Inlined calls are in italics; ↻ marks recursion.")),
		hasFallenBack && element("p", "notice", "No sample fell in traced code here, so the graph shows calls."),
		!isNode(asked) && element("p", "notice", "The address zooms to a frame that this report does not have."),
		graphs);
}
