#include "report/export/formats.h"

const struct report_format report_formats[] = {
	{ "json", "every procedure, point and context", FROM_PROFILE, json_write },
	{ "lcov", "a tracefile for genhtml, Codecov, Coveralls and editors", FROM_TALLY,
	  lcov_write },
	{ "cobertura", "XML for GitLab, Jenkins and diff-cover", FROM_TALLY, cobertura_write },
	{ "sonar", "generic coverage XML for SonarQube", FROM_TALLY, sonar_write },
	{ "html", "a report in one file, with sources, contexts and a flame graph", FROM_TALLY,
	  html_write },
	{ "pprof", "calls and events for each context, for pprof", FROM_CONTEXTS, pprof_write },
	{ "callgrind", "the same with jumps, for KCachegrind and callgrind_annotate", FROM_CONTEXTS,
	  callgrind_write },
	{ "folded", "stacks for flame graph tools, by calls or by one event", FROM_CONTEXTS,
	  folded_write },
	{ 0 },
};
