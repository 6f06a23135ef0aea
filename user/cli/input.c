#include "cli/input.h"

#include "base/terminal.h"
#include "profile/deep.h"

enum {
	MOST_PROFILE_WARNINGS = 10,
	MOST_SOURCE_WARNINGS = 5,
};

const char *input_path(const struct arguments *arguments, size_t position)
{
	return position < arrlenu(arguments->operands) ? arguments->operands[position]
						       : "Deep.data";
}

struct error *input_read(const struct arguments *arguments, size_t position, enum need need,
			 struct profile **out)
{
	const char *path = input_path(arguments, position);
	AUTO(profile_free) struct profile *profile = NULL;
	TRY(deep_read(path, &profile));
	if (need == NEEDS_CONTEXTS && profile->coverage == COVERAGE_ONCE)
		return error_new("%s has no calls or contexts; record without --once", path);
	struct error *error = profile_select(profile, &arguments->selection, need == NEEDS_COUNTS);
	if (error)
		return error_wrap(error, "%s", path);
	*out = TAKE(profile);
	return NULL;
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

struct source_text *input_open_source(const struct tally_file *file)
{
	struct source_text *source = NULL;
	AUTO(error_free) struct error *problem = open_and_check(file, &source);
	if (problem)
		terminal_say("warning: %s", problem->message);
	return source;
}

void input_check_sources(const struct tally *tally)
{
	size_t problems = 0;
	FOR_EACH(file, tally->files) {
		if (!file->totals.lines.total)
			continue;
		AUTO(source_close) struct source_text *source = NULL;
		AUTO(error_free) struct error *problem = open_and_check(file, &source);
		if (problem && problems++ < MOST_SOURCE_WARNINGS)
			terminal_say("warning: %s", problem->message);
	}
	if (problems > MOST_SOURCE_WARNINGS)
		terminal_say("warning: and %zu more sources are missing or changed",
			     problems - MOST_SOURCE_WARNINGS);
	if (!arrlenu(tally->files) && tally->files_left_out)
		terminal_say("warning: every source is left out; --include '*' keeps them all");
}
