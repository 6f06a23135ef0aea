// Counts and ratios as every view draws them. A sign always goes with the colour.
import { stateOf } from "page/coverage.js";
import { element } from "page/dom.js";
import { report } from "page/report.js";
import { grouped, percent } from "page/text.js";

/**
 * @param {import("page/choice.js").Choice} choice
 * @param {number} slot
 * @param {(count: number) => string} spell
 */
export function countText(choice, slot, spell = grouped) {
	const reached = report.coverage === "once" ? "✓" : spell(choice.counts[slot]) + (choice.doubts[slot] ? "+" : "");
	return { reached, missed: "✗ 0", unmeasured: "?" }[stateOf(choice, slot)];
}

/**
 * A sentence on why a count may be too low, or "".
 * @param {import("page/choice.js").Choice} choice
 * @param {number} slot
 */
export function doubtText({ counts, doubts }, slot) {
	if (!doubts[slot] || (counts[slot] && report.coverage === "once"))
		return "";
	return `${counts[slot] ? "It may have run more often" : "It is open"}, as ${report.reasons[doubts[slot]]}.`;
}

/**
 * @param {import("page/choice.js").Choice} choice
 * @param {number} slot
 */
export function countFigure(choice, slot) {
	const state = stateOf(choice, slot);
	const title = doubtText(choice, slot) || state;
	return element("span", { class: `figure ${state}`, title }, countText(choice, slot));
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function bar(part, whole) {
	return element("span", whole ? "bar" : "bar none",
		element("span", { style: `width: ${whole ? 100 * part / whole : 0}%` }));
}

/** @param {import("page/coverage.js").Ratio} ratio */
export function ratioFigure({ reached, total, unmeasured }) {
	const doubt = unmeasured > 0 &&
		element("span", { class: "figure unmeasured", title: "open" }, ` +${grouped(unmeasured)}?`);
	return element("span", "ratio",
		element("span", "fraction", total > 0 && `${grouped(reached)} / ${grouped(total)}`, doubt),
		element("b", "", percent(reached, total)),
		bar(reached, total));
}
