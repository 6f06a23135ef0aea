// What a choice reached, in the terms of `covtrace report`.
import { report } from "page/report.js";

/**
 * @typedef {import("page/choice.js").Choice} Choice
 * @typedef {import("page/report.js").Line} Line
 * @typedef {import("page/report.js").SourceFile} SourceFile
 * @typedef {{reached: number, total: number, unmeasured: number}} Ratio
 *     What is unmeasured is not part of the total.
 */

/** @param {Line} line */
export function armSlots(line) {
	return line.arms.map((_, index) => line.slot + 1 + index);
}

/** @type {Record<string, (file: SourceFile) => number[]>} The slots of each kind. */
export const KINDS = {
	Lines: file => file.lines.filter(line => !line.isHeading).map(line => line.slot),
	Branches: file => file.lines.flatMap(armSlots),
	Functions: file => file.functions.map(named => named.slot),
	Markers: file => file.markers.map(named => named.slot),
};

/**
 * @param {Choice} choice
 * @param {number} slot
 */
export function stateOf(choice, slot) {
	if (choice.counts[slot])
		return "reached";
	return choice.doubts[slot] ? "unmeasured" : "missed";
}

/**
 * As stateOf, but "partial" if the line ran and missed one of its arms.
 * @param {Choice} choice
 * @param {Line} line
 */
export function lineState(choice, line) {
	const state = stateOf(choice, line.slot);
	const missesArm = state === "reached" && armSlots(line).some(slot => stateOf(choice, slot) === "missed");
	return missesArm ? "partial" : state;
}

/**
 * @param {string[]} states
 * @returns {Ratio}
 */
export function ratioOf(states) {
	const count = (/** @type {string} */ wanted) => states.filter(state => state === wanted).length;
	const reached = count("reached");
	return { reached, total: reached + count("missed"), unmeasured: count("unmeasured") };
}

/**
 * For totals. An arm that was taken must not make its decision look complete beside an open one.
 * @param {Choice} choice
 * @param {Line} line
 */
export function armStates(choice, line) {
	const states = armSlots(line).map(slot => stateOf(choice, slot));
	if (!line.isDeduced || states.includes("missed"))
		return states;
	const open = new Set(line.arms.filter((_, index) => states[index] === "unmeasured").map(arm => arm.group));
	return line.arms.map(arm => open.has(arm.group) ? "unmeasured" : "reached");
}

/**
 * @param {Choice} choice
 * @param {string} kind
 * @param {SourceFile[]} files
 */
export function ratioOfKind(choice, kind, files) {
	return ratioOf(kind === "Branches" ? files.flatMap(file => file.lines).flatMap(line => armStates(choice, line)) :
		files.flatMap(KINDS[kind]).map(slot => stateOf(choice, slot)));
}

/**
 * "A" or "B" if only that side reached the slot, or else "".
 * @param {Choice[]} choices
 * @param {number} slot
 */
export function onlySide(choices, slot) {
	const states = choices.map(choice => stateOf(choice, slot));
	return states.includes("reached") && states.includes("missed") ? "AB"[states.indexOf("reached")] : "";
}

/** The kinds of which the report has any. */
export function presentKinds() {
	return Object.keys(KINDS).filter(kind => report.files.some(file => KINDS[kind](file).length));
}
