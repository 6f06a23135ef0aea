/*
 * What one object's code says about the sources. Each object is a build of its own: the next may
 * have inlined, folded or dropped other functions, and must not change what is deduced from this.
 */
#pragma once

#include "statements/catalog/catalog.h"

struct built_function {
	struct known_function *twin;	 /* One without code that is spelled like it, or NULL. */
	struct known_function *alias_of; /* The one whose code goes by its symbol too, or NULL. */
	uint32_t stray_line; /* The last whose call or jump has run in no copy of it, or 0. */
	bool has_strayed;    /* Those of several lines have. */
	bool is_claimed;     /* The build has a copy of it, measured or not. */
	bool is_listed;	     /* It has statements of it, or has dropped them. */
	bool has_own_code;
	bool has_run;	   /* That code has. */
	bool may_have_run; /* That, or a procedure that it is inlined in. */
	bool is_exported;
	bool is_inlined;
	bool is_called;	       /* By an instruction that names it. */
	bool is_called_nearby; /* By an instruction of its own file. */
	bool has_pieces;       /* Some of it is in a procedure that the rest calls. */
	bool has_marks;	       /* gcc marks only the heading and the loops of a template. */
	bool has_lookalike;    /* Another that has code is spelled like it. */
	bool is_bypassed;      /* Calls of it have led to such a one. */
	bool is_folded;	       /* Its code, or its twin's, has run for either. */
	uint8_t leaves_code;   /* enum answer: whether it makes a call on every way through it. */
};

/* What a line table has for a line. */
enum {
	LINE_HAS_ROWS = 1,
	LINE_HAS_CODE = 2,
	LINE_HAS_MARK = 4,
	LINE_HAS_CALL = 8,
	LINE_BEGINS_PART = 16, /* It is marked at the start of one that gcc has split off. */
	LINE_IS_NAMED = 32,    /* At least as the heading of a function. */
};

struct built_file {
	const struct catalog_file *file;
	uint8_t *lines;			  /* By number. NULL if the build does not know the file. */
	struct built_function *functions; /* For each of the file's, once it has been read. */
	bool is_optimised;
	bool lacks_marks; /* Some optimised code of it does not say where statements begin. */
	bool is_inlined_elsewhere; /* Some of it is, in a function of another file. */
	bool asserts;		   /* It was compiled without NDEBUG. */
	bool is_whole;		   /* No function of it was left untraced. */
};

struct build {
	struct catalog *catalog;
	const struct proc **procs;
	struct built_file **files;    /* Those that it has a word about. */
	struct built_file **by_index; /* For each of the profile's, one of those or NULL. */
};

/* One for each object, and a last for the procedures that have none. They know only their lines. */
void catalog_add_builds(struct catalog *catalog);
void builds_free(struct build *builds);
/* Once the copies have their matches, notes what code each function has. */
void build_claim_functions(struct build *build);
/* The lines that have code, in order. The caller frees them. */
uint32_t *built_file_lines(const struct built_file *file);

static inline struct build *catalog_build(const struct catalog *catalog, const struct proc *proc)
{
	return proc->object == NO_INDEX ? &arrlast(catalog->builds)
					: &catalog->builds[proc->object];
}

/* Where the build has no word of them, these two are blank. */
const struct built_file *build_file(const struct build *build,
				    const struct known_function *function);
const struct built_function *build_function(const struct build *build,
					    const struct known_function *function);
/* The same to write to, while the catalog is being made. */
struct built_function *build_note(struct build *build, const struct known_function *function);
void build_list(struct build *build, struct known_function *function);

/* What the build's line table has for a line of the syntax of a function. */
unsigned build_line(const struct build *build, const struct known_function *function,
		    uint32_t line);
bool build_lists(const struct build *build, const struct known_function *function,
		 const struct statement_line *line);

/* calls.c */
void build_find_leaving_code(struct build *build);
/*
 * The first of the functions that a call may mean, and the next; or NULL. Those in the files that
 * the build knows hide all others.
 */
struct known_function *build_first_meaning(const struct build *build,
					   const struct known_function *caller,
					   const struct named_call *call);
struct known_function *build_next_meaning(const struct build *build,
					  const struct known_function *function,
					  const struct named_call *call);
/* The same, whatever its parameters. */
struct known_function *build_next_namesake(const struct build *build,
					   const struct known_function *function);
/* As `abs` and `isspace` may, beside a function of the sources that takes other types. */
bool call_may_be_builtin(const struct named_call *call);
/* Whether the call must leave a call instruction. */
bool build_call_is_real(const struct build *build, const struct known_function *caller,
			const struct named_call *call);
/* Whether it must leave one even where it is inlined. */
bool build_call_leaves_code(struct build *build, const struct known_function *caller,
			    const struct named_call *call);

/* codeless.c: once the copies have claimed their functions, lists those that have none. */
void build_list_codeless(struct build *build);

/* unseen.c: once the folded functions are known, finds all that may have run unseen. */
void build_find_doubts(struct build *build);
