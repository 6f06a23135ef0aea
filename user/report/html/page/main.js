// Loads the data, and draws the view that the address names whenever it changes.
import { currentChoices } from "page/choice.js";
import { element, fill } from "page/dom.js";
import { flameView } from "page/flame.js";
import { functionsView } from "page/functions.js";
import { drawHeader, followSystemTheme } from "page/header.js";
import { notesView } from "page/notes.js";
import { overviewView } from "page/overview.js";
import { loadReport, report } from "page/report.js";
import { setting } from "page/route.js";
import { sourceView } from "page/source.js";

const VIEWS = new Map(Object.entries({
	files: overviewView, source: sourceView, functions: functionsView, flame: flameView, notes: notesView,
}));

const [header] = document.getElementsByTagName("header");
const [main] = document.getElementsByTagName("main");

function draw() {
	const view = VIEWS.has(setting("view")) ? setting("view") : "files";
	const choices = currentChoices();
	document.title = `${setting("file") || report.program.split("/").pop()} – covtrace`;
	fill(header, drawHeader(view, choices));
	fill(main, [VIEWS.get(view)?.(choices)]);
	if (main.dataset.view !== view)
		main.scrollTop = 0;
	main.dataset.view = view;
}

followSystemTheme();
loadReport(document.getElementById("data")?.textContent ?? "").then(() => {
	addEventListener("hashchange", draw);
	draw();
}, error => fill(main, [element("p", "empty", `The report is damaged, or this browser is too old for it: ${error}`)]));
