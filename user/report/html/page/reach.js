// The panel beside the source that says who reached a line, as `covtrace why` does.
import { drawChain, labelTag } from "page/chain.js";
import { sided } from "page/choice.js";
import { armSlots, stateOf } from "page/coverage.js";
import { button, element, paged } from "page/dom.js";
import { countFigure, doubtText } from "page/figures.js";
import { filterTitle } from "page/notices.js";
import { hasContextCounts, report } from "page/report.js";
import { anchor, go } from "page/route.js";
import { canChooseTest, testsOfSlot } from "page/tests.js";
import { counted, percent } from "page/text.js";
import { chainTo, sharesOfSlot } from "page/tree.js";

/**
 * @typedef {import("page/choice.js").Choice} Choice
 * @typedef {{id: number, count: number}} Arrival From a node, a test or a label.
 */

const CHAINS_SHOWN = 10;

/**
 * The busiest first.
 * @param {{node: number, count: number}[]} shares
 * @param {(node: number) => number} idOf What to group the nodes by.
 * @returns {Arrival[]}
 */
function arrivalsOf(shares, idOf) {
	const counts = new Map();
	for (const { node, count } of shares)
		counts.set(idOf(node), (counts.get(idOf(node)) ?? 0) + count);
	return [...counts].map(([id, count]) => ({ id, count })).sort((a, b) => b.count - a.count);
}

/**
 * @param {string} key The choice that the buttons make; there are none for "".
 * @param {number} count
 * @param {number} total
 * @param {import("page/dom.js").Child} tag
 */
function arrivalHeading(key, count, total, tag) {
	return element("div", "tools",
		element("b", "", counted(count, "time")), element("span", "quiet", percent(count, total)), tag,
		element("span", "push"),
		key && button("Only this", "Show the coverage of this alone", () => go({ a: key, b: "" })),
		key && button("Compare", "Set this beside what is shown", () => go({ b: key })));
}

/**
 * @param {number} slot
 * @param {number} total
 */
function drawTests(slot, total) {
	const owners = testsOfSlot(slot), named = owners.filter(({ id }) => report.tests[id].isNamed);
	const drawOne = (/** @type {Arrival} */ { id, count }) => element("div", "arrival test",
		arrivalHeading(canChooseTest(id) ? `t${id}` : "", count, total, null),
		element("code", { title: report.tests[id].holder }, report.tests[id].name));
	const title = element("h3", "", `Reached by ${counted(named.length, "test")}`);
	return owners.length ? [title, ...paged(owners, CHAINS_SHOWN, drawOne)] : [];
}

/**
 * @param {number} slot
 * @param {Choice[]} choices
 */
function drawArrivals(slot, choices) {
	const shares = sharesOfSlot(slot);
	const chains = arrivalsOf(shares, node => node);
	const labels = arrivalsOf(shares, node => report.nodes.label[node]).filter(({ id }) => id >= 0);
	const total = chains.reduce((sum, { count }) => sum + count, 0);
	const isFolded = chains.some(({ id }) => chainTo(id).some(at => report.nodes.isRecursive[at]));
	const drawOne = (/** @type {Arrival} */ { id, count }) =>
		element("div", choices.some(choice => choice.isTest || choice.members[id]) ? "arrival" : "arrival outside",
			arrivalHeading(`c${id}`, count, total, labelTag(report.nodes.label[id])), drawChain(id, null));
	return [
		...drawTests(slot, total),
		labels.length > 0 && element("h3", "", `Reached with ${counted(labels.length, "label")}`),
		...paged(labels, CHAINS_SHOWN, ({ id, count }) => arrivalHeading(`l${id}`, count, total, labelTag(id))),
		element("h3", "", `Reached through ${counted(chains.length, "chain")} of calls`),
		...paged(chains, CHAINS_SHOWN, drawOne),
		isFolded && element("p", "quiet",
			"Recursion is folded: a chain shows the first way into a cycle, and its count includes every round."),
	];
}

/**
 * @param {number} slot
 * @param {Choice[]} choices
 */
function drawCallers(slot, choices) {
	const nobody = filterTitle() ? `The export kept only some contexts (${filterTitle()}), and none of those` :
		"No context";
	if (!report.totals[slot])
		return [!report.doubts[slot] && element("p", "quiet", `${nobody} reached it.`)];
	if (!hasContextCounts())
		return [element("p", "quiet",
			`This profile cannot tell through which callers; record without --${report.coverage}.`)];
	return drawArrivals(slot, choices);
}

/**
 * @param {Choice} choice
 * @param {number} slot
 */
function verdict(choice, slot) {
	const times = `${choice.doubts[slot] ? "at least " : ""}${counted(choice.counts[slot], "time")}`;
	const reached = report.coverage === "once" ? "ran" : `ran ${times}`;
	return { reached, missed: "never ran", unmeasured: "may have run" }[stateOf(choice, slot)];
}

/**
 * @param {import("page/report.js").Line} line
 * @param {Choice[]} choices
 */
function drawBranches(line, choices) {
	const arms = armSlots(line).map((slot, arm) => ({ slot, ...line.arms[arm] }));
	return [...new Set(arms.map(({ group }) => group))].flatMap(group => choices.map((choice, side) =>
		element("div", "branch", element("span", "quiet", sided(`Branch ${group + 1}`, side, choices)),
			arms.filter(arm => arm.group === group).map(({ slot, name }) =>
				element("span", "arm", name && `${name}: `, countFigure(choice, slot))))));
}

/**
 * @param {Choice} choice
 * @param {import("page/report.js").Line | undefined} line
 */
function armDoubtText(choice, line) {
	const open = line && armSlots(line).find(slot => stateOf(choice, slot) === "unmeasured");
	return open ? `An arm is open, as ${report.reasons[choice.doubts[open]]}.` : "";
}

/**
 * Null for a line that has no counts.
 * @param {import("page/listing.js").Listing} listing
 * @param {number} number
 */
export function reachPanel(listing, number) {
	const { file, lines, choices } = listing;
	const line = lines.get(number);
	const slot = (line ?? file.markers.find(marker => marker.line === number))?.slot;
	if (slot === undefined)
		return null;
	const verdicts = choices.map((choice, side) => element("p", "verdict",
		sided(verdict(choice, slot), side, choices),
		(choice.key || filterTitle()) && element("span", "quiet", " in the chosen contexts"),
		element("span", "quiet", listing.describeCost(number, side, "; "))));
	const doubts = [...new Set(choices.map(choice => doubtText(choice, slot) || armDoubtText(choice, line)))]
		.filter(Boolean);
	return element("aside", "",
		element("div", "tools", element("h2", "", `Line ${number}`), element("span", "push"),
			anchor({ line: "" }, "Close")),
		verdicts, doubts.map(text => element("p", "quiet doubt", text)),
		line && drawBranches(line, choices), drawCallers(slot, choices));
}
