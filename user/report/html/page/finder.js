// Finds text in a source file, in any case. The browser's own search sees only the rows in sight.

/** @typedef {{line: number, start: number, end: number}} Match */

export class Finder {
	/** @param {string[]} lines */
	constructor(lines) {
		this.lines = lines;
		/** @type {RegExp | null} */
		this.pattern = null;
		/** @type {Match | undefined} The one that was stepped to. */
		this.current = undefined;
	}

	/** @param {string} text */
	lookFor(text) {
		this.pattern = text ? new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi") : null;
		this.current = undefined;
	}

	/**
	 * @param {number} line
	 * @returns {Match[]}
	 */
	matchesOn(line) {
		return [...this.pattern ? (this.lines[line - 1] ?? "").matchAll(this.pattern) : []]
			.map(({ index = 0, 0: text }) => ({ line, start: index, end: index + text.length }));
	}

	/**
	 * Steps to the nearest match after or before a line, going round the end, and says which it is.
	 * @param {number} line If it has the current match, the step is from that.
	 * @param {boolean} backwards
	 */
	step(line, backwards) {
		const all = this.lines.flatMap((_, index) => this.matchesOn(index + 1));
		const start = this.current?.line === line ? this.current.start : -1;
		const side = (/** @type {Match} */ match) => Math.sign(match.line - line || match.start - start);
		const ordered = backwards ? [...all].reverse() : all;
		this.current = ordered.find(match => side(match) === (backwards ? -1 : 1)) ?? ordered[0];
		return this.current ? `${all.indexOf(this.current) + 1} of ${all.length}` : "Not found.";
	}
}
