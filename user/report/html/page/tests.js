// The test cases, as html_tests.c writes them, and the view that lists them. A test comes after the
// one that holds it, and what no test owns has entries too.
import { element } from "page/dom.js";
import { report } from "page/report.js";
import { anchor } from "page/route.js";
import { table } from "page/table.js";
import { sumLists, sumsOfSlot } from "page/tree.js";

/**
 * @typedef {object} Test
 * @property {string} name
 * @property {string} holder What it is in: a runner's test, a program or a case.
 * @property {number} parent
 * @property {boolean} isNamed Otherwise it stands for work that no one test owns.
 * @property {boolean} isListed `covtrace tests` lists it.
 * @property {boolean} isMerged It began at the memory cap, and has no counts of its own.
 * @property {number} lines
 * @property {number} alone The lines that nothing else reached.
 * @property {number[]} shareLists Its counts, without those of the tests that it holds.
 */

/**
 * For each slot, what a test and those in it add, and the reason why that may be too low.
 * @param {number} chosen
 */
export function sumTest(chosen) {
	const isWithin = new Uint8Array(report.tests.length), uses = new Uint32Array(report.shareLists.length);
	report.tests.forEach(({ parent, shareLists }, id) => {
		isWithin[id] = isWithin[parent] || Number(id === chosen);
		for (const list of isWithin[id] ? shareLists : [])
			uses[list]++;
	});
	return sumLists(uses);
}

/**
 * The tests that add to a slot, the busiest first.
 * @param {number} slot
 */
export function testsOfSlot(slot) {
	const sums = report.tests.length ? sumsOfSlot(slot) : [];
	return report.tests
		.map(({ shareLists }, id) => ({ id, count: shareLists.reduce((sum, list) => sum + sums[list], 0) }))
		.filter(({ count }) => count).sort((a, b) => b.count - a.count);
}

/** @param {number} id */
export function canChooseTest(id) {
	return Boolean(report.tests[id]?.isNamed) && !report.tests[id].isMerged;
}

/**
 * @param {Test} test
 * @param {number} id
 * @returns {import("page/table.js").Row}
 */
function testRow({ name, holder, isMerged, lines, alone }, id) {
	return {
		text: `${name} ${holder}`,
		orders: [name, holder, lines, alone],
		draw: () => [
			element("code", "", isMerged ? name : anchor({ view: "files", a: `t${id}`, b: "" }, name)),
			element("span", "place", isMerged ? "merged at the memory cap" : holder),
			...[lines, alone].map(count => isMerged ? "?" : count.toLocaleString("en")),
		],
	};
}

export function testsView() {
	return element("div", "page functions", table({
		headings: [
			{ key: "name", title: "Test" },
			{ key: "holder", title: "In" },
			{ key: "lines", title: "Lines", hint: "the lines that it reached", largestFirst: true },
			{ key: "alone", title: "Alone", hint: "the lines that nothing else reached", largestFirst: true },
		],
		rows: report.tests.flatMap((test, id) => test.isListed ? [testRow(test, id)] : []),
		noun: "tests",
		sort: "name",
	}));
}
