#include "inject/hooks.h"

#include "heap/hooks.h"
#include "inject/places.h"
#include "linux/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static void warn_of_file(struct observations *observed, const char *path, const char *reason)
{
	observations_warn(observed, "the allocations through %s were not counted: %s", path,
			  reason);
}

static struct error *build_hooks(const struct tracer *tracer, struct file *file, int fd,
				 const char *path)
{
	AUTO(image_close) struct image *bare = NULL;
	bool is_traced = file->image && !file->is_released;
	if (!is_traced && elf_exports_allocator(fd))
		TRY(image_open_bare(fcntl(fd, F_DUPFD_CLOEXEC, 0), path, &bare));
	file->hooks = is_traced ? hooks_build(file->image, file->program, tracer->job.heap_gib)
				: hooks_build(bare, NULL, tracer->job.heap_gib);
	return NULL;
}

static struct error *write_stubs(struct injection *injection, struct hooked_file *hooked)
{
	const struct hooks *hooks = hooked->file->hooks;
	struct range object = { hooked->bias + hooks->span.start, hooked->bias + hooks->span.end };
	TRY(injection_open(injection));
	int64_t room = map_near(injection, object, hooks_room(hooks));
	if (room < 0)
		return error_from_errno("cannot map its hooks near it");
	hooked->room = (struct range){ room, room + hooks_room(hooks) };
	uint64_t code_vaddr;
	TRY(hooks_place(hooks, room - hooked->bias, &code_vaddr));
	AUTO(free) uint8_t *code = code_relocate(&hooks->code, code_vaddr);
	if (!space_write(injection->task->process->space, hooked->bias + code_vaddr, code,
			 hooks->code.starts[SECTION_BEYOND]))
		return error_from_errno("cannot write its hooks");
	hooked->stubs = hooked->bias + code_vaddr;
	return NULL;
}

static struct error *check_code(const struct space *space, const struct hooked_file *hooked)
{
	FOR_EACH(patch, hooked->file->hooks->patches) {
		uint8_t bytes[sizeof(patch->original)];
		size_t size = patch->covered.end - patch->covered.start;
		if (!space_read(space, hooked->bias + patch->covered.start, bytes, size) ||
		    memcmp(bytes, patch->original, size) != 0)
			return error_new("its code in memory is not that of the file");
	}
	return NULL;
}

static struct error *hook_file(struct injection *injection, const struct code_mapping *code,
			       struct hooked_file *hooked)
{
	struct tracer *tracer = injection->tracer;
	AUTO(close) int fd = procfs_open_mapping(injection->task->tid, code);
	if (fd < 0)
		return strncmp(code->path, "/memfd:", 7) ? error_new("%s", strerror(errno)) : NULL;
	struct file *file;
	/* A file that cannot be traced has been warned of, and may still have an allocator. */
	error_free(files_find(&tracer->files, fd, code->path, &file));
	if (!file->hooks)
		TRY(build_hooks(tracer, file, fd, code->path));
	hooked->file = file;
	if (!hooks_find_bias(file->hooks, code->start, code->offset, &hooked->bias))
		return NULL;
	FOR_EACH(warning, file->hooks->warnings)
		tracer_warn(tracer, "%s", *warning);
	if (!file->hooks->patches)
		return NULL;
	TRY(check_code(injection->task->process->space, hooked));
	return write_stubs(injection, hooked);
}

static bool is_same(const struct hooked_file *hooked, const struct code_mapping *code)
{
	return hooked->start == code->start && hooked->inode == code->inode;
}

static void drop_vanished(struct injection *injection, const struct code_mapping *present)
{
	struct space *space = injection->task->process->space;
	for (size_t i = arrlenu(space->hooked); i-- > 0;) {
		bool is_present = false;
		FOR_EACH(code, present)
			is_present |= is_same(&space->hooked[i], code);
		if (is_present)
			continue;
		struct range room = space->hooked[i].room;
		AUTO(error_free) struct error *error = room.end ? injection_open(injection) : NULL;
		if (room.end && !error)
			INJECT(injection, SYS_munmap, room.start, room.end - room.start);
		arrdel(space->hooked, i);
	}
}

static void add_new(struct injection *injection, const struct code_mapping *code)
{
	struct space *space = injection->task->process->space;
	FOR_EACH(known, space->hooked)
		if (is_same(known, code))
			return;
	struct hooked_file hooked = { .start = code->start, .inode = code->inode };
	AUTO(error_free) struct error *error = hook_file(injection, code, &hooked);
	if (error && !injection->task->is_ending)
		warn_of_file(space->observed, code->path, error->message);
	arrput(space->hooked, hooked);
}

/* Stubs reach the runtime as copies do. */
static const char *find_obstacle(const struct space *space)
{
	FOR_EACH(mapping, space->mappings)
		if (mapping->plan->file->program->uses_gs)
			return "the program uses the gs register";
	return space->private_memory ? NULL : space->obstacle ?: "no code can be promoted in it";
}

/* A dynamic linker may yet bring one. */
static bool may_have_allocator(const struct space *space)
{
	FOR_EACH(hooked, space->hooked)
		if (!hooked->file || hooked->file->hooks->allocators ||
		    hooked->file->summary.library_hook)
			return true;
	return !space->hooked;
}

static const char *scan_process(struct tracer *tracer, struct task *task)
{
	const struct space *space = task->process->space;
	struct injection injection = { .tracer = tracer, .task = task };
	AUTO(procfs_mappings_free)
	struct code_mapping *present = procfs_mappings(task->tid);
	if (present)
		drop_vanished(&injection, present);
	FOR_EACH(code, present)
		if (code->start != space->runtime && code->path[0] == '/')
			add_new(&injection, code);
	injection_end(&injection);
	return may_have_allocator(space) ? NULL
					 : "it has no symbol of an allocator; do not strip it";
}

void hooks_map_stubs(struct tracer *tracer, struct task *task)
{
	const char *obstacle = find_obstacle(task->process->space) ?: scan_process(tracer, task);
	AUTO(free) char *path = obstacle ? procfs_program_path(task->tid) : NULL;
	if (path)
		tracer_warn(tracer, "the allocations of %s were not counted: %s", path, obstacle);
}

static bool is_waiting(const struct hooked_file *hooked)
{
	return hooked->stubs && !hooked->is_patched;
}

bool hooks_are_waiting(const struct space *space)
{
	FOR_EACH(hooked, space->hooked)
		if (is_waiting(hooked))
			return true;
	return false;
}

uint64_t hooks_step_aside(const struct space *space, uint64_t ip)
{
	FOR_EACH(hooked, space->hooked) {
		const struct hook_position *start =
			is_waiting(hooked)
				? hooks_find_start(hooked->file->hooks, ip - hooked->bias)
				: NULL;
		if (start)
			return hooked->stubs + start->offset;
	}
	return ip;
}

void hooks_patch(struct space *space)
{
	FOR_EACH(hooked, space->hooked) {
		if (!is_waiting(hooked))
			continue;
		hooked->is_patched = true;
		FOR_EACH(patch, hooked->file->hooks->patches) {
			uint8_t bytes[sizeof(patch->original)];
			hook_patch_encode(patch, hooked->stubs - hooked->bias, bytes);
			space_write_or_warn(space, hooked->bias + patch->covered.start, bytes,
					    patch->covered.end - patch->covered.start,
					    "an allocator's hook");
		}
	}
}

const struct hooked_file *hooks_with_stub_at(const struct space *space, uint64_t ip)
{
	FOR_EACH(hooked, space->hooked)
		if (hooked->stubs && range_holds(hooked->room, ip))
			return hooked;
	return NULL;
}

void hooks_leave_stub(const struct space *space, uint64_t *ip, uint64_t *sp)
{
	const struct hooked_file *hooked = hooks_with_stub_at(space, *ip);
	const struct hook_position *position =
		hooked ? hooks_locate(hooked->file->hooks, *ip - hooked->stubs) : NULL;
	if (!position)
		return;
	*ip = hooked->bias + position->vaddr;
	*sp += position->stack_depth;
}
