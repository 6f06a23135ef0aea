// The top of the page: the views, the theme, and the choice of contexts.
import { button, element } from "page/dom.js";
import { countAlerts } from "page/notes.js";
import { filterTitle } from "page/notices.js";
import { openPicker } from "page/picker.js";
import { baseName, hasContextCounts, programPaths, report } from "page/report.js";
import { address, go } from "page/route.js";
import { switchTheme } from "page/theme.js";

const MOST_PROGRAMS = 3;

export function programsTitle() {
	const names = [...new Set(programPaths().map(baseName))], rest = names.length - MOST_PROGRAMS;
	return names.slice(0, MOST_PROGRAMS).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}

/** @param {string} current */
function drawTabs(current) {
	const alerts = countAlerts();
	const tabs = {
		files: "Files",
		functions: "Functions",
		tests: report.tests.length > 0 && "Tests",
		flame: report.coverage !== "once" && "Flame graph",
		notes: alerts ? `Notes ⚠ ${alerts}` : "Notes",
	};
	const active = current === "source" ? "files" : current;
	return element("nav", "", Object.entries(tabs).map(([view, title]) =>
		title && element("a", { href: address({ view }), "aria-current": view === active && "page" }, title)));
}

/**
 * @param {import("page/choice.js").Choice} choice
 * @param {"a" | "b"} side
 * @param {boolean} isPaired
 */
function drawChoice({ key, title }, side, isPaired) {
	const look = key || isPaired ? `choice ${side}` : "choice";
	return element("span", "pair",
		element("button", { id: `choose-${side}`, class: look, title, click: () => openPicker(side) },
			isPaired && element("b", "", side.toUpperCase()), element("span", "", element("bdi", "", title)), "▾"),
		(side === "b" || Boolean(key)) && button("✕", "Drop this choice", () => go({ [side]: "" })));
}

/** @param {import("page/choice.js").Choice[]} choices */
function drawChoices([a, b]) {
	if (!hasContextCounts())
		return element("div", "tools choices quiet",
			`Recorded with --${report.coverage}, so the coverage cannot be split by context.`);
	return element("div", "tools choices", "Coverage of", drawChoice(a, "a", Boolean(b)),
		b ? ["beside", drawChoice(b, "b", true)] :
			button("Compare with…", "Set two contexts side by side", () => openPicker("b")),
		(a.key || b?.key) && filterTitle() && element("span", "quiet", `within ${filterTitle()}`));
}

/**
 * @param {string} view
 * @param {import("page/choice.js").Choice[]} choices
 */
export function drawHeader(view, choices) {
	return [
		element("div", "tools top", element("b", "", "covtrace"),
			element("code", { title: programPaths().join("\n") }, programsTitle()),
			drawTabs(view), element("span", "push"), button("◐ Theme", "Switch between light and dark", switchTheme)),
		drawChoices(choices),
		["functions", "flame"].includes(view) && choices.some(({ isTest }) => isTest) && element("p", "notice",
			"This page has costs and chains of calls only for all tests together. For one test's, export with --test."),
		...choices.filter(({ isUnknown }) => isUnknown).slice(0, 1).map(({ title }) => element("p", "notice",
			`The address names a context that this report does not have; in its place is: ${title}.`)),
	];
}
