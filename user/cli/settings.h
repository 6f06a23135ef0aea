/* covtrace.cfg: long options as `name = value` lines, for every command or under its [name]. */
#pragma once

#include "cli/command.h"

struct settings;

/*
 * Reads the file that the arguments name, or else the nearest one, and stores what it says for
 * this command. `given` holds the names of the options on the command line, which win. The caller
 * owns *out, which stays NULL if there is no file. The arguments borrow from it.
 */
struct error *settings_apply(const struct command *command, const char **given,
			     struct arguments *arguments, struct settings **out);
void settings_free(struct settings *settings); /* NULL is fine. */
DEFINE_AUTO(settings_free, struct settings *)

/* Whether the option's value came from the file. NULL is fine. */
bool settings_gave(const struct settings *settings, const char *option);
/* The file's owner, if covtrace is under sudo. Otherwise, and for NULL, the user is 0. */
struct invoker settings_owner(const struct settings *settings);
