/* One option of a command, and how its value is read. */
#pragma once

#include "base/error.h"

#include <stddef.h>

enum option_type {
	OPTION_FLAG,
	OPTION_TEXT,
	OPTION_LIST,
	OPTION_MAP,   /* A list of OLD=NEW. */
	OPTION_REGEX, /* A list of regular expressions. */
	OPTION_NUMBER,
	OPTION_POSITIVE,
	OPTION_PERCENT,
	OPTION_SECONDS,
	OPTION_SIZE,
};

struct command_option {
	char letter; /* Or 0. */
	const char *name;
	const char *value; /* Its name in the help; NULL for a flag. */
	enum option_type type;
	size_t offset;
	const char *help;
};

/* Puts the value that the text spells at the option's offset in `arguments`. */
struct error *option_store(const struct command_option *option, const char *text, void *arguments);
/* Frees what option_store made. */
void option_release(const struct command_option *option, void *arguments);
