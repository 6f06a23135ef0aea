/*
 * gcc gives no symbol to the inlined copies of a C++ function that has internal linkage. They have
 * only its bare name, and take the symbol of the other copies that answer to that.
 */
#include "base/demangle.h"
#include "base/text.h"
#include "statements/catalog/catalog.h"

#include <string.h>

struct answer_entry {
	struct name_key {
		const struct known_function *function;
		const char *name;
	} key;
	const char *value;
};

struct symbols_entry {
	const struct known_function *key;
	const char **value;
};

static bool is_mangled(const char *name)
{
	return text_starts_with(name, "_Z");
}

static bool is_bare(const struct catalog *catalog, const struct match *match)
{
	return match->function && !is_mangled(match->symbol) &&
	       catalog->files[match->function->file].syntax->is_cplusplus;
}

/* Each once, for the functions that have a copy with a bare name. */
static struct symbols_entry *gather_symbols(const struct catalog *catalog)
{
	struct symbols_entry *symbols = NULL;
	FOR_EACH(match, catalog->matches)
		if (is_bare(catalog, match))
			hmput(symbols, match->function, NULL);
	struct answer_entry *seen = NULL;
	FOR_EACH(match, symbols ? catalog->matches : NULL) {
		struct name_key key = { match->function, match->symbol };
		ptrdiff_t at = hmgeti(symbols, key.function);
		if (at < 0 || !is_mangled(key.name) || symbol_is_thunk(key.name) ||
		    hmgeti(seen, key) >= 0)
			continue;
		hmput(seen, key, NULL);
		arrput(symbols[at].value, key.name);
	}
	hmfree(seen);
	return symbols;
}

static bool are_one(const char *a, const char *b)
{
	AUTO(free) char *first = xasprintf("%.*s", symbol_stem_length(a), a);
	AUTO(free) char *second = xasprintf("%.*s", symbol_stem_length(b), b);
	return symbol_compare(first, second) == 0;
}

/* NULL if none answers, or if several instantiations do. */
static const char *only_answer(const char **symbols, const char *name)
{
	enum {
		MOST_SYMBOLS = 64
	};
	const char *found = NULL;
	FOR_EACH(symbol, arrlenu(symbols) <= MOST_SYMBOLS ? symbols : NULL) {
		if (!symbol_matches(*symbol, name))
			continue;
		if (found && !are_one(found, *symbol))
			return NULL;
		found = *symbol;
	}
	return found;
}

static void name_copy(struct match *match, const char **symbols, struct answer_entry **answers)
{
	struct name_key key = { match->function, match->symbol };
	if (hmgeti(*answers, key) < 0)
		hmput(*answers, key, only_answer(symbols, key.name));
	const char *answer = hmget(*answers, key);
	match->symbol = answer ?: match->symbol;
	match->may_be_another = !answer;
}

void catalog_name_copies(struct catalog *catalog)
{
	struct symbols_entry *symbols = gather_symbols(catalog);
	struct answer_entry *answers = NULL;
	FOR_EACH(match, symbols ? catalog->matches : NULL)
		if (is_bare(catalog, match) && hmget(symbols, match->function))
			name_copy(match, hmget(symbols, match->function), &answers);
	for (size_t i = 0; i < hmlenu(symbols); i++)
		arrfree(symbols[i].value);
	hmfree(symbols);
	hmfree(answers);
}
