// Colours for C, C++, Rust and their like, one line at a time.
import { element } from "page/dom.js";

const KEYWORDS = `auto bool break case catch char class const constexpr continue default delete do
	double else enum extern float fn for goto if impl inline int let long loop match mut namespace new
	pub return short signed sizeof static struct switch template throw try typedef typename union
	unsigned using void volatile while`.split(/\s+/).join("|");

const TOKEN = new RegExp([
	/(\/\/.*|\/\*.*?(?:\*\/|$))/.source,
	/("(?:\\.|[^"\\])*"?|'(?:\\.[^']{0,8}|[^'\\])'|\b\d[\w.]*)/.source,
	`(^ *# *\\w+|\\b(?:${KEYWORDS})\\b)`,
].join("|"), "g");

/**
 * @param {string} text
 * @param {boolean} inComment Whether the line starts inside one.
 */
function tokensOf(text, inComment) {
	const opening = inComment ? "/*" : "";
	return [...(opening + text).matchAll(TOKEN)].map(match => ({
		start: Math.max(0, (match.index ?? 0) - opening.length),
		end: (match.index ?? 0) + match[0].length - opening.length,
		kind: match[1] && "comment" || match[2] && "literal" || "keyword",
		staysOpen: match[0].startsWith("/*") && !match[0].slice(2).endsWith("*/"),
	}));
}

/**
 * For each line, whether it starts inside a comment.
 * @param {string[]} lines
 */
export function findComments(lines) {
	let isOpen = false;
	return lines.map(text => {
		const wasOpen = isOpen;
		if (text.includes(isOpen ? "*/" : "/*"))
			isOpen = tokensOf(text, isOpen).pop()?.staysOpen ?? false;
		return wasOpen;
	});
}

/**
 * @param {string} text
 * @param {boolean} inComment
 */
export function highlight(text, inComment) {
	const parts = [];
	let done = 0;
	for (const { start, end, kind } of tokensOf(text, inComment)) {
		parts.push(text.slice(done, start), element("span", kind, text.slice(start, end)));
		done = end;
	}
	return [...parts, text.slice(done)];
}
