/*
 * A build folder holds the same code many times: in an object, an archive and each test. So linked
 * files go first, and a file that adds no function is dropped. A file that is named must be of use;
 * one that is only found in a folder is passed over if it is not.
 */
#include "baseline/baseline.h"

#include "base/file.h"
#include "base/terminal.h"
#include "base/text.h"
#include "baseline/relocatable.h"
#include "profile/packed.h"
#include "source/checkout.h"
#include "source/content.h"
#include "source/paths.h"

#include <ar.h>
#include <elf.h>
#include <fcntl.h>
#include <libelf.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define THIN_MAGIC "!<thin>\n"

/* In the order in which they are read. */
enum file_kind {
	KIND_LINKED,
	KIND_OBJECT,
	KIND_ARCHIVE,
	KIND_THIN_ARCHIVE,
	KIND_OTHER,
};

struct input {
	char *path;
	enum file_kind kind;
	bool is_named;
};

struct gatherer {
	const struct baseline_options *options;
	struct merger *merger;
	char *project;
	struct input *inputs;
	struct {
		uint64_t key;
	} * functions;
	size_t usable; /* Files with lines, whether or not they were new. */
};

static enum file_kind kind_of(const char *path)
{
	uint8_t start[sizeof(Elf64_Ehdr)] = { 0 };
	AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (pread(fd, start, sizeof(start), 0) < SARMAG)
		return KIND_OTHER;
	if (memcmp(start, ARMAG, SARMAG) == 0)
		return KIND_ARCHIVE;
	if (memcmp(start, THIN_MAGIC, SARMAG) == 0)
		return KIND_THIN_ARCHIVE;
	if (memcmp(start, ELFMAG, SELFMAG) != 0)
		return KIND_OTHER;
	return is_relocatable(start, sizeof(start)) ? KIND_OBJECT : KIND_LINKED;
}

static uint64_t hash_text(const char *text, uint64_t seed)
{
	return stbds_hash_string((char *)text, seed);
}

/* True if any is new. A function that other macros gave other lines is another. */
static bool note_functions(struct gatherer *gatherer, const struct profile *profile)
{
	size_t known = hmlenu(gatherer->functions);
	FOR_EACH(proc, profile->procs) {
		if (proc->file == NO_INDEX)
			continue;
		uint64_t hash =
			hash_text(proc->name, hash_text(profile->files[proc->file].path, 0));
		FOR_EACH(row, proc->rows)
			hash = stbds_hash_bytes(&row->place.line, sizeof(row->place.line), hash);
		hmputs(gatherer->functions, (__typeof__(*gatherer->functions)){ hash });
	}
	return hmlenu(gatherer->functions) > known;
}

static bool was_recorded(const struct profile *recorded, const struct image *image)
{
	FOR_EACH(object, recorded->objects)
		if (text_compare(object->build_id, image->build_id) == 0)
			return true;
	return false;
}

static bool is_of_project(const struct gatherer *gatherer, const struct image *image)
{
	char **sources = image_main_sources(image);
	bool is_own = !sources;
	FOR_EACH(source, sources)
		is_own |= !path_is_toolchain(*source, gatherer->project);
	strings_free(sources);
	return is_own;
}

/* Build folders keep the objects of earlier days, whose lines would be counted as missed. */
static struct error *check_age(const struct profile *part, const char *path)
{
	AUTO(signposts_free) struct signposts *signposts = signposts_new(part, NULL);
	FOR_EACH(file, part->files) {
		struct stat status;
		if (file->path[0] == '/' && !path_is_system(file->path) &&
		    stat(file->path, &status) == 0 && status.st_mtime > file->built_at &&
		    !content_fits(signposts, file - part->files, file->path))
			return error_new("%s is older than %s; build it again", path, file->path);
	}
	return NULL;
}

static struct error *add_image(struct gatherer *gatherer, const struct image *image, bool is_named)
{
	const struct baseline_options *options = gatherer->options;
	if (!image->has_lines || image->is_go || (!is_named && !is_of_project(gatherer, image)))
		return NULL;
	gatherer->usable++;
	if (options->recorded && was_recorded(options->recorded, image))
		return NULL;
	AUTO(program_free) struct program *program = program_build(image, &options->selection);
	struct description *description = description_read(program, options->points);
	const char *name = options->recorded ? options->recorded->program : image->path;
	AUTO(profile_free) struct profile *part = profile_new(name, options->coverage);
	description_move_to(description, part);
	description_free(description);
	profile_unpack(part);
	profile_finish(part);
	if (!is_named)
		TRY(check_age(part, image->path));
	content_take_checksums(part);
	if (note_functions(gatherer, part))
		merger_add(gatherer->merger, part);
	return NULL;
}

/* `file` is the object's own, or its archive. */
static struct error *add_object(struct gatherer *gatherer, const struct input *file,
				const char *name, const uint8_t *bytes, size_t size)
{
	if (!is_relocatable(bytes, size))
		return NULL;
	AUTO(arrfree) uint8_t *linked = NULL;
	struct error *error = relocatable_link(bytes, size, &linked);
	if (error)
		return error_wrap(error, "%s", name);
	struct stat status;
	AUTO(close) int fd = memfd_create("covtrace-object", MFD_CLOEXEC);
	if (fd < 0 || write(fd, linked, arrlenu(linked)) != arrlen(linked) ||
	    stat(file->path, &status) != 0)
		return error_from_errno("cannot read %s", name);
	AUTO(image_close) struct image *image = NULL;
	TRY(image_open_fd(fcntl(fd, F_DUPFD_CLOEXEC, 0), name, &image));
	image->modified_at = status.st_mtime;
	return add_image(gatherer, image, file->is_named);
}

static struct error *add_object_file(struct gatherer *gatherer, const struct input *input)
{
	AUTO(arrfree) uint8_t *bytes = NULL;
	TRY(file_load(input->path, ELFMAG, &bytes));
	return add_object(gatherer, input, input->path, bytes, arrlenu(bytes));
}

static struct error *add_archive(struct gatherer *gatherer, const struct input *input)
{
	AUTO(close) int fd = open(input->path, O_RDONLY | O_CLOEXEC);
	elf_version(EV_CURRENT);
	Elf *archive = elf_begin(fd, ELF_C_READ_MMAP, NULL), *member;
	struct error *error = NULL;
	for (Elf_Cmd next = ELF_C_READ_MMAP;
	     !error && archive && (member = elf_begin(fd, next, archive));) {
		size_t size = 0;
		const Elf_Arhdr *header = elf_getarhdr(member);
		const uint8_t *bytes = (const uint8_t *)elf_rawfile(member, &size);
		AUTO(free)
		char *name = xasprintf("%s(%s)", input->path, header ? header->ar_name : "");
		error = add_object(gatherer, input, name, bytes, bytes ? size : 0);
		next = elf_next(member);
		elf_end(member);
	}
	elf_end(archive);
	return error;
}

/* It holds only its index, and then a list of its members' paths, each ending in "/\n". */
static struct error *add_thin_archive(struct gatherer *gatherer, const struct input *input)
{
	static const char list_name[] = "//              ";
	AUTO(arrfree) uint8_t *bytes = NULL;
	TRY(file_load(input->path, THIN_MAGIC, &bytes));
	struct ar_hdr *list = memmem(bytes, arrlenu(bytes), list_name, strlen(list_name));
	if (!list || (uint8_t *)(list + 1) > bytes + arrlenu(bytes))
		return NULL;
	AUTO(free) char *folder = xstrdup(input->path);
	path_go_up(folder);
	AUTO(free)
	char *names = xasprintf("%.*s", (int)strtol(list->ar_size, NULL, 10), (char *)(list + 1));
	for (char *name = names, *end; (end = strstr(name, "/\n")); name = end + strlen("/\n")) {
		*end = '\0';
		AUTO(free) char *path = path_absolute(name, folder);
		if (kind_of(path) != KIND_OBJECT)
			return error_new("%s names %s, which is no object; build it again",
					 input->path, path);
		TRY(add_object_file(gatherer,
				    &(struct input){ path, KIND_OBJECT, input->is_named }));
	}
	return NULL;
}

static struct error *add_linked(struct gatherer *gatherer, const struct input *input)
{
	AUTO(image_close) struct image *image = NULL;
	TRY(image_open(input->path, &image));
	return add_image(gatherer, image, input->is_named);
}

static struct error *add_input(struct gatherer *gatherer, const struct input *input)
{
	static struct error *(*const readers[])(struct gatherer *, const struct input *) = {
		[KIND_LINKED] = add_linked,   [KIND_OBJECT] = add_object_file,
		[KIND_ARCHIVE] = add_archive, [KIND_THIN_ARCHIVE] = add_thin_archive,
		[KIND_OTHER] = add_linked, /* Which says what is wrong with it. */
	};
	size_t usable = gatherer->usable;
	AUTO(error_free) struct error *error = readers[input->kind](gatherer, input);
	if (!input->is_named) {
		if (error)
			gatherer->options->warn(error);
		return NULL;
	}
	if (!error && gatherer->usable == usable)
		return error_new("%s has no x86-64 code with a line table; build it with -g, and "
				 "with -ffat-lto-objects if it has -flto",
				 input->path);
	return TAKE(error);
}

static struct error *find_inputs(struct gatherer *gatherer, const char *given)
{
	struct stat status;
	AUTO(free) char *path = realpath(given, NULL);
	if (!path || stat(path, &status) != 0)
		return error_from_errno("%s", given);
	if (!S_ISDIR(status.st_mode)) {
		enum file_kind kind = S_ISREG(status.st_mode) ? kind_of(path) : KIND_OTHER;
		struct input input = { TAKE(path), kind, true };
		arrput(gatherer->inputs, input);
		return NULL;
	}
	char **files = folder_list_files(path);
	FOR_EACH(file, files) {
		if (path_is_build_check(*file) || path_is_toolchain(*file, path))
			continue;
		struct input input = { *file, kind_of(*file), false };
		if (input.kind == KIND_OTHER)
			continue;
		arrput(gatherer->inputs, input);
		*file = NULL;
	}
	strings_free(files);
	return NULL;
}

static int compare_inputs(const void *left, const void *right)
{
	const struct input *a = left, *b = right;
	return COMPARE(a->kind, b->kind) ?: strcmp(a->path, b->path);
}

static struct error *gather(struct gatherer *gatherer)
{
	const struct baseline_options *options = gatherer->options;
	FOR_EACH(path, options->paths)
		TRY(find_inputs(gatherer, *path));
	ARRAY_SORT(gatherer->inputs, compare_inputs);
	if (options->recorded)
		note_functions(gatherer, options->recorded);
	FOR_EACH(input, gatherer->inputs) {
		terminal_progress("reading", input - gatherer->inputs, arrlenu(gatherer->inputs));
		TRY(add_input(gatherer, input));
	}
	if (options->recorded ? gatherer->usable : hmlenu(gatherer->functions))
		return NULL;
	return error_new("%s has no program, library or object with a line table; build with -g",
			 options->paths[0]);
}

struct error *baseline_add(struct merger *merger, const struct baseline_options *options)
{
	AUTO(free) char *project = project_folder();
	struct gatherer gatherer = { .options = options, .merger = merger, .project = project };
	struct error *error = gather(&gatherer);
	terminal_progress("reading", 0, 0);
	FOR_EACH(input, gatherer.inputs)
		free(input->path);
	arrfree(gatherer.inputs);
	hmfree(gatherer.functions);
	return error;
}
