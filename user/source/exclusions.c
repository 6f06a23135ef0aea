#include "source/exclusions.h"

#include "base/text.h"

#include <regex.h>
#include <string.h>

#define MARKER_MIDDLE "_EXCL_"

enum action {
	ACTS_ON_LINE,
	STARTS_REGION,
	STOPS_REGION,
};

static const struct {
	const char *end;
	enum action action;
	enum exclusion what;
} markers[] = {
	{ "LINE", ACTS_ON_LINE, EXCLUDE_LINE },
	{ "START", STARTS_REGION, EXCLUDE_LINE },
	{ "STOP", STOPS_REGION, EXCLUDE_LINE },
	{ "BR_LINE", ACTS_ON_LINE, EXCLUDE_BRANCHES },
	{ "BR_START", STARTS_REGION, EXCLUDE_BRANCHES },
	{ "BR_STOP", STOPS_REGION, EXCLUDE_BRANCHES },
	{ "FUNCTION", ACTS_ON_LINE, EXCLUDE_FUNCTION },
};

static bool follows_tool_name(const char *line, const char *at)
{
	static const char *const tools[] = { "LCOV", "GCOV", "GCOVR" };
	for (size_t i = 0; i < COUNT_OF(tools); i++)
		if ((size_t)(at - line) >= strlen(tools[i]) &&
		    text_starts_with(at - strlen(tools[i]), tools[i]))
			return true;
	return false;
}

/* As in lcov, the line that stops a region is not part of it. */
static uint8_t apply_markers(const char *line, uint8_t *region)
{
	uint8_t here = 0;
	for (const char *at = line; (at = strstr(at, MARKER_MIDDLE)); at++) {
		for (size_t i = 0; i < COUNT_OF(markers) && follows_tool_name(line, at); i++) {
			if (!text_starts_with(at + strlen(MARKER_MIDDLE), markers[i].end))
				continue;
			if (markers[i].action == STOPS_REGION)
				*region &= ~markers[i].what;
			else
				here |= markers[i].what;
			if (markers[i].action == STARTS_REGION)
				*region |= markers[i].what;
		}
	}
	return here | *region;
}

bool source_has_markers(const struct source_text *source)
{
	return source->bytes &&
	       memmem(source->bytes, arrlenu(source->bytes), MARKER_MIDDLE, strlen(MARKER_MIDDLE));
}

static void apply_patterns(const struct source_text *source, const char **patterns,
			   enum exclusion what, uint8_t *exclusions)
{
	FOR_EACH(pattern, patterns) {
		regex_t expression;
		if (regcomp(&expression, *pattern, REG_EXTENDED | REG_NOSUB) != 0)
			continue;
		FOR_EACH(line, source->lines)
			if (regexec(&expression, *line, 0, NULL, 0) == 0)
				exclusions[line - source->lines] |= what;
		regfree(&expression);
	}
}

uint8_t *source_exclusions(struct source_text *source, const struct source_options *options)
{
	bool reads_markers = !options->ignore_exclusion_markers && source_has_markers(source);
	if (!reads_markers && !options->excluded_lines && !options->excluded_branches)
		return NULL;
	source_split(source);
	uint8_t *exclusions = NULL, region = 0;
	FOR_EACH(line, source->lines)
		arrput(exclusions, reads_markers ? apply_markers(*line, &region) : 0);
	apply_patterns(source, options->excluded_lines, EXCLUDE_LINE, exclusions);
	apply_patterns(source, options->excluded_branches, EXCLUDE_BRANCHES, exclusions);
	return exclusions;
}

uint32_t source_unstopped_exclusion(struct source_text *source)
{
	if (!source_has_markers(source))
		return 0;
	source_split(source);
	uint32_t start = 0;
	uint8_t region = 0;
	FOR_EACH(line, source->lines) {
		if (!region)
			start = line - source->lines + 1;
		apply_markers(*line, &region);
	}
	return region ? start : 0;
}

struct error *exclusion_check_pattern(const char *pattern)
{
	/* lcov and gcovr take Perl's expressions, of which the C library would misread these. */
	for (const char *at = pattern; *at; at += 1 + (at[0] == '\\' && at[1]))
		if ((at[0] == '\\' && at[1] && strchr("dDt", at[1])) || text_starts_with(at, "(?"))
			return error_new("'%.2s' is Perl's; write [0-9], \\s or plain parentheses",
					 at);
	regex_t expression;
	int code = regcomp(&expression, pattern, REG_EXTENDED | REG_NOSUB);
	if (code == 0) {
		regfree(&expression);
		return NULL;
	}
	char message[128];
	regerror(code, &expression, message, sizeof(message));
	return error_new("%s", message);
}
