/* What the files of this folder share about an image. */
#pragma once

#include "base/search.h"
#include "binary/bytes.h"
#include "binary/image.h"

#include <elfutils/libdw.h>
#include <gelf.h>
#include <pthread.h>
#include <sys/stat.h>

/* An ELF file other than the image's own. */
struct debug_file {
	char *path;
	int fd;
	Elf *elf; /* NULL if there is no such file. */
};

/* A part of a function, for finding it by address. */
struct owned_range {
	struct range range;
	uint32_t function;
};

struct relocation {
	uint64_t place;
	uint64_t value;	    /* The address in this file that the slot gets, or 0. */
	const char *symbol; /* Or NULL. Another file may define it in this one's place. */
	bool is_resolver;   /* The slot gets what the function at `value` returns. */
};

/* A frame description entry: the unwind information for one stretch of code. */
struct fde {
	struct range range;
	uint64_t lsda; /* Its table of landing pads, or 0. */
	struct bytes program;
	uint64_t previous; /* Where the code of the entry before it in the table starts, or 0. */
	uint32_t cie;
};

/* What several entries share. */
struct cie {
	uint64_t code_alignment;
	int64_t data_alignment;
	struct bytes program;
	uint8_t address_encoding;
	uint8_t lsda_encoding;
	bool has_augmentation;
	bool is_signal_frame;
};

/* A larger one is mapped. */
#define MOST_COPIED_FILE (1 << 30)

struct image_internal {
	Elf *elf;
	struct bytes file;
	struct bytes text; /* The largest segment of code, in which most addresses lie. */
	struct debug_file debug;
	Dwarf *dwarf;	  /* Or NULL. */
	pthread_t reader; /* Of the DWARF; see debug_info_read_ahead. */
	bool has_reader;
	bool is_stripped;    /* It has only the dynamic linker's symbols. */
	struct bytes *aside; /* Pages of the file that have to be read again. */
	struct stat status_when_aside;
	struct range *plts;
	struct range *gots;
	struct range *data; /* The sections in which the program may keep addresses of code. */
	struct owned_range *parts; /* By address. */
	uint32_t *parts_below; /* For each of equal strides from the first part on: how many start
				  before it. */
	uint64_t stride_shift;
	struct relocation *relocations; /* By slot. */
	uint64_t *loader_calls;		/* The entry point, DT_INIT and DT_FINI. */
	struct fde *fdes;		/* By address. */
	struct cie *cies;
	const char **imports;
	char **made_names;
};

void image_warn(struct image *image, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* From the address to the end of what the file holds of its segment; failed if that is nothing. */
struct bytes image_bytes_from(const struct image *image, uint64_t vaddr);

/* ranges.c: sorts ranges, or structs that begin with one, and keeps the first of any overlap. */
#define DROP_OVERLAPS(array, compare) drop_overlaps(array, sizeof(*(array)), compare)
void drop_overlaps(void *array, size_t size, int (*compare)(const void *, const void *));

/* sections.c */
const char *section_name(Elf *elf, const GElf_Shdr *header);
/* Reads the whole file now, unless it is huge, as it may be overwritten while it is in use. */
Elf *elf_begin_private(int fd);
/* NULL unless the file has such a section, with contents. */
Elf_Scn *section_find(Elf *elf, const char *name);
/* The first of a type, or NULL. */
Elf_Scn *section_of_type(Elf *elf, GElf_Word type);
/* As section_find for ".debug_NAME", which may also be ".zdebug_NAME". */
Elf_Scn *section_find_debug(Elf *elf, const char *name);
/* Empty for NULL. A debug section is inflated only once libdw has opened the file. */
struct bytes section_bytes(Elf_Scn *section);
void image_read_sections(struct image *image);

/* vetting.c: which limit the file's sections are beyond, or NULL. */
const char *elf_excess(Elf *elf, int fd);
const char *elf_excess_in_memory(Elf *elf, const char *bytes, size_t size);
/* -1 for anything else, such as a device, which opening alone may disturb. */
int open_if_regular(const char *path);
/* Whether libdw may open the file that the DWARF names. `folder` may be NULL. */
bool image_part_is_harmless(const struct image *image, const char *folder, const char *name);

/* paths.c: takes over `tail`, and puts the folder, if any, in front unless it is absolute. */
char *path_under(const char *folder, char *tail);

/* debug_file.c: files that do not match are named in `warnings`, unless that is NULL. */
struct debug_file debug_file_find(Elf *elf, const char *path, char ***warnings);
bool elf_has_lines(Elf *elf, const char *path); /* Inside or beside it. */
void debug_file_close(struct debug_file *file);
char *hex_string(const uint8_t *bytes, size_t size);

/* debug_info.c: waits for the reader. NULL if there is none. */
struct debug_info *debug_info_take_from_reader(struct image_internal *internal);

/* The stages of opening an image, in order. */
void image_open_dwarf(struct image *image);
struct error *image_read_symbols(struct image *image);
void image_read_dynamic(struct image *image);
void image_read_fdes(struct image *image);
void image_find_functions(struct image *image);
void image_find_lined_functions(struct image *image);
void image_read_markers(struct image *image);

/* The index of the first entry that ends above the address; it may be one past the last. */
size_t image_first_fde(const struct image *image, uint64_t vaddr);
