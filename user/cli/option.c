#include "cli/option.h"

#include "base/array.h"
#include "base/text.h"
#include "source/exclusions.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

static struct error *parse_number(const struct command_option *option, const char *text,
				  uint64_t *number)
{
	char *end;
	errno = 0;
	*number = strtoull(text, &end, text_starts_with(text, "0x") ? 16 : 10);
	bool must_be_positive = option->type == OPTION_POSITIVE;
	if (!isdigit((unsigned char)*text) || *end || errno || (must_be_positive && !*number))
		return error_new("--%s needs a whole number%s, not '%s'", option->name,
				 must_be_positive ? " above 0" : "", text);
	return NULL;
}

static struct error *parse_percent(const struct command_option *option, const char *text,
				   double *percent)
{
	char *end;
	*percent = strtod(text, &end);
	if (end == text || end[*end == '%'] || !(*percent >= 0 && *percent <= 100))
		return error_new("--%s needs a percentage from 0 to 100, not '%s'", option->name,
				 text);
	return NULL;
}

static struct error *parse_seconds(const struct command_option *option, const char *text,
				   double *seconds)
{
	char *end;
	*seconds = strtod(text, &end);
	if (end == text || end[*end == 's'] || !(*seconds > 0))
		return error_new("--%s needs a number of seconds above 0, not '%s'", option->name,
				 text);
	return NULL;
}

/* 4096, 64K, 512MB or 1.5GiB; all units are powers of 1024. */
static struct error *parse_size(const struct command_option *option, const char *text,
				uint64_t *size)
{
	static const char units[] = "KMGT";
	char *end;
	double bytes = strtod(text, &end);
	const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
	if (unit) {
		bytes *= (double)(1ULL << 10 * (unit - units + 1));
		end += 1 + (end[1] == 'i');
	}
	if (end[toupper((unsigned char)*end) == 'B'] || !(bytes >= 1 && bytes < 0x1p62))
		return error_new("--%s needs a size such as 512M or 2G, not '%s'", option->name,
				 text);
	*size = (uint64_t)bytes;
	return NULL;
}

struct error *option_store(const struct command_option *option, const char *text, void *arguments)
{
	void *field = (char *)arguments + option->offset;
	if (option->type == OPTION_NUMBER || option->type == OPTION_POSITIVE)
		return parse_number(option, text, field);
	if (option->type == OPTION_PERCENT)
		return parse_percent(option, text, field);
	if (option->type == OPTION_SECONDS)
		return parse_seconds(option, text, field);
	if (option->type == OPTION_SIZE)
		return parse_size(option, text, field);
	if (option->type == OPTION_MAP && (*text == '=' || !strchr(text, '=')))
		return error_new("--%s needs %s, not '%s'", option->name, option->value, text);
	struct error *error = option->type == OPTION_REGEX ? exclusion_check_pattern(text) : NULL;
	if (error)
		return error_wrap(error, "--%s needs a regular expression, not '%s'", option->name,
				  text);
	if (option->type == OPTION_FLAG)
		*(bool *)field = true;
	else if (option->type == OPTION_TEXT)
		*(const char **)field = text;
	else
		arrput(*(const char ***)field, text);
	return NULL;
}

void option_release(const struct command_option *option, void *arguments)
{
	if (option->type == OPTION_LIST || option->type == OPTION_MAP ||
	    option->type == OPTION_REGEX)
		auto_arrfree((char *)arguments + option->offset);
}
