// What contexts can be weighed by: calls, or an event.
import { menu } from "page/dom.js";
import { report } from "page/report.js";
import { go, setting } from "page/route.js";
import { grouped } from "page/text.js";

/**
 * @typedef {object} Measure
 * @property {string} name
 * @property {number} event Or -1, for calls.
 * @property {boolean} [countsInlinedCalls]
 * @property {(value: number) => string} text
 */

/** @type {Measure} */
export const CALLS = { name: "calls", event: -1, text: grouped };

/**
 * As printf rounds it: an exact half goes to the even digit.
 * @param {number} nanoseconds
 */
function milliseconds(nanoseconds) {
	return `${((nanoseconds - Number(nanoseconds % 1e6 === 250000)) / 1e6).toFixed(1)} ms`;
}

/**
 * @param {number} event
 * @returns {Measure}
 */
export function eventMeasure(event) {
	return { name: report.events[event].name, event, text: report.events[event].isTime ? milliseconds : grouped };
}

/** The events that have samples. */
export function eventMeasures() {
	return report.events.map((_, event) => eventMeasure(event))
		.filter(({ event }) => report.charges.some(charge => charge.event === event));
}

/** @returns {Measure[]} */
export function allMeasures() {
	const inlined = report.calls.some(call => call.isInlined) ?
		[{ ...CALLS, name: "calls, inlined too", countsInlinedCalls: true }] : [];
	return [CALLS, ...inlined, ...eventMeasures()];
}

/**
 * The one in the address, or else the profile's main one.
 * @param {Measure[]} measures
 * @returns {Measure | undefined}
 */
export function currentMeasure(measures) {
	return measures.find(measure => measure.name === setting("by")) ??
		measures.find(measure => measure.event === report.mainEvent);
}

/** @param {Measure[]} measures */
export function measureMenu(measures, current = currentMeasure(measures)) {
	return measures.length > 1 &&
		menu("Measure", measures.map(({ name }) => [name, `by ${name}`]), current?.name ?? "", by => go({ by }));
}
