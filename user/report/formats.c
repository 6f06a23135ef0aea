#include "report/formats.h"

const struct report_format report_formats[] = {
	{ "json", "every procedure, point and context", false, json_write },
	{ "lcov", "a tracefile for genhtml, Codecov, Coveralls and editors", true, lcov_write },
	{ "cobertura", "XML for GitLab, Jenkins and diff-cover", true, cobertura_write },
	{ "html", "a report in one file, with sources, contexts and a flame graph", true,
	  html_write },
	{ "pprof", "calls and events for each context, for pprof", false, pprof_write },
	{ "callgrind", "the same with jumps, for KCachegrind and callgrind_annotate", false,
	  callgrind_write },
	{ "folded", "stacks for flame graph tools, by calls or by one event", false, folded_write },
	{ 0 },
};
