#include "base/demangle.h"

#include "base/array.h"
#include "base/text.h"

#include <fnmatch.h>
#include <libiberty/demangle.h>
#include <string.h>

static char *demangle_with(const char *name, int options)
{
	bool is_mangled = text_starts_with(name, "_Z") || text_starts_with(name, "_R");
	return (is_mangled ? cplus_demangle(name, options | DMGL_AUTO) : NULL) ?: xstrdup(name);
}

char *demangle(const char *name)
{
	return demangle_with(name, DMGL_PARAMS | DMGL_ANSI);
}

/* The '>' that closes the '<' at `open`, or NULL. */
static char *closing_bracket(char *open)
{
	int depth = 0;
	for (char *at = open; *at; at++) {
		depth += (*at == '<') - (*at == '>' && at[-1] != '-');
		if (!depth)
			return at;
	}
	return NULL;
}

static bool opens_arguments(const char *name, const char *at)
{
	static const char keyword[] = "operator";
	const char *word_end = at - (at > name && at[-1] == '<');
	size_t length = sizeof(keyword) - 1;
	bool is_operator =
		(size_t)(word_end - name) >= length && text_starts_with(word_end - length, keyword);
	/* In Rust, a leading bracket holds the type that the method belongs to. */
	return at != name && !is_operator;
}

char *demangle_briefly(const char *name)
{
	enum {
		LONGEST_ARGUMENTS = 24
	};
	char *text = demangle_with(name, DMGL_ANSI);
	for (char *at = strchr(text, '<'); at; at = strchr(at + 1, '<')) {
		char *close = opens_arguments(text, at) ? closing_bracket(at) : NULL;
		if (close && close - at > LONGEST_ARGUMENTS)
			memmove(mempcpy(at + 1, "...", 3), close, strlen(close) + 1);
	}
	return text;
}

int symbol_stem_length(const char *name)
{
	static const char *const suffixes[] = { ".constprop.", ".isra.",      ".part.",
						".cold",       ".lto_priv.",  ".llvm.",
						".__uniq.",    ".localalias", ".specialized." };
	for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.'))
		for (size_t i = 0; i < COUNT_OF(suffixes); i++)
			if (dot > name && dot[-1] != '.' && text_starts_with(dot, suffixes[i]))
				return (int)(dot - name);
	return (int)strlen(name);
}

static bool spelling_matches(const char *spelling, const char *pattern)
{
	return strcmp(spelling, pattern) == 0 || fnmatch(pattern, spelling, 0) == 0;
}

/* "a::b<int>::f" also answers to "b<int>::f" and to "f", and "f<int>" to "f". */
static bool qualified_name_matches(char *name, const char *pattern)
{
	for (char *part = name; part;) {
		if (spelling_matches(part, pattern))
			return true;
		char *bracket = strchr(part, '<'), *separator = strstr(part, "::");
		if (bracket && (!separator || bracket < separator)) {
			char *close = closing_bracket(bracket);
			if (close && !close[1] && strlen(pattern) == (size_t)(bracket - part))
				return text_starts_with(part, pattern);
			separator = close ? strstr(close, "::") : NULL;
		}
		part = separator ? separator + 2 : NULL;
	}
	return false;
}

bool symbol_matches(const char *name, const char *pattern)
{
	AUTO(free) char *stem = xasprintf("%.*s", symbol_stem_length(name), name);
	AUTO(free) char *full = demangle(stem);
	AUTO(free) char *bare = demangle_with(stem, DMGL_ANSI);
	AUTO(free) char *brief = demangle_briefly(stem);
	return spelling_matches(name, pattern) || spelling_matches(stem, pattern) ||
	       spelling_matches(full, pattern) || spelling_matches(brief, pattern) ||
	       qualified_name_matches(bare, pattern);
}
