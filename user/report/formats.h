/* The formats of `covtrace export`. Each is one file, one function and one row of the table. */
#pragma once

#include "report/view.h"

struct report_format {
	const char *name;
	const char *summary;
	bool needs_tally;
	struct error *(*write)(const struct view *view, FILE *out);
};

extern const struct report_format report_formats[]; /* The last has no name. */

struct error *json_write(const struct view *view, FILE *out);
struct error *lcov_write(const struct view *view, FILE *out);
struct error *cobertura_write(const struct view *view, FILE *out);
struct error *html_write(const struct view *view, FILE *out);
struct error *pprof_write(const struct view *view, FILE *out);
struct error *callgrind_write(const struct view *view, FILE *out);
struct error *folded_write(const struct view *view, FILE *out);

/* Any bytes as a JSON string, with its quotes. It is also safe inside an HTML script element. */
void json_write_string(const char *text, FILE *out);
