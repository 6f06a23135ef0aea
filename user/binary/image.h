/* An x86-64 ELF file: its bytes, functions, frames and markers. Addresses are as linked. */
#pragma once

#include "base/array.h"
#include "base/error.h"

struct range {
	uint64_t start;
	uint64_t end; /* One past the last byte. */
};

static inline bool range_holds(struct range range, uint64_t vaddr)
{
	return vaddr >= range.start && vaddr < range.end;
}

bool ranges_hold(const struct range *ranges, uint64_t vaddr);

struct segment {
	struct range memory;
	uint64_t file_offset;
	uint64_t file_size;
	bool executable;
	bool writable;
};

struct function {
	const char *name;    /* Mangled. */
	uint64_t entry;	     /* The start of parts[0]. */
	struct range *parts; /* The body, then its cold parts. No two functions' parts overlap. */
	uint64_t empty_part; /* The address of a cold part with no code, or 0. */
	bool exported;
	bool has_lines;
};

/* What COVTRACE_TEST calls. It is taken to have no lines, so no report shows it. */
#define TEST_MARK_FUNCTION "covtrace_test_mark_"

struct marker {
	const char *name;
	uint64_t vaddr;
};

/* For sorting: by address, then by name. */
int marker_compare(const void *a, const void *b);

/* A defined symbol. */
struct symbol {
	const char *name;
	uint64_t vaddr;
	uint64_t size;
	uint32_t unit;	      /* Local symbols of one source file share it; 0 for the others. */
	uint32_t order : 22;  /* The low bits of its index in the table. */
	uint32_t type : 4;    /* STT_* */
	uint32_t binding : 4; /* STB_* */
	bool in_code : 1;
	bool exported : 1;
};

struct image {
	char *path;
	int fd;		/* Stays open, so that the file can be probed after its path has changed. */
	char *build_id; /* Hexadecimal; a hash of the code if the file has no build id. */
	uint64_t entry;
	const char *interpreter;    /* NULL for a static program or a library. */
	struct segment *segments;   /* The loadable ones, by address. */
	struct function *functions; /* By entry. Without PLT stubs and retpoline thunks. */
	struct marker *markers;	    /* USDT probes, by address. */
	uint64_t *region_starts;    /* Where COVTRACE_START() is. */
	uint64_t *region_stops;
	struct symbol *symbols; /* By address. */
	struct range *code;	/* The executable sections, by address, without the PLT. */
	char **warnings;
	int64_t modified_at; /* In seconds. */
	bool is_position_independent;
	bool has_lines;
	bool is_go;
	bool is_haskell;	 /* Some of it is GHC's work. */
	bool is_sanitized;	 /* Built with a sanitizer that looks for leaks. */
	bool holds_leak_checker; /* Its runtime is linked in, and asks for its hooks. */
	bool has_text_relocations;
	struct image_internal *internal;
};

/* The caller owns *out. Names and code bytes borrowed from it die with it. */
struct error *image_open(const char *path, struct image **out);
/* The same for a file that is open already, under the name `path`. It takes over `fd`. */
struct error *image_open_fd(int fd, const char *path, struct image **out);
/* The same, but far cheaper: it reads neither markers nor any debug information. */
struct error *image_open_bare(int fd, const char *path, struct image **out);
void image_close(struct image *image); /* NULL is fine. */
DEFINE_AUTO(image_close, struct image *)

/* From this size of code on, saving memory is worth some time. */
#define LARGE_FILE_CODE (4 << 20)

/*
 * Gives back the memory of the DWARF for a while. It is read from the file again before its next
 * use; false if the file has changed, and then it cannot be used.
 */
void image_set_debug_info_aside(const struct image *image);
bool image_take_debug_info_back(const struct image *image);
/* Gives back the memory of the line tables, which cannot be read after this. */
void image_drop_line_tables(const struct image *image);
/* Gives back the memory of the DWARF, which cannot be read after this. */
void image_drop_debug_info(struct image *image);
/* Leaves an image with its path and its traits, and no bytes, functions or symbols. */
void image_drop_contents(struct image *image);

/* The main source of each unit, or else its folder. The caller frees them all. */
char **image_main_sources(const struct image *image);

/* NULL unless the file holds all of [vaddr, vaddr + size). */
const uint8_t *image_bytes(const struct image *image, uint64_t vaddr, size_t size);
/* How many bytes the file holds in a row from there on. */
size_t image_size_from(const struct image *image, uint64_t vaddr);
uint64_t image_file_offset(const struct image *image, uint64_t vaddr);
/* The function with a part that holds the address, or NULL. */
const struct function *image_function_at(const struct image *image, uint64_t vaddr);
/* The address of a defined symbol, or 0. */
uint64_t image_symbol(const struct image *image, const char *name);
bool image_imports(const struct image *image, const char *name);
uint64_t image_code_size(const struct image *image);
bool image_imports_like(const struct image *image, const char *part_of_name);
/* Whether the address is in one of image->code. */
bool image_is_code(const struct image *image, uint64_t vaddr);
/* The first of the symbols at or above the address; it may be one past the last. */
size_t image_first_symbol(const struct image *image, uint64_t vaddr);
