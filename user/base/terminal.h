/* What only a terminal gets: colour, line drawing and progress. A pipe gets plain text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

/* Escape sequences, which are all empty for a pipe, a dumb terminal or NO_COLOR. */
struct palette {
	const char *bold, *dim, *red, *green, *yellow, *reset;
};

const struct palette *terminal_palette(FILE *stream);
bool terminal_draws_lines(FILE *stream);

bool terminal_shows_progress(void);
/* One line on standard error, rewritten in place. The call with done == total erases it. */
void terminal_progress(const char *activity, size_t done, size_t total);
/* "covtrace: " and the text made printable, on standard error. */
void terminal_say(const char *format, ...) __attribute__((format(printf, 1, 2)));
