// All that the page shows is named in the address, after the #, so every view has a link.
import { element } from "page/dom.js";
import { baseName, report } from "page/report.js";

/**
 * @typedef {"view" | "file" | "line" | "a" | "b" | "by" | "zoom" | "search" | "sort"} Key
 * @typedef {Partial<Record<Key, string | number>>} Changes An empty value removes the key.
 * @typedef {{scrollTop?: number, limit?: number, folded?: string[]}} Place
 *     Where the reader is in a view. The history keeps it for going back, but it is not worth sharing.
 */

/** @type {Place} */
let place = {};

/**
 * Takes up the place that the history has for this address.
 * @param {boolean} isSameView Then a new address leaves the reader in place.
 */
export function arrive(isSameView) {
	place = history.state ?? (isSameView ? place : {});
	remember({});
}

export function recall() {
	return place;
}

/** @param {Place} changes */
export function remember(changes) {
	place = { ...place, ...changes };
	history.replaceState(place, "");
}

/** @param {Key} key */
export function setting(key) {
	return new URLSearchParams(location.hash.slice(1)).get(key) ?? "";
}

/**
 * The current address with changes. Another view keeps only the choices and the measure.
 * @param {Changes} changes
 */
export function address(changes) {
	const settings = new URLSearchParams(location.hash.slice(1));
	const reset = "view" in changes ? { file: "", line: "", zoom: "", search: "", sort: "" } : {};
	for (const [key, value] of Object.entries({ ...changes, ...reset, ...changes })) {
		if (value)
			settings.set(key, String(value));
		else
			settings.delete(key);
	}
	return `#${settings}`;
}

/** @param {Changes} changes */
export function go(changes) {
	location.hash = address(changes);
}

/**
 * Changes the address without drawing the page again, and without a step in the history.
 * @param {Changes} changes
 */
export function note(changes) {
	history.replaceState(place, "", address(changes));
}

/**
 * @param {Changes} changes
 * @param {import("page/dom.js").Child[]} contents
 */
export function anchor(changes, ...contents) {
	return element("a", { href: address(changes) }, contents);
}

/**
 * "file:line", as a link if the report has that file.
 * @param {number} path
 * @param {number} line
 */
export function placeAnchor(path, line) {
	const source = report.paths[path];
	if (!source || !line)
		return null;
	const text = `${baseName(source.name)}:${line}`;
	const file = report.files[source.file]?.name;
	return element("span", { class: "place", title: source.name },
		file ? anchor({ view: "source", file, line }, text) : text);
}
