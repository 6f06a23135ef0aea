// A chain of calls, drawn from the outermost function to the line where it ends.
import { button, element } from "page/dom.js";
import { chainTo, hasContextCounts, report } from "page/report.js";
import { anchor, placeAnchor } from "page/route.js";

const MOST_FRAMES = 7;

/** @param {number} label */
export function labelTag(label) {
	return label >= 0 && element("span", "tag label", report.labels[label]);
}

/** @param {import("page/report.js").CallNode} node */
export function nodeTags(node) {
	return [node.isInlined && "inlined", node.isRecursive && "recursive"]
		.map(tag => tag && element("span", "tag", tag));
}

/**
 * @param {number} index The last node.
 * @param {import("page/dom.js").Child} end The place in it.
 */
export function drawChain(index, end) {
	const chain = chainTo(index);
	const frames = chain.map((at, depth) => {
		const node = report.nodes[at], next = report.nodes[chain[depth + 1]];
		const name = hasContextCounts() ? anchor({ a: `c${at}` }, node.name) : node.name;
		return element("li", "", element("code", { title: node.name }, name), nodeTags(node),
			next ? placeAnchor(next.callPath, next.callLine) : end);
	});
	if (frames.length > MOST_FRAMES) {
		const hidden = frames.splice(1, frames.length - MOST_FRAMES + 1);
		/** @type {HTMLLIElement} */
		const gap = element("li", "", button(`${hidden.length} more callers`, "", () => gap.replaceWith(...hidden)));
		frames.splice(1, 0, gap);
	}
	return element("ol", "chain", frames);
}
