// A chain of calls, drawn from the outermost function to the line where it ends.
import { button, element } from "page/dom.js";
import { hasContextCounts, report } from "page/report.js";
import { anchor, placeAnchor } from "page/route.js";
import { callOf, chainTo } from "page/tree.js";

const MOST_FRAMES = 7;

/** @param {number} label */
export function labelTag(label) {
	return label >= 0 && element("span", "tag label", report.labels[label]);
}

/** @param {number} node */
export function nodeTags(node) {
	return [callOf(node).isInlined && "inlined", report.nodes.isRecursive[node] > 0 && "recursive"]
		.map(tag => tag && element("span", "tag", tag));
}

/**
 * @param {number} last
 * @param {import("page/dom.js").Child} end The place in the last node.
 */
export function drawChain(last, end) {
	const chain = chainTo(last);
	const frames = chain.map((node, depth) => {
		const { name } = callOf(node), next = node !== last && callOf(chain[depth + 1]);
		return element("li", "",
			element("code", { title: name }, hasContextCounts() ? anchor({ a: `c${node}` }, name) : name),
			nodeTags(node), next ? placeAnchor(next.callPath, next.callLine) : end);
	});
	if (frames.length > MOST_FRAMES) {
		const hidden = frames.splice(1, frames.length - MOST_FRAMES + 1);
		/** @type {HTMLLIElement} */
		const gap = element("li", "", button(`${hidden.length} more callers`, "", () => gap.replaceWith(...hidden)));
		frames.splice(1, 0, gap);
	}
	return element("ol", "chain", frames);
}
