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
 * @param {Choice} choice
 * @param {number[]} slots
 * @returns {Ratio}
 */
export function ratioOf(choice, slots) {
	const states = { reached: 0, missed: 0, unmeasured: 0 };
	for (const slot of slots)
		states[stateOf(choice, slot)]++;
	return { reached: states.reached, total: states.reached + states.missed, unmeasured: states.unmeasured };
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
