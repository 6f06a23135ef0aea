#include "cli/input.h"

#include "base/terminal.h"
#include "cli/read_ahead.h"
#include "profile/deep.h"
#include "profile/packed.h"
#include "profile/tests.h"
#include "report/text/summary.h"
#include "source/exclusions.h"
#include "source/finder.h"
#include "source/history.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

enum {
	MOST_PROFILE_WARNINGS = 10,
	MOST_SOURCE_WARNINGS = 5,
	MOST_NAMES = 6,
};

const char *input_path(const struct arguments *arguments, size_t position)
{
	return position < arrlenu(arguments->operands) ? arguments->operands[position]
						       : "Deep.data";
}

/* Under sudo, git would run a repository's commands as root unasked. */
void input_find_sources(struct profile *profile, const struct source_options *options)
{
	source_finder_learn(options->finder, profile, options);
	if (!getenv("SUDO_UID") || geteuid() != 0)
		history_vouch_for_sources(profile, options);
}

struct input {
	const struct arguments *arguments;
	const char *path;
	enum need need;
	uint8_t *bytes;
	struct profile **out;
	struct error *error;
};

/* Takes over the profile. */
static struct error *narrow(const struct input *input, struct profile *whole)
{
	AUTO(profile_free) struct profile *profile = whole;
	if (input->need == NEEDS_CONTEXTS && profile->coverage == COVERAGE_ONCE)
		return error_new("%s has no calls or contexts; record without --once", input->path);
	struct error *error = profile_select(profile, &input->arguments->selection,
					     input->need != NEEDS_CONTEXTS);
	if (error)
		return error_wrap(error, "%s", input->path);
	if (input->need != NEEDS_TESTS)
		profile_fold_tests(profile);
	input_find_sources(profile, &input->arguments->sources);
	*input->out = TAKE(profile);
	return NULL;
}

struct error *input_read(const struct arguments *arguments, size_t position, enum need need,
			 struct profile **out)
{
	struct input input = { arguments, input_path(arguments, position), need, .out = out };
	struct profile *profile = NULL;
	TRY(deep_read(input.path, &profile));
	return narrow(&input, profile);
}

static void decode(void *state)
{
	struct input *input = state;
	struct profile *profile = NULL;
	struct error *error = deep_decode(input->bytes, arrlenu(input->bytes), &profile);
	input->error = error ? error_wrap(error, "%s", input->path) : narrow(input, profile);
}

struct error *input_read_for_tally(const struct arguments *arguments, size_t position,
				   enum need need, struct profile **out)
{
	struct input input = { arguments, input_path(arguments, position), need, .out = out };
	TRY(deep_load(input.path, &input.bytes));
	read_ahead_while(decode, &input, input.bytes, &arguments->sources);
	arrfree(input.bytes);
	return input.error;
}

struct error *input_parse_place(const char *text, char **name, uint32_t *line)
{
	const char *colon = strrchr(text, ':');
	char *end = NULL;
	unsigned long number =
		colon && isdigit((unsigned char)colon[1]) ? strtoul(colon + 1, &end, 10) : 0;
	if (!number || *end || number > UINT32_MAX || colon == text)
		return error_new("'%s' is not SOURCE:LINE, as in parser.c:120", text);
	*name = xasprintf("%.*s", (int)(colon - text), text);
	*line = number;
	return NULL;
}

void input_warn(const struct error *error)
{
	terminal_say("warning: %s", error->message);
}

void input_say_warnings(const struct profile *profile)
{
	size_t count = arrlenu(profile->warnings);
	for (size_t i = 0; i < count && i < MOST_PROFILE_WARNINGS; i++)
		terminal_say("warning: %s", profile->warnings[i]);
	if (count > MOST_PROFILE_WARNINGS)
		terminal_say("warning: and %zu more, which `covtrace export -f json` lists",
			     count - MOST_PROFILE_WARNINGS);
}

/* The caller frees the result. */
static char *list_names(char *const *names)
{
	char *list = NULL;
	size_t size = 0, count = arrlenu(names);
	FILE *stream = xopen_memstream(&list, &size);
	for (size_t i = 0; i < count && i < MOST_NAMES; i++)
		fprintf(stream, "%s%s", i ? ", " : "", names[i]);
	if (count > MOST_NAMES)
		fprintf(stream, " and %zu more", count - MOST_NAMES);
	fclose(stream);
	return list;
}

void input_say_maps(const struct source_options *options)
{
	AUTO(free) char *maps = list_names(source_finder_maps(options->finder));
	if (*maps)
		terminal_say("found the sources here as with --map-path %s", maps);
}

void input_say_left_out(const struct source_options *options, char *const *untraced)
{
	AUTO(free) char *tools = list_names(untraced);
	AUTO(free) char *foreign = list_names(source_finder_foreign(options->finder));
	bool has_foreign = *foreign && !options->includes;
	if (!*tools && !has_foreign)
		return;
	terminal_say("left out, as not the project's: %s%s%s%s%s", tools,
		     *tools ? " (--object traces them)" : "", *tools && has_foreign ? "; " : "",
		     has_foreign ? foreign : "", has_foreign ? " (--include '*' counts them)" : "");
}

void input_summarise(struct profile *profile, const char *path,
		     const struct source_options *options, char *const *untraced)
{
	source_finder_learn(options->finder, profile, options);
	input_say_left_out(options, untraced);
	if (catalog_uses_evidence(profile, options))
		profile_unpack_procs(profile);
	struct source_options sources = *options;
	sources.only_totals = true;
	struct tally *tally = tally_new(profile, &sources);
	summary_write(profile, tally, path, stderr);
	leave_to_exit(tally);
}

/* What is wrong with the file's source, if anything. *source is set if it could be read. */
static struct error *open_and_check(const struct tally_file *file, struct source_text **source)
{
	if (!file->built)
		return NULL;
	AUTO(error_free) struct error *error = source_open(file->source.path, source);
	if (error)
		return error_new("cannot read the source %s; --map-path OLD=NEW says where it is",
				 error->message);
	if (!source_has_changed(*source, file->built))
		return NULL;
	return error_new("%s has changed since the build%s, so its lines may not match the counts",
			 file->source.name, file->built->md5 ? "" : " (by its time)");
}

struct source_text *input_open_source(const struct tally_file *file,
				      const struct source_options *options)
{
	input_say_maps(options);
	struct source_text *source = NULL;
	AUTO(error_free) struct error *problem = open_and_check(file, &source);
	if (problem)
		terminal_say("warning: %s", problem->message);
	return source;
}

void input_say_fallbacks(const struct tally *tally)
{
	size_t count = arrlenu(tally->catalog->warnings);
	for (size_t i = 0; i < count && i < MOST_SOURCE_WARNINGS; i++)
		terminal_say("warning: %s", tally->catalog->warnings[i]);
	if (count > MOST_SOURCE_WARNINGS)
		terminal_say("warning: and %zu more sources cannot be parsed",
			     count - MOST_SOURCE_WARNINGS);
}

void input_check_sources(const struct tally *tally, const struct source_options *options)
{
	input_say_maps(options);
	input_say_left_out(options, NULL);
	input_say_fallbacks(tally);
	size_t problems = 0, missing = 0;
	FOR_EACH(file, tally->files) {
		if (!file->totals.lines.total || file->is_plain)
			continue;
		AUTO(source_close) struct source_text *source = NULL;
		AUTO(error_free) struct error *problem = open_and_check(file, &source);
		if (problem && problems++ < MOST_SOURCE_WARNINGS)
			terminal_say("warning: %s%s", problem->message,
				     source || missing++ ? "" : "; without it, " ROWS_ONLY);
		uint32_t start = source ? source_unstopped_exclusion(source) : 0;
		if (start && !options->ignore_exclusion_markers)
			terminal_say(
				"warning: %s:%u starts an exclusion that nothing stops, so the "
				"rest of the file is left out",
				file->source.name, start);
	}
	if (problems > MOST_SOURCE_WARNINGS)
		terminal_say("warning: and %zu more sources are missing or changed",
			     problems - MOST_SOURCE_WARNINGS);
	if (!arrlenu(tally->files) && tally->files_left_out)
		terminal_say("warning: every source is left out; --include '*' keeps them all");
}
