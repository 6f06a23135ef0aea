// What the report lacks, in words that several views show.
import { element } from "page/dom.js";
import { report } from "page/report.js";
import { counted } from "page/text.js";

/** @typedef {import("page/report.js").SourceFile} SourceFile */

/** @type {Record<string, {tag: string, notice: string}>} */
export const FILE_PROBLEMS = {
	missing: {
		tag: "source missing",
		notice: "The source could not be read, so only lines with counts are listed. " +
			"Export with --map-path OLD=NEW to say where it is.",
	},
	changed: {
		tag: "source changed",
		notice: "The source has changed since the build, so its lines may not match the counts.",
	},
	noLines: { tag: "no line table", notice: "This binary has no line table; rebuild it with -g." },
};

/** @param {SourceFile} file */
export function problemOf(file) {
	if (file.text)
		return file.hasChanged ? FILE_PROBLEMS.changed : undefined;
	const hasLines = [...file.lines, ...file.functions].some(({ line }) => line);
	return hasLines ? FILE_PROBLEMS.missing : FILE_PROBLEMS.noLines;
}

/** The contexts that the export kept, or "" if it kept all. */
export function filterTitle() {
	const { tests, labels, functions } = report.filter;
	return Object.entries({ test: tests, label: labels, under: functions })
		.filter(([, globs]) => globs.length).map(([word, globs]) => `${word} ${globs.join(" or ")}`).join(", ");
}

export function isEverySourceLeftOut() {
	return !report.files.length && report.filesLeftOut > 0;
}

export function describeLeftOut() {
	return `${isEverySourceLeftOut() ? "Every source is left out of this report" : "This report leaves out sources"} ` +
		`(${counted(report.filesLeftOut, "file")}), by --include or --exclude, or as system headers. ` +
		"Export with --include '*' to keep them all.";
}

export function drawEmptyNotice() {
	return isEverySourceLeftOut() && element("p", "notice", describeLeftOut());
}

export function drawPointsNotice() {
	const kept = report.coverage === "none" ? "calls, as --no-coverage" : "calls and markers, as --markers";
	return !report.hasBlocks &&
		element("p", "notice", `Lines and branches were not counted: this profile has only ${kept} records.`);
}
