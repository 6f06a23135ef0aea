// The data that html_data.c writes. An index of -1 refers to nothing, and line 0 is unknown.
// Every line, branch arm, function and marker has a slot: its index in an array of counts.

/**
 * @typedef {object} Line
 * @property {number} line
 * @property {number} slot Its arms have the slots that follow.
 * @property {boolean} isHeading It shows the calls of a function that has no measured lines.
 * @property {boolean} isDeduced It is a statement of the source, and not only a row of the line table.
 * @property {Arm[]} arms
 */

/**
 * @typedef {object} Arm
 * @property {number} group Which decision or jump of the line it belongs to.
 * @property {string} name Such as "true" or "case at line 7"; "" for an arm of the machine code.
 */

/** @typedef {{name: string, line: number, slot: number}} Named A function or a marker. */

/**
 * @typedef {object} SourceFile
 * @property {string} name
 * @property {string[] | null} text
 * @property {boolean} hasChanged
 * @property {Line[]} lines
 * @property {Named[]} functions
 * @property {Named[]} markers
 */

/**
 * @typedef {object} Report
 * @property {string} version
 * @property {string} program The one that was started, or one of them after a merge.
 * @property {string[]} programs Those in which traced code ran.
 * @property {{tests: string[], labels: string[], functions: string[]}} filter
 *     The export's --test, --label and --under.
 * @property {number} filesLeftOut
 * @property {boolean} hasBlocks Otherwise only calls, and perhaps markers, were counted.
 * @property {"dynamic" | "static" | "once" | "none"} coverage
 * @property {string[]} warnings
 * @property {string[]} labels
 * @property {import("page/tests.js").Test[]} tests
 * @property {{name: string, isTime: boolean, instrumentation: number}[]} events
 * @property {number} mainEvent
 * @property {{signal: string, node: number, path: number, line: number}[]} crashes
 * @property {SourceFile[]} files
 * @property {{name: string, file: number}[]} paths Every source, also those that are left out.
 * @property {number[]} totals For each slot.
 * @property {number[]} doubts For each slot, the reason why its total may be too low, or 0.
 * @property {number[]} isAlwaysDoubtful For each slot, 1 if that holds for any choice of contexts.
 * @property {string[]} reasons Each is a clause.
 * @property {import("page/tree.js").Call[]} calls
 * @property {number[][]} shareLists In each, a slot and what a node adds to it, again and again.
 *     A node that adds 0 leaves the slot in doubt.
 * @property {import("page/tree.js").Nodes} nodes
 * @property {import("page/tree.js").Charge[]} charges
 */

/** @type {Report} */
export let report;

/** @param {string} base64 */
export async function loadReport(base64) {
	const binary = atob(base64);
	const bytes = new Uint8Array(binary.length);
	for (let i = 0; i < binary.length; i++)
		bytes[i] = binary.charCodeAt(i);
	const unzip = new (Reflect.get(window, "DecompressionStream"))("gzip");
	report = await new Response(new Response(bytes).body?.pipeThrough(unzip)).json();
}

/** Whether the counts can be split by context. */
export function hasContextCounts() {
	return report.coverage === "dynamic" || report.coverage === "none";
}

/** @param {string} path */
export function baseName(path) {
	return path.slice(path.lastIndexOf("/") + 1);
}

export function programPaths() {
	const isListed = report.programs.some(path => baseName(path) === baseName(report.program));
	return isListed ? report.programs : [report.program, ...report.programs];
}
