#include "statements/catalog/symbols.h"

#include "base/demangle.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

bool symbol_has_name(const char *symbol, const char *name)
{
	size_t length = strlen(name);
	if (!text_starts_with(symbol, "_Z"))
		return text_starts_with(symbol + (*symbol == '~'), name) &&
		       (strcmp(name, "operator") == 0 ||
			strchr(".<", symbol[(*symbol == '~') + length]));
	for (const char *at = strstr(symbol, name); at; at = strstr(at + 1, name))
		if (at > symbol && at[-1] == (char)('0' + length % 10))
			return true;
	return false;
}

/* The digit of D0, D1 or D2, or 0. */
static char destructor_variant(const char *symbol)
{
	if (!text_starts_with(symbol, "_Z"))
		return *symbol == '~' ? '2' : 0;
	const char *end = symbol + strcspn(symbol, ".");
	if (end - symbol < 6 || strncmp(end - 2, "Ev", 2) != 0)
		return 0;
	return end[-4] == 'D' && isdigit((unsigned char)end[-3]) ? end[-3] : 0;
}

bool symbol_is_destructor(const char *symbol)
{
	return destructor_variant(symbol);
}

bool symbol_is_thunk(const char *symbol)
{
	return text_starts_with(symbol, "_ZT") && symbol[3] && strchr("hvc", symbol[3]);
}

bool symbol_is_outlined(const char *symbol)
{
	return strstr(symbol, "._omp_fn.") || strstr(symbol, "omp_outlined");
}

bool symbol_is_later_piece(const char *symbol)
{
	const char *suffix = strchr(symbol, '.');
	return suffix && (strstr(suffix, ".part.") || strstr(suffix, ".actor") ||
			  strstr(suffix, ".resume") || symbol_is_outlined(suffix));
}

/* What destroys a coroutine, deleting destructors, the initialisers of globals, and a lambda's way
 * in by a pointer. */
bool symbol_is_compilers(const char *symbol)
{
	static const char *const prefixes[] = {
		"_ZTW",
		"_ZTH",
		"_GLOBAL__sub_",
		"__tcf_",
		"__tls_init",
		"_Z41__static_initialization_and_destruction_0",
		"__static_initialization_and",
		"__cxx_global_",
		"__clang_call_terminate",
		"_FUN",
		"__invoke",
	};
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (text_starts_with(symbol, prefixes[i]) &&
		    (symbol[2] != 'i' || !symbol[strlen(prefixes[i])]))
			return true;
	return destructor_variant(symbol) == '0' || strstr(symbol, ".destroy") ||
	       strstr(symbol, ".cleanup") ||
	       (text_starts_with(symbol, "_ZZ") &&
		(strstr(symbol, "4_FUNE") || strstr(symbol, "8__invokeE")));
}

bool proc_is_split_part(const struct proc *proc)
{
	return strstr(proc->name, ".part.");
}

/* A constructor's symbol has C1 or C2, and gcc's copies of it have C4. So it is with D for a
 * destructor. */
static bool is_structor_code(const char *code)
{
	return (code[0] == 'C' || code[0] == 'D') && code[1] >= '1' && code[1] <= '4' && code[2] &&
	       strchr("BEI", code[2]);
}

static bool are_one_function(const char *a, const char *b, int length)
{
	for (int at = 0; at < length; at++)
		if (a[at] != b[at] &&
		    !(text_starts_with(a, "_Z") && at && is_structor_code(a + at - 1) &&
		      is_structor_code(b + at - 1)))
			return false;
	return true;
}

/* The inlined copies of a function with internal linkage may have only its bare name. A
 * thunk and a deleting destructor answer to that too. */
static bool goes_by(const char *symbol, const char *name)
{
	int length = symbol_stem_length(name);
	if (text_starts_with(symbol, "_Z") && !text_starts_with(name, "_Z"))
		return !symbol_is_destructor(name) && !symbol_is_thunk(symbol) &&
		       symbol_matches(symbol, name);
	return length == symbol_stem_length(symbol) && are_one_function(symbol, name, length);
}

bool scope_is_split_part(const struct proc *proc, const struct scope *scope)
{
	const struct scope *outer =
		scope->call.scope == NO_INDEX ? NULL : &proc->scopes[scope->call.scope];
	return scope->call.line == scope->line &&
	       scope->line == (outer ? outer->line : proc->line) &&
	       goes_by(outer ? outer->name : proc->name, scope->name);
}
