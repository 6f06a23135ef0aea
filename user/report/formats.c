#include "report/formats.h"

const struct report_format report_formats[] = {
	{ "json", "every procedure, point and context", false, json_write },
	{ "lcov", "a tracefile for genhtml, Codecov, Coveralls and editors", true, lcov_write },
	{ "cobertura", "XML for GitLab, Jenkins and diff-cover", true, cobertura_write },
	{ 0 },
};
