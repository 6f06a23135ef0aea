// A chain of calls, drawn from the outermost function to the line where it ends.
import { button, element } from "page/dom.js";
import { chainTo, hasContextCounts, report } from "page/report.js";
import { anchor, placeAnchor } from "page/route.js";

const MOST_FRAMES = 7;

/** @param {number} label */
export function labelTag(label) {
	return label >= 0 && element("span", "tag label", report.labels[label]);
}

/** @param {import("page/report.js").Link} link */
export function linkTags(link) {
	return [link.isInlined && "inlined", link.isRecursive && "recursive"]
		.map(tag => tag && element("span", "tag", tag));
}

/**
 * @param {number} index The last link.
 * @param {import("page/dom.js").Child} end The place in it.
 */
export function drawChain(index, end) {
	const chain = chainTo(index);
	const frames = chain.map((at, depth) => {
		const link = report.links[at], next = report.links[chain[depth + 1]];
		const name = hasContextCounts() ? anchor({ a: `c${at}` }, link.name) : link.name;
		return element("li", "", element("code", { title: link.name }, name), linkTags(link),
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
