/* The state of reading DWARF into a struct debug_info, one unit after another. */
#pragma once

#include "binary/debug_info.h"
#include "binary/internal.h"

#define MD5_SIZE 16

struct unit_file {
	const char *folder; /* Relative to the unit's, unless it is absolute. */
	const char *name;
	const uint8_t *md5;
	uint32_t path; /* In the source's paths, once something has used it; until then NO_INDEX. */
};

/* What a unit says of its compiler. */
enum producer {
	PRODUCER_UNKNOWN, /* Also a gcc that has not recorded its options. */
	PRODUCER_GCC_OPTIMISING,
	PRODUCER_GCC_PLAIN,
	PRODUCER_OTHER,
};

struct unit {
	const struct image *image;
	struct debug_info *debug_info;
	struct bytes line_section;
	struct bytes line_strings;
	struct bytes strings;
	void *known_paths;	 /* A tsearch tree. */
	struct bytes *open_ends; /* Of sections: a string that starts there has no end. */
	uint64_t steps;
	uint64_t allowed_steps;
	bool is_cut_short; /* The steps ran out. */
	bool is_too_deep;
	size_t damaged_count;
	size_t missing_split_count;
	const char *missing_split_name; /* The first. */
	/* The rest is of the current unit. */
	const char *folder;	 /* Where the compiler ran, or NULL. */
	struct unit_file *files; /* By the numbers that the unit uses. */
	enum producer producer;
};

/* reading.c: a file's sections must be added before anything is read from them. */
void unit_add_sections(struct unit *unit, Dwarf *dwarf);
/* These two are false once the steps have run out. */
bool unit_take_steps(struct unit *unit, size_t count);
bool unit_take_text(struct unit *unit, const char *text);
/* NULL unless the attribute, which may be NULL, is a whole string. */
const char *unit_string(struct unit *unit, Dwarf_Attribute *attribute);

/* paths.c: each gives an index in the source's paths, or NO_INDEX. */
uint32_t unit_path(struct unit *unit, uint64_t file);
uint32_t unit_add_path(struct unit *unit, const char *base, const struct unit_file *file);
void known_paths_free(void *tree);

/* False if the table is damaged. */
bool unit_read_lines(struct unit *unit, uint64_t offset);
void unit_read_functions(struct unit *unit, Dwarf_Die *root);
