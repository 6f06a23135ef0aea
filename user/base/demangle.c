#include "base/demangle.h"

#include "base/array.h"
#include "base/text.h"

#include <fnmatch.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

enum {
	LONGEST_RESULT = 1 << 16,
	/* libiberty demangles no longer C++ name, but other calls put all of one on the stack. */
	LONGEST_CPP_NAME = DEMANGLE_RECURSION_LIMIT / 2,
};

struct spelling {
	char *text; /* An array. */
	jmp_buf too_long;
};

typedef int demangler(const char *name, int options, demangle_callbackref append, void *spelling);

/* Each few bytes of a name can double its result, and libiberty has no other way to stop. */
static void append(const char *piece, size_t size, void *argument)
{
	struct spelling *spelling = argument;
	if (arrlenu(spelling->text) + size > LONGEST_RESULT)
		longjmp(spelling->too_long, 1);
	if (size)
		memcpy(arraddnptr(spelling->text, size), piece, size);
}

static bool spell(demangler *demangle_by, const char *name, int options, struct spelling *spelling)
{
	arrclear(spelling->text);
	if (setjmp(spelling->too_long))
		return false;
	return demangle_by(name, options | DMGL_AUTO, append, spelling);
}

/* Rust's older names are also valid in C++, so it comes first. */
static char *demangle_with(const char *name, int options)
{
	struct spelling spelling = { 0 };
	bool is_spelled = (text_starts_with(name, "_Z") || text_starts_with(name, "_R")) &&
			  (spell(rust_demangle_callback, name, options, &spelling) ||
			   spell(cplus_demangle_v3_callback, name, options, &spelling));
	arrput(spelling.text, '\0');
	char *text = xstrdup(is_spelled ? spelling.text : name);
	arrfree(spelling.text);
	return text;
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

/* The text after the first "::" that is outside all brackets, or NULL. */
static char *after_qualifier(char *name)
{
	int depth = 0;
	for (char *at = name; *at && !(depth == 0 && text_starts_with(at, "operator")); at++) {
		depth += !!strchr("<({", *at) - !!strchr(">)}", *at);
		if (depth == 0 && text_starts_with(at, "::"))
			return at + 2;
	}
	return NULL;
}

static void drop_outer_qualifiers(char *name)
{
	enum {
		LONGEST_NAME = 40
	};
	char *start = name, *end = strchr(name, '\0');
	while (end - start > LONGEST_NAME && after_qualifier(start) &&
	       after_qualifier(after_qualifier(start)))
		start = after_qualifier(start);
	memmove(name, start, end - start + 1);
}

char *demangle_briefly(const char *name)
{
	enum {
		LONGEST_ARGUMENTS = 24
	};
	char *text = demangle_with(name, DMGL_ANSI);
	if (strlen(text) > LONGEST_RESULT)
		return text;
	for (char *at = strchr(text, '<'); at; at = strchr(at + 1, '<')) {
		char *close = opens_arguments(text, at) ? closing_bracket(at) : at;
		if (!close)
			break;
		if (close - at > LONGEST_ARGUMENTS)
			memmove(mempcpy(at + 1, "...", 3), close, strlen(close) + 1);
	}
	drop_outer_qualifiers(text);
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
	char *last = name;
	for (char *part = name; part; part = after_qualifier(part)) {
		if (spelling_matches(part, pattern))
			return true;
		last = part;
	}
	return text_starts_with(last, pattern) && last[strlen(pattern)] == '<' &&
	       opens_arguments(name, last + strlen(pattern));
}

static bool demangled_matches(const char *name, int options, const char *pattern)
{
	AUTO(free) char *spelling = demangle_with(name, options | DMGL_ANSI);
	return spelling_matches(spelling, pattern);
}

/* A template's name starts with its return type, which "std::*" must neither need nor match. */
static bool any_spelling_matches(const char *name, const char *pattern)
{
	if (spelling_matches(name, pattern))
		return true;
	AUTO(free) char *brief = demangle_briefly(name);
	return spelling_matches(brief, pattern) || demangled_matches(name, 0, pattern) ||
	       demangled_matches(name, DMGL_PARAMS | DMGL_RET_DROP, pattern) ||
	       (strchr(pattern, ' ') && demangled_matches(name, DMGL_PARAMS, pattern));
}

bool symbol_matches_whole(const char *name, const char *pattern)
{
	AUTO(free) char *stem = xasprintf("%.*s", symbol_stem_length(name), name);
	return any_spelling_matches(name, pattern) ||
	       (strcmp(stem, name) != 0 && any_spelling_matches(stem, pattern));
}

bool symbol_matches(const char *name, const char *pattern)
{
	AUTO(free) char *stem = xasprintf("%.*s", symbol_stem_length(name), name);
	AUTO(free) char *bare = demangle_with(stem, DMGL_ANSI);
	return qualified_name_matches(bare, pattern) || symbol_matches_whole(name, pattern);
}

/* C1, C2 and C4 name one constructor, and D1, D2 and D4 one destructor; D0 also frees. */
static unsigned char without_variant(const char *name, size_t at)
{
	bool is_variant = at > 3 && name[at] >= '1' && name[at] <= '5' &&
			  strchr("CD", name[at - 1]) && name[at + 1] && strchr("EIB", name[at + 1]);
	return is_variant && strlen(name) <= LONGEST_CPP_NAME &&
			       (is_gnu_v3_mangled_ctor(name) || is_gnu_v3_mangled_dtor(name))
		       ? '1'
		       : name[at];
}

int symbol_compare(const char *a, const char *b)
{
	for (size_t at = 0; a[at] || b[at]; at++) {
		int order = a[at] == b[at] ? 0 : without_variant(a, at) - without_variant(b, at);
		if (order)
			return order;
	}
	return 0;
}
