/* Each spelling of a token has one number. That of a single punctuation mark is its character. */
#pragma once

#include "base/array.h"

/* clang-format off */
/* The operators of several characters, the longest first. */
#define OPERATORS(X) \
	X(ELLIPSIS, "...") X(SPACESHIP, "<=>") X(SHIFT_LEFT_ASSIGN, "<<=") \
	X(SHIFT_RIGHT_ASSIGN, ">>=") X(ADD_ASSIGN, "+=") X(SUBTRACT_ASSIGN, "-=") \
	X(MULTIPLY_ASSIGN, "*=") X(DIVIDE_ASSIGN, "/=") X(REMAINDER_ASSIGN, "%=") \
	X(AND_ASSIGN, "&=") X(OR_ASSIGN, "|=") X(XOR_ASSIGN, "^=") X(INCREMENT, "++") \
	X(DECREMENT, "--") X(SHIFT_LEFT, "<<") X(SHIFT_RIGHT, ">>") X(ARROW, "->") \
	X(EQUAL, "==") X(NOT_EQUAL, "!=") X(AT_MOST, "<=") X(AT_LEAST, ">=") X(AND, "&&") \
	X(OR, "||") X(SCOPE, "::") X(PASTE, "##")

/* Reserved words, in the groups that the functions below test for. */
#define KEYWORDS(X) \
	X(VOID, "void") X(CHAR, "char") X(SHORT, "short") X(INT, "int") X(LONG, "long") \
	X(FLOAT, "float") X(DOUBLE, "double") X(SIGNED, "signed") X(UNSIGNED, "unsigned") \
	X(BOOL, "bool") X(AUTO, "auto") X(CONST, "const") X(VOLATILE, "volatile") \
	X(SIZEOF, "sizeof") X(ALIGNOF, "alignof") X(ALIGNAS, "alignas") X(DECLTYPE, "decltype") \
	X(NOEXCEPT, "noexcept") X(REQUIRES, "requires") X(ATTRIBUTE, "__attribute__") \
	X(IF, "if") X(ELSE, "else") X(FOR, "for") X(WHILE, "while") X(DO, "do") \
	X(SWITCH, "switch") X(CASE, "case") X(DEFAULT, "default") X(BREAK, "break") \
	X(CONTINUE, "continue") X(GOTO, "goto") X(RETURN, "return") X(STRUCT, "struct") \
	X(UNION, "union") X(ENUM, "enum") X(TYPEDEF, "typedef") X(STATIC, "static") \
	X(EXTERN, "extern") X(INLINE, "inline") X(CONSTEXPR, "constexpr") \
	X(STATIC_ASSERT, "static_assert") X(ASM, "asm") X(TRUE, "true") X(FALSE, "false")

/* These are ordinary names in C. */
#define CPLUSPLUS_KEYWORDS(X) \
	X(CLASS, "class") X(NAMESPACE, "namespace") X(TEMPLATE, "template") X(USING, "using") \
	X(OPERATOR, "operator") X(TRY, "try") X(CATCH, "catch") X(THROW, "throw") X(NEW, "new") \
	X(DELETE, "delete") X(PUBLIC, "public") X(CAST, "static_cast") X(CO_AWAIT, "co_await") \
	X(CO_RETURN, "co_return")

/* Names that mean something in one place only. */
#define NAMES(X) \
	X(DEFINE, "define") X(UNDEF, "undef") X(IFDEF, "ifdef") X(IFNDEF, "ifndef") \
	X(ELIF, "elif") X(ELIFDEF, "elifdef") X(ELIFNDEF, "elifndef") X(ENDIF, "endif") \
	X(INCLUDE, "include") X(LINE, "line") X(DEFINED, "defined") X(VA_ARGS, "__VA_ARGS__") \
	X(VA_OPT, "__VA_OPT__") X(NORETURN, "noreturn") X(VALUE, "value") \
	X(CPLUSPLUS, "__cplusplus") X(STD, "std") X(ASSERT, "assert") X(FINAL, "final") \
	X(VIRTUAL, "virtual") X(OVERRIDE, "override") X(FRIEND, "friend") X(TYPEID, "typeid") \
	X(GET_RETURN_OBJECT, "get_return_object") X(INITIAL_SUSPEND, "initial_suspend") \
	X(FINAL_SUSPEND, "final_suspend") X(RETURN_VOID, "return_void") \
	X(RETURN_VALUE, "return_value") X(YIELD_VALUE, "yield_value") \
	X(AWAIT_TRANSFORM, "await_transform") X(AWAIT_READY, "await_ready") \
	X(AWAIT_SUSPEND, "await_suspend") X(AWAIT_RESUME, "await_resume")
/* clang-format on */

#define WORD_TEXT(name, text) text,
#define WORD_CONSTANT(name, text) WORD_##name,
enum {
	WORD_END,      /* After the last token. */
	WORD_LITERAL,  /* Any string. A plain character is the number that it stands for. */
	WORD_EXPANDED, /* Within the expander: the end of a macro's tokens. */
	WORD_LAST_CHARACTER = 127,
	OPERATORS(WORD_CONSTANT)
	KEYWORDS(WORD_CONSTANT) CPLUSPLUS_KEYWORDS(WORD_CONSTANT) NAMES(WORD_CONSTANT)
};

struct word {
	const char *text;
	struct macro *macro;   /* Its definition, or NULL. */
	uint32_t meaning;      /* The word that it is another spelling of, or itself. */
	uint32_t c_meaning;    /* The same in C, where some keywords are names. */
	uint32_t likely_value; /* A word that the compiler's options seem to define it as, or 0. */
	int32_t value;	       /* Of a known enumerator. */
	uint8_t enumerator;    /* enum enumerator */
	uint8_t certainty;     /* enum certainty: of whether it is a macro, and of which. */
	bool seems_undefined : 1; /* By those options. */
	bool is_number : 1;
	bool looks_like_macro : 1; /* Whoever calls it does not call a function. */
	bool never_returns : 1;
	bool is_virtual : 1;
	bool is_library_member : 1; /* Some class of the standard library has such a one. */
	bool is_field : 1;	    /* Some class has a data member of that name. */
	bool is_scope : 1;	    /* The sources define a class or a namespace of that name. */
	bool is_class : 1;
	bool always_goes_on : 1; /* A macro that has no `return` in it. */
	bool may_vary : 1; /* An enumerator that a build may change, or another name may hide. */
};

enum enumerator {
	NO_ENUMERATOR,
	KNOWN_ENUMERATOR,
	UNKNOWN_ENUMERATOR, /* Its value could not be worked out, or two enumerations disagree. */
};

enum certainty {
	UNSEEN,	 /* The compiler's options, or a header that was not found, may define it. */
	ASSUMED, /* It depends on a word that is unseen. */
	CERTAIN,
};

struct word_slot {
	uint32_t hash;
	uint32_t word; /* Or 0 if it is free. */
};

struct words {
	struct word *all;
	struct word_slot *table; /* A hash table, whose size is a power of 2. */
	uint32_t known_count;	 /* Only the words below this have other meanings. */
	stbds_string_arena texts;
	char *spelling; /* Room for a new one. */
};

void words_init(struct words *words);
void words_release(struct words *words);	       /* But not their macros. */
void words_reserve(struct words *words, size_t count); /* Room for that many in all. */
uint32_t words_intern(struct words *words, const char *text, size_t length);
/* Whether it is named like a macro that a build or a compiler defines for what it has. */
bool word_names_feature(const struct word *word);

struct spelling {
	const char *text;
	uint32_t length;
	uint32_t word;
};

/* Fills in their words. The look-ups wait for memory together, and not one after another. */
void words_intern_all(struct words *words, struct spelling *spellings, size_t count);

static inline bool word_is_identifier(const struct words *words, uint32_t word)
{
	return word >= WORD_VOID && !words->all[word].is_number;
}

/* An identifier that is not reserved. */
static inline bool word_is_name(const struct words *words, uint32_t word)
{
	return word >= WORD_DEFINE && !words->all[word].is_number;
}

static inline bool word_is_type(uint32_t word)
{
	return word >= WORD_VOID && word <= WORD_VOLATILE;
}

/* What is in the brackets after such a word is not evaluated. */
static inline bool word_is_unevaluating(uint32_t word)
{
	return word >= WORD_SIZEOF && word <= WORD_ATTRIBUTE;
}

static inline bool word_assigns(uint32_t word)
{
	return word == '=' || (word >= WORD_SHIFT_LEFT_ASSIGN && word <= WORD_XOR_ASSIGN);
}

static inline bool word_compares(uint32_t word)
{
	return word == '<' || word == '>' || (word >= WORD_EQUAL && word <= WORD_AT_LEAST);
}

static inline bool word_opens(uint32_t word)
{
	return word == '(' || word == '[' || word == '{';
}

static inline bool word_closes(uint32_t word)
{
	return word == ')' || word == ']' || word == '}';
}
