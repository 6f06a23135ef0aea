// Numbers in words, rounded as in the terminal's reports.

const grouping = new Intl.NumberFormat("en-US");
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number} number */
export function grouped(number) {
	return grouping.format(number);
}

/**
 * At most 7 characters.
 * @param {number} number
 */
export function brief(number) {
	return number < 1e6 ? grouped(number) : compact.format(number);
}

/**
 * Rounded down, so that 100.0% means all; and 0.0% means none.
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
	if (!whole)
		return "–";
	return `${(Math.max(Math.floor(part * 1000 / whole), part ? 1 : 0) / 10).toFixed(1)}%`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
	return `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * Whether the text has every word of a search, in any case.
 * @param {string} text
 * @param {string} search
 */
export function matches(text, search) {
	const lower = text.toLowerCase();
	return search.toLowerCase().split(" ").every(word => lower.includes(word));
}
