/* The formats of `covtrace export`. Each is one file, one function and one row of the table. */
#pragma once

#include "report/model/view.h"

enum format_input {
	FROM_PROFILE,
	FROM_TALLY,
	FROM_CONTEXTS, /* Which a profile from --once lacks. */
};

struct report_format {
	const char *name;
	const char *summary;
	enum format_input input;
	struct error *(*write)(const struct view *view, FILE *out);
};

extern const struct report_format report_formats[]; /* The last has no name. */

struct error *json_write(const struct view *view, FILE *out);
struct error *lcov_write(const struct view *view, FILE *out);
struct error *cobertura_write(const struct view *view, FILE *out);
struct error *sonar_write(const struct view *view, FILE *out);
struct error *html_write(const struct view *view, FILE *out);
struct error *pprof_write(const struct view *view, FILE *out);
struct error *callgrind_write(const struct view *view, FILE *out);
struct error *folded_write(const struct view *view, FILE *out);
