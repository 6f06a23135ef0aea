/* Where an image's code came from: files, lines and inlined calls. */
#pragma once

#include "binary/image.h"

struct source_path {
	char *path;
	char *md5; /* Hexadecimal, or NULL. */
};

/* It lasts until the next row's address, and so may be empty. */
struct line_row {
	uint64_t vaddr;
	uint32_t file; /* In the source's paths, or NO_INDEX. */
	uint32_t line;
	uint16_t column; /* 0 if it is unknown. */
	bool is_stmt;
	/* Rows with is_stmt say where statements begin, apart from where their instructions are. */
	bool unit_marks_statements;
};

/* The rows of one stretch of code. */
struct line_sequence {
	struct range range;
	size_t first_row;
	size_t row_count;
};

struct declaration {
	const char *name; /* Mangled, where there is such a name. */
	uint32_t file;
	uint32_t line;	     /* 0 if it is unknown. */
	bool is_artificial;  /* The compiler wrote it. gcc says so of lambdas too. */
	bool is_unoptimised; /* Of a function that has code. */
};

struct inlined_copy {
	struct declaration function;
	uint32_t parent; /* An earlier copy, or NO_INDEX. */
	uint32_t call_file;
	uint32_t call_line;
	uint16_t call_column;
	uint32_t entry_view; /* How many rows at `entry` come before the copy begins. */
	uint64_t entry;
	size_t first_range; /* In the source's ranges. They cover the copies within it too. */
	size_t range_count;
};

struct function_source {
	struct declaration function; /* Its name is NULL if the debug information leaves it out. */
	struct inlined_copy *copies;
	bool has_views; /* The compiler placed statements apart from their instructions. */
};

struct debug_info {
	struct source_path *paths; /* Each is here once. */
	struct line_row *rows;
	struct line_sequence *sequences;   /* By address; they do not overlap. */
	struct function_source *functions; /* One for each of the image's. */
	struct declaration *dropped;	   /* Functions that have no code and no inlined copy. */
	struct range *ranges;
	char **warnings;
};

/*
 * The caller owns the result, which borrows from the image. Other threads may use the image
 * meanwhile, for anything but this.
 */
struct debug_info *debug_info_read(const struct image *image);
/* Starts that on another thread. Nothing else may read the DWARF until the result is taken. */
void debug_info_read_ahead(const struct image *image);
void debug_info_free(struct debug_info *debug_info); /* NULL is fine. */
DEFINE_AUTO(debug_info_free, struct debug_info *)
