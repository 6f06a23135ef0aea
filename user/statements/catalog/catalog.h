/*
 * The functions in the sources of a profile, and which of them each procedure and each inlined
 * scope is a copy of.
 */
#pragma once

#include "source/paths.h"
#include "source/syntax/reader.h"
#include "statements/catalog/doubt.h"
#include "statements/catalog/symbols.h"

#define ROWS_ONLY "lines and branches are the machine code's, which may be wrong if it is optimised"

struct known_function {
	const struct source_function *source;
	uint32_t file;			 /* In the profile. */
	uint32_t index;			 /* Among the functions of its file. */
	const char *symbol;		 /* Of some copy, or else its name in the source. */
	struct known_function *namesake; /* The next one with the same name, or NULL. */
	bool is_claimed;		 /* Some build has a copy of it, measured or not. */
	bool is_listed;			 /* Its statements are lines of the report. */
	uint8_t doubt; /* enum doubt: why any of it may have run without code of its own. */
};

struct catalog_file {
	const struct syntax *syntax; /* NULL unless it was parsed. */
	struct known_function *functions;
	uint32_t *inserts; /* For each of the syntax's, the profile's file or NO_INDEX. */
	uint32_t original; /* The first of the profile's files with the same path. */
	bool is_selected;
	bool is_system;
	bool has_lines; /* Some build has evidence of it. */
};

struct name_entry {
	const char *key; /* Compared as a pointer. */
	struct known_function *value;
};

struct catalog {
	const struct profile *profile;
	struct catalog_file *files; /* For each of the profile's. Only an original is filled in. */
	struct build *builds;	    /* See build.h. */
	char **warnings;
	struct syntax_reader *reader;
	struct name_entry *names[2]; /* The project's, and the system's. */
	struct match *matches;	     /* For each procedure, its body's and then its scopes'. */
	uint32_t *first_matches;
	struct rust_catalog *rust;
};

/*
 * It reads every source, so that no filter changes the count of a line, and keeps the system's
 * headers apart. Counting does not change it, so several threads may share it.
 */
struct catalog *catalog_new(const struct profile *profile, const struct source_options *options);
/* False if only system headers that are not selected are there. Only then may the procedures be
 * packed. */
bool catalog_uses_evidence(const struct profile *profile, const struct source_options *options);
void catalog_free(struct catalog *catalog); /* NULL is fine. */
DEFINE_AUTO(catalog_free, struct catalog *)

static inline bool copy_is_outside(const struct proc *proc, uint32_t scope)
{
	return scope == NO_INDEX ? proc->is_outside : proc->scopes[scope].is_outside;
}

static inline struct catalog_file *catalog_file(const struct catalog *catalog, uint32_t file)
{
	return file == NO_INDEX ? NULL : &catalog->files[catalog->files[file].original];
}

/* Where a line of the syntax of a file is. It has no file if no code comes from there. */
static inline struct place catalog_place(const struct catalog_file *file, uint32_t line,
					 uint32_t scope)
{
	return (struct place){ line_insert(line) ? file->inserts[line_insert(line) - 1]
						 : file->original,
			       line_number(line), scope };
}

/* The other way round, or 0. */
uint32_t catalog_line_at(const struct catalog *catalog, const struct known_function *function,
			 struct place place);

/* The function that the instruction names, or NULL. */
struct known_function *catalog_callee(const struct catalog *catalog, const struct call_site *site);
/* Whether any build does. */
bool catalog_lists(const struct catalog *catalog, const struct known_function *function,
		   const struct statement_line *line);

/* matching.c */
struct match {
	struct known_function *function; /* Or NULL. */
	bool is_generated;		 /* It is the compiler's code, and not the user's. */
	bool is_defaulted; /* The user has only asked for it, so its jumps are the compiler's. */
	bool is_implicit;  /* And a member, which has the line of its class. */
	struct known_function *hollowed; /* It has this one's name, and the code of a twin. */
	const char *symbol;		 /* By which the copy is listed. */
	bool may_be_another;		 /* It has no symbol, and may be of any instantiation. */
	bool is_folded;			 /* It may also stand for another function. */
};

void catalog_find_matches(struct catalog *catalog);
/* naming.c: then gives symbols to the matches that have bare names. */
void catalog_name_copies(struct catalog *catalog);
/* `scope` is NO_INDEX for the procedure's own body. */
struct match catalog_match(const struct catalog *catalog, const struct proc *proc, uint32_t scope);
/* The function whose heading is at a line and whose name is in the symbol, or NULL. */
struct known_function *catalog_declared_at(const struct catalog *catalog, uint32_t index,
					   uint32_t line, const char *symbol);
/* The innermost function that holds a line, or NULL. */
struct known_function *catalog_holder(const struct catalog_file *file, uint32_t line);
