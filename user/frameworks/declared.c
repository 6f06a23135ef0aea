#include "frameworks/declared.h"

#include "base/text.h"

#include <fnmatch.h>

static void append_lexeme(char **argument, const struct lexeme *lexeme)
{
	bool is_string = *lexeme->text == '"' && lexeme->size > 1;
	for (uint32_t i = is_string; i < lexeme->size - is_string; i++)
		arrput(*argument, lexeme->text[i += is_string && lexeme->text[i] == '\\']);
}

/* Those in the brackets after the piece's name. The caller frees them with strings_free. */
static char **read_arguments(const struct pieces *pieces, const struct piece *piece)
{
	char **arguments = NULL;
	AUTO(arrfree) char *argument = NULL;
	int depth = 1;
	for (uint32_t at = piece->name + 2; depth && at < piece->body; at++) {
		const struct lexeme *lexeme = &pieces->lexemes[at];
		depth += lexeme_is(lexeme, "(") - lexeme_is(lexeme, ")");
		if (depth > 1 || (depth && !lexeme_is(lexeme, ","))) {
			append_lexeme(&argument, lexeme);
			continue;
		}
		arrput(argument, 0);
		arrput(arguments, xstrdup(argument));
		arrclear(argument);
	}
	return arguments;
}

/* As in #[test], #[tokio::test] and #[cfg(test)], but not #[cfg(not(test))]. */
static bool has_test_attribute(const struct pieces *pieces, const struct piece *piece, bool of_cfg)
{
	bool in_attribute = false, in_cfg = false;
	for (uint32_t at = piece->first + 1; at + 1 < piece->body; at++) {
		const struct lexeme *word = &pieces->lexemes[at];
		in_attribute = lexeme_is(word, "[") ? lexeme_is(word - 1, "#")
						    : in_attribute && !lexeme_is(word, "]");
		in_cfg = in_attribute && (lexeme_is(word, "cfg") || in_cfg);
		in_attribute &= !lexeme_is_among(word, " not any cfg_attr ");
		if (in_attribute && lexeme_is(word, "test") && in_cfg == of_cfg)
			return true;
	}
	return false;
}

/*
 * The caller frees the result, such as "parser::" for src/parser/mod.rs, or "" for a crate's root.
 */
static char *module_of_file(const char *path)
{
	const char *start = NULL;
	for (const char *at = path; (at = strstr(at, "/src/")); at++)
		start = at + strlen("/src/");
	char *module = xstrdup("");
	AUTO(free) char *parts = xstrdup(start && !text_starts_with(start, "bin/") ? start : "");
	for (char *rest = parts, *part; (part = strsep(&rest, "/"));) {
		if (!*part || !strcmp(part, "mod.rs") ||
		    (part == parts && (!strcmp(part, "lib.rs") || !strcmp(part, "main.rs"))))
			continue;
		AUTO(free) char *outer = module;
		module = xasprintf("%s%.*s::", outer, (int)strcspn(part, "."), part);
	}
	return module;
}

static char *rust_case(const struct pieces *pieces, const struct piece *piece, const char *path)
{
	if (!has_test_attribute(pieces, piece, false))
		return NULL;
	AUTO(free) char *name = lexeme_text(&pieces->lexemes[piece->name]);
	for (uint32_t at = piece->holder; at != NO_INDEX; at = pieces->all[at].holder) {
		if (pieces->all[at].name == NO_INDEX)
			return NULL;
		const struct lexeme *module = &pieces->lexemes[pieces->all[at].name];
		AUTO(free) char *inner = name;
		name = xasprintf("%.*s::%s", (int)module->size, module->text, inner);
	}
	AUTO(free) char *module = module_of_file(path);
	return xasprintf("%s%s", module, name);
}

char *declared_cases_of(const struct framework *framework, const struct pieces *pieces,
			const struct piece *piece, const char *path)
{
	if (piece->kind != PIECE_FUNCTION || piece->name == NO_INDEX)
		return NULL;
	if (pieces->is_rust || !framework->declared_cases)
		return pieces->is_rust && framework == &cargo_framework
			       ? rust_case(pieces, piece, path)
			       : NULL;
	AUTO(free) char *name = lexeme_text(&pieces->lexemes[piece->name]);
	struct case_heading heading = { name, read_arguments(pieces, piece),
					piece->name > piece->first &&
						lexeme_is(&pieces->lexemes[piece->name - 1],
							  "void") };
	char *glob = framework->declared_cases(&heading);
	strings_free(heading.arguments);
	return glob;
}

char *declared_function_case(const struct profile *profile, const struct pieces *pieces,
			     const struct piece *piece)
{
	if (piece->kind != PIECE_FUNCTION || piece->name == NO_INDEX)
		return NULL;
	AUTO(free) char *name = lexeme_text(&pieces->lexemes[piece->name]);
	const char *tried = NULL;
	FOR_EACH(test, profile->tests) {
		if (!test->pattern || test->pattern == tried)
			continue;
		const char *scope_end = strrchr(tried = test->pattern, ':');
		if (fnmatch(scope_end ? scope_end + 1 : tried, name, 0) == 0 &&
		    (!scope_end || scope_end[1] != '*'))
			return TAKE(name);
	}
	return NULL;
}

static bool is_case(const struct pieces *pieces, const struct piece *piece, const char *path,
		    bool uses_cmocka)
{
	FOR_EACH_FRAMEWORK(framework)
	{
		AUTO(free) char *glob = declared_cases_of(framework, pieces, piece, path);
		if (glob && (framework != &cmocka_framework || uses_cmocka))
			return true;
	}
	return false;
}

static bool names_cmocka(const struct pieces *pieces)
{
	FOR_EACH(lexeme, pieces->lexemes)
		if (memmem(lexeme->text, lexeme->size, "cmocka", strlen("cmocka")))
			return true;
	return false;
}

struct line_span *declared_test_code(const struct pieces *pieces, const char *path,
				     const struct profile *profile)
{
	struct line_span *spans = NULL;
	bool uses_cmocka = names_cmocka(pieces);
	AUTO(free) bool *is_test = xcalloc(arrlenu(pieces->all), sizeof(*is_test));
	FOR_EACH(piece, pieces->all) {
		bool *verdict = &is_test[piece - pieces->all];
		AUTO(free) char *function = declared_function_case(profile, pieces, piece);
		*verdict = function || (piece->holder != NO_INDEX && is_test[piece->holder]) ||
			   (pieces->is_rust && has_test_attribute(pieces, piece, true)) ||
			   is_case(pieces, piece, path, uses_cmocka);
		if (*verdict)
			arrput(spans, ((struct line_span){ piece_first_line(pieces, piece),
							   piece_last_line(pieces, piece) }));
	}
	return spans;
}
