#include "base/terminal.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *setting(const char *name)
{
	const char *value = getenv(name);
	return value && *value ? value : NULL;
}

static bool is_capable(FILE *stream)
{
	return isatty(fileno(stream)) && text_compare(setting("TERM"), "dumb") != 0;
}

const struct palette *terminal_palette(FILE *stream)
{
	static const struct palette plain = { "", "", "", "", "", "" };
	static const struct palette colour = { "\033[1m",  "\033[2m",  "\033[31m",
					       "\033[32m", "\033[33m", "\033[0m" };
	return is_capable(stream) && !setting("NO_COLOR") ? &colour : &plain;
}

bool terminal_draws_lines(FILE *stream)
{
	const char *locale = setting("LC_ALL") ?: setting("LC_CTYPE") ?: setting("LANG") ?: "";
	return is_capable(stream) && (strcasestr(locale, "UTF-8") || strcasestr(locale, "utf8"));
}

bool terminal_shows_progress(void)
{
	return is_capable(stderr);
}

void terminal_progress(const char *activity, size_t done, size_t total)
{
	if (!terminal_shows_progress())
		return;
	if (done < total)
		fprintf(stderr, "\r\033[Kcovtrace: %s %zu of %zu", activity, done + 1, total);
	else
		fputs("\r\033[K", stderr);
}

void terminal_say(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO(free) char *text = xvasprintf(format, args);
	va_end(args);
	AUTO(free) char *printable = text_printable(text);
	fflush(stdout);
	fprintf(stderr, "covtrace: %s\n", printable);
}
