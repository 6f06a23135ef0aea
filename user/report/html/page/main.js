// Loads the data, and draws the view that the address names whenever it changes.
import { currentChoices } from "page/choice.js";
import { element, fill } from "page/dom.js";
import { flameView } from "page/flame.js";
import { functionsView } from "page/functions.js";
import { drawHeader, programsTitle } from "page/header.js";
import { notesView } from "page/notes.js";
import { overviewView } from "page/overview.js";
import { loadReport } from "page/report.js";
import { arrive, recall, remember, setting } from "page/route.js";
import { sourceView } from "page/source.js";
import { testsView } from "page/tests.js";
import { startTheme } from "page/theme.js";

const VIEWS = new Map(Object.entries({
	files: overviewView, source: sourceView, functions: functionsView, flame: flameView, notes: notesView,
	tests: testsView,
}));
const SCROLL_PAUSE = 200; // In milliseconds. Browsers limit how often the history may be written.

const [header] = document.getElementsByTagName("header");
const [main] = document.getElementsByTagName("main");

function draw() {
	const view = VIEWS.has(setting("view")) ? setting("view") : "files";
	const choices = currentChoices();
	arrive(main.dataset.view === view);
	document.title = `${setting("file") || programsTitle()} – covtrace`;
	fill(header, drawHeader(view, choices));
	fill(main, [VIEWS.get(view)?.(choices)]);
	main.scrollTop = recall().scrollTop ?? 0;
	main.dataset.view = view;
}

/** Keeps the position when scrolling pauses, and before a click can lead away. */
function watchScrolling() {
	let timer = 0;
	const keep = () => {
		clearTimeout(timer);
		if (main.scrollTop !== (recall().scrollTop ?? 0))
			remember({ scrollTop: main.scrollTop });
	};
	main.addEventListener("scroll", () => {
		clearTimeout(timer);
		timer = setTimeout(keep, SCROLL_PAUSE);
	});
	addEventListener("click", keep, { capture: true });
}

startTheme();
const data = document.getElementById("data");
loadReport(data?.textContent ?? "").then(() => {
	data?.remove();
	addEventListener("hashchange", draw);
	watchScrolling();
	draw();
}, error => fill(main, [element("p", "empty", `The report is damaged, or this browser is too old for it: ${error}`)]));
