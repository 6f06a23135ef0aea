/*
 * After exec, and whenever the dynamic linker reports a change, the loader compares /proc/PID/maps
 * with the mappings that it knows. A new file that is traced is promoted if that can be done, and
 * is otherwise put on probes.
 */
#include "inject/mappings.h"

#include "base/search.h"
#include "inject/c_library.h"
#include "inject/copies.h"
#include "inject/idle_files.h"
#include "inject/leak_checker.h"
#include "inject/linker.h"
#include "inject/memory.h"
#include "inject/probes.h"
#include "inject/runtime.h"
#include "inject/thread_areas.h"
#include "inject/witnesses.h"
#include "job/files.h"
#include "linux/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
	MOST_UNHOOKED_STOPS = 2 * 10000 /* A system call has two. */
};

struct scan {
	struct tracer *tracer;
	struct task *task;
	struct injection injection;
	bool ends_start; /* The libraries that the program needs have just been loaded. */
	bool wants_all;	 /* It looks at the system's files too: the program, and the dynamic linker.
			  */
};

static struct scan scan_of(struct tracer *tracer, struct task *task, bool wants_all)
{
	return (struct scan){
		tracer, task, { .tracer = tracer, .task = task }, .wants_all = wants_all
	};
}

bool mappings_reserve_memory(struct injection *injection)
{
	struct space *space = injection->task->process->space;
	if (!space->runtime || space->private_memory || space->obstacle)
		return false;
	AUTO(error_free) struct error *error = memory_keep_up(injection);
	if (error)
		space->obstacle = xstrdup(error->message);
	else
		areas_begin(space);
	return !error;
}

void mappings_keep_up(struct injection *injection)
{
	if (!injection->task->process->space->private_memory)
		return;
	AUTO(error_free) struct error *error = memory_keep_up(injection);
	if (error && !injection->task->is_ending &&
	    injection->task->process->space->has_traced_code)
		tracer_warn(injection->tracer,
			    "a program could not be given more room for counters: %s",
			    error->message);
}

/* Copies and hooks find their thread by that register, and cannot be taken back. */
static void yield_segment(const struct scan *scan, const struct file *file)
{
	struct space *space = scan->task->process->space;
	if (space->private_memory)
		tracer_warn(
			scan->tracer,
			"%s uses the gs register, which covtrace had already taken; if the program "
			"failed, use --engine uprobe or --engine breakpoint",
			file->image->path);
	else if (!space->obstacle)
		space->obstacle = xstrdup("the program uses the gs register");
}

static struct error *promote(struct scan *scan, struct file *file, struct mapping *mapping)
{
	const struct space *space = scan->task->process->space;
	bool is_alone = scan->task->process->tasks == 1 && space->users == 1;
	if (file->program->uses_gs)
		yield_segment(scan, file);
	if (is_alone && mappings_reserve_memory(&scan->injection)) {
		area_take(&scan->injection, scan->task);
		registers_set_area(&scan->injection.regs, area_assign(scan->tracer, scan->task));
	}
	if (!space->private_memory)
		return error_new("%s",
				 space->obstacle
					 ? space->obstacle
					 : "its memory was shared before it could be prepared");
	if (!copy_is_waiting(space, file->plans[ENGINE_PROMOTION], mapping->bias))
		TRY(injection_open(&scan->injection));
	mapping->plan = file_plan(&scan->tracer->files, file, ENGINE_PROMOTION);
	TRY(plan_publish(scan->tracer->backend, scan->tracer->tasks.thread_count, mapping->plan));
	TRY(memory_keep_up(&scan->injection));
	TRY(memory_fit_sink(&scan->injection, mapping->plan->promotion));
	if (file->program->has_tight_stacks)
		areas_give_spare_stacks(scan->task->process->space);
	scan->tracer->backend->ops->unprobe_other_plans(scan->task->process, mapping->plan);
	TRY(copy_install(&scan->injection, mapping));
	file_begin_description(file);
	return NULL;
}

/* False unless this is the start of the file's first executable segment. */
static bool find_bias(const struct image *image, const struct code_mapping *code, uint64_t *bias)
{
	FOR_EACH(segment, image->segments) {
		if (!segment->executable)
			continue;
		*bias = code->start - (segment->memory.start & PAGE_MASK);
		return (segment->file_offset & PAGE_MASK) == code->offset;
	}
	return false;
}

static void trace_mapping(struct scan *scan, struct file *file, struct mapping *mapping)
{
	struct tracer *tracer = scan->tracer;
	struct process *process = scan->task->process;
	if (!file->has_run)
		tracer->backend->ops->prepare_file(tracer, file);
	AUTO(error_free)
	struct error *error = tracer->backend->arena ? promote(scan, file, mapping) : NULL;
	if (scan->task->is_ending) {
		mapping->plan = NULL;
		return;
	}
	if (error)
		tracer_warn(tracer, "%s ran on %s, which is slow: %s", file->image->path,
			    tracer->backend->ops->probes_name, error->message);
	if (error && !file->obstacle)
		file->obstacle = xstrdup(error->message);
	if (error || !tracer->backend->arena)
		mapping->plan = file_plan(&tracer->files, file, ENGINE_UPROBES);
	process->space->has_traced_code = true;
	probes_add_plan(tracer, process, mapping->plan);
}

static void watch_linker(struct scan *scan, struct file *file, int fd,
			 const struct code_mapping *code)
{
	struct space *space = scan->task->process->space;
	uint64_t hook = code->start + file->summary.library_hook - code->offset;
	if (hook < code->start || hook >= code->end)
		return;
	if (file->summary.hook_to_debug_record)
		space->linker.debug_record = hook + file->summary.hook_to_debug_record;
	if (space->runtime && install_library_hook(space, hook))
		return;
	if (file->linker_fd < 0)
		file->linker_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	space->probed_linker = file;
	space->linker_probe = hook;
	probes_add_linker(scan->tracer, scan->task->process);
}

static void note_habits(struct process *process, const struct file *file)
{
	struct space_habits *habits = &process->space->memory_habits;
	process->may_ptrace |= file->summary.may_ptrace;
	habits->may_forbid_growth |=
		file->summary.may_filter || file->summary.may_ptrace || file->summary.checks_leaks;
	habits->may_discard |= file->summary.may_discard_memory;
	habits->may_rewrite |= file->summary.may_protect_memory;
	habits->may_clone |= file->summary.may_clone;
	habits->may_lock |= file->summary.may_lock_memory;
	habits->may_limit |= file->summary.may_limit_memory;
}

static struct mapping add_mapping(struct scan *scan, const struct code_mapping *code)
{
	struct tracer *tracer = scan->tracer;
	struct mapping mapping = { .start = code->start, .inode = code->inode };
	if (!scan->wants_all && !files_may_trace(&tracer->files, code->path) &&
	    !leak_checker_may_be_in(code->path))
		return mapping;
	AUTO(close) int fd = procfs_open_mapping(scan->task->tid, code);
	if (fd < 0) {
		if (files_may_trace(&tracer->files, code->path) &&
		    strncmp(code->path, "/memfd:", 7) != 0 && errno != ESRCH)
			tracer_warn(tracer, "%s was not measured: %s", code->path, strerror(errno));
		return mapping;
	}
	struct file *file;
	AUTO(error_free) struct error *error = files_find(&tracer->files, fd, code->path, &file);
	if (error)
		tracer_warn(tracer, "not measured: %s", error->message);
	note_habits(scan->task->process, file);
	if (file->summary.may_seek_tracer && !scan->task->process->space->open_hooks)
		scan->task->process->unhooked_stops = MOST_UNHOOKED_STOPS;
	if (file->summary.library_hook && scan->wants_all)
		watch_linker(scan, file, fd, code);
	if (file->image && find_bias(file->image, code, &mapping.bias))
		trace_mapping(scan, file, &mapping);
	leak_checker_note(scan->task->process->space, file, code, &mapping);
	return mapping;
}

/* The one that holds the address, or NULL. */
static struct code_mapping *code_at(struct code_mapping *present, uint64_t address)
{
	struct code_mapping *code = LAST_UP_TO(present, start, address);
	return code && address < code->end ? code : NULL;
}

/* Anonymous memory, or a file that has lost its name, as those of huge pages have. */
static bool is_nameless(const struct code_mapping *code)
{
	return code->path[0] != '/' || strstr(code->path, " (deleted)");
}

/* A program may move its code to other pages, and the patches go with it. */
static bool is_still_there(const struct mapping *mapping, const struct code_mapping *code)
{
	return code && (mapping->inode == code->inode || is_nameless(code));
}

static void drop_vanished(struct scan *scan, struct code_mapping *present)
{
	struct space *space = scan->task->process->space;
	for (size_t i = arrlenu(space->mappings); i-- > 0;) {
		const struct mapping *mapping = &space->mappings[i];
		if (is_still_there(mapping, code_at(present, mapping->start)))
			continue;
		copy_retire(&scan->injection, mapping);
		space_drop_mapping(scan->tracer, space, i);
	}
	for (size_t i = hmlenu(space->untraced); i-- > 0;) {
		struct untraced_code untraced = space->untraced[i];
		const struct code_mapping *code = code_at(present, untraced.key);
		if (!code || code->start != untraced.key || code->inode != untraced.inode)
			(void)hmdel(space->untraced, untraced.key);
	}
}

static bool is_known(struct space *space, const struct code_mapping *code)
{
	for (size_t i = COUNT_BELOW(space->extents, start, code->start);
	     i < arrlenu(space->extents) && space->extents[i].start < code->end; i++) {
		const struct mapping *mapping = &space->mappings[space->extents[i].mapping];
		if (mapping->start == space->extents[i].start && is_still_there(mapping, code))
			return true;
	}
	const struct untraced_code *untraced = hmgetp_null(space->untraced, code->start);
	return untraced && untraced->inode == code->inode;
}

static void add_if_new(struct scan *scan, const struct code_mapping *code)
{
	struct space *space = scan->task->process->space;
	if (code->path[0] != '/' || code->start == space->runtime || is_known(space, code))
		return;
	struct mapping mapping = add_mapping(scan, code);
	if (!mapping.plan) {
		hmputs(space->untraced, ((struct untraced_code){ code->start, code->inode }));
		return;
	}
	space_add_mapping(space, mapping);
	scan->task->seen_mappings++;
}

static struct code_mapping *list_code(const struct task *task, struct range added)
{
	if (added.end == ANY_CHANGE)
		return procfs_mappings(task->tid);
	return added.end == NO_CHANGE ? NULL
				      : procfs_mappings_of_files(task->tid, space_maps(task),
								 added.start, added.end);
}

/* `added` is as linker_follow gives it. */
static void run_scan(struct scan *scan, struct range added)
{
	AUTO(procfs_mappings_free) struct code_mapping *present = list_code(scan->task, added);
	if (present && added.end == ANY_CHANGE)
		drop_vanished(scan, present);
	FOR_EACH(code, present)
		add_if_new(scan, code);
	if (scan->ends_start)
		c_library_hook(scan->tracer, scan->task, present);
	mappings_keep_up(&scan->injection);
	injection_end(&scan->injection);
	idle_files_release(scan->tracer);
}

static struct error *prepare_promotion(struct scan *scan)
{
	TRY(injection_open(&scan->injection));
	return install_runtime(&scan->injection);
}

void mappings_begin(struct tracer *tracer, struct task *task)
{
	struct scan scan = scan_of(tracer, task, true);
	AUTO(error_free)
	struct error *error = tracer->backend->arena ? prepare_promotion(&scan) : NULL;
	if (error)
		task->process->space->obstacle = xstrdup(error->message);
	if (scan.injection.is_open)
		injection_use_runtime(&scan.injection);
	run_scan(&scan, (struct range){ .end = ANY_CHANGE });
}

void mappings_adopt(struct tracer *tracer, struct task *task)
{
	struct scan scan = scan_of(tracer, task, true);
	run_scan(&scan, (struct range){ .end = ANY_CHANGE });
}

void mappings_update(struct tracer *tracer, struct task *task)
{
	struct scan scan = scan_of(tracer, task, false);
	struct space *space = task->process->space;
	struct range added = { 0 };
	enum linker_event event = linker_follow(space, &added);
	if (event == LINKER_WILL_UNLOAD && space->memory_habits.may_discard)
		witnesses_check(tracer, task);
	scan.ends_start = event == LINKER_HAS_STARTED;
	run_scan(&scan, added);
}

/* The child may lack a mapping's copy too, so none is retired. */
void mappings_settle_fork(struct tracer *tracer, struct task *child)
{
	struct scan scan = scan_of(tracer, child, false);
	struct space *space = child->process->space;
	AUTO(procfs_mappings_free) struct code_mapping *present = procfs_mappings(child->tid);
	for (size_t i = present ? arrlenu(space->mappings) : 0; i-- > 0;) {
		struct mapping *mapping = &space->mappings[i];
		const struct code_mapping *code = code_at(present, mapping->start);
		bool is_there = is_still_there(mapping, code);
		if (is_there && !witnesses_are_missing(child->tid, mapping))
			continue;
		if (is_there && mapping->copy.end)
			copy_disconnect(space, mapping);
		space_drop_mapping(tracer, space, i);
		if (is_there)
			add_if_new(&scan, code);
	}
	space->linker.last = 0;
	injection_end(&scan.injection);
}

void mappings_give_memory(struct tracer *tracer, struct task *task)
{
	struct scan scan = scan_of(tracer, task, false);
	run_scan(&scan, (struct range){ .end = NO_CHANGE });
}

const struct mapping *mapping_at(const struct space *space, uint64_t address)
{
	const struct extent *extent = LAST_UP_TO(space->extents, start, address);
	return extent && address < extent->end ? &space->mappings[extent->mapping] : NULL;
}
