// Colours for C, C++, Rust and their like, one line at a time.
import { element } from "page/dom.js";

/** @typedef {{start: number, end: number, kind: string}} Span Of a line. Its kind is a class of the styles. */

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
 * A part of a line, with what falls in it of the marks.
 * @param {string} text
 * @param {number} start
 * @param {number} end
 * @param {Span[]} marks
 */
function marked(text, start, end, marks) {
	const parts = [];
	let done = start;
	for (const mark of marks.filter(mark => mark.start < end && mark.end > start && start < end)) {
		const from = Math.max(mark.start, start), to = Math.min(mark.end, end);
		parts.push(text.slice(done, from), element("mark", mark.kind, text.slice(from, to)));
		done = to;
	}
	return [...parts, text.slice(done, end)];
}

/**
 * @param {string} text
 * @param {boolean} inComment
 * @param {Span[]} marks In order, and apart from each other.
 */
export function highlight(text, inComment, marks) {
	let done = text.search(/[^ ]|$/);
	/** @type {(string | HTMLElement)[]} */
	const parts = [element("span", "indent", marked(text, 0, done, marks))];
	for (const { end, kind, ...token } of tokensOf(text, inComment)) {
		const start = Math.max(token.start, done);
		parts.push(...marked(text, done, start, marks), element("span", kind, marked(text, start, end, marks)));
		done = end;
	}
	return [...parts, ...marked(text, done, text.length, marks)];
}
