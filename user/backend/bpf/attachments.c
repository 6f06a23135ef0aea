/*
 * Gives each process its uprobes. They are attached in batches, each of which the kernel filters by
 * process. (The kernel calls a batch a BPF link; here a link is always one between contexts.) An
 * attachment names a file and not an address, so it outlives exec and dlclose, but a forked child
 * needs its own.
 */
#include "backend/bpf/internal.h"
#include "backend/bpf/uprobes.h"
#include "base/collector.h"
#include "linux/procfs.h"

#include <errno.h>
#include <unistd.h>

/* The kernel takes about a million probes at once. */
enum {
	BATCH_SIZE = 1 << 19
};

/* Uprobes, as the kernel takes them. */
struct uprobe_list {
	uint64_t *offsets;
	uint64_t *cookies;
};

struct bpf_process *bpf_process_of(struct process *process)
{
	if (!process->backend_data)
		process->backend_data = xcalloc(1, sizeof(struct bpf_process));
	return process->backend_data;
}

struct error *attachments_serve_runtime(struct backend *backend, const struct arena *arena)
{
	struct bpf_backend *bpf = bpf_of(backend);
	const uint64_t offsets[] = { runtime_symbol(SYMBOL_REQUEST_TRAP),
				     runtime_symbol(SYMBOL_LIBRARY_TRAP),
				     runtime_symbol(SYMBOL_STRAY_TRAP),
				     runtime_symbol(ROUTINE_START_SAMPLING),
				     runtime_symbol(ROUTINE_STOP_SAMPLING) };
	const uint64_t reasons[] = { TRAP_NONE, TRAP_LIBRARIES, TRAP_STRAY_JUMP,
				     COOKIE_START_SAMPLING, COOKIE_STOP_SAMPLING };
	bpf->runtime_attachment = uprobes_attach(&(struct uprobe_batch){
		bpf->trap_program, arena->runtime_fd, offsets, reasons, COUNT_OF(offsets), 0 });
	return bpf->runtime_attachment < 0 ? error_from_errno("cannot probe the runtime") : NULL;
}

/* The attachment holds on to the maps, so short runs must not outpace the kernel's collector. */
void attachments_stop_serving_runtime(struct backend *backend)
{
	struct bpf_backend *bpf = bpf_of(backend);
	if (bpf->runtime_attachment < 0)
		return;
	if (collector_has_passed(bpf->collector_marker))
		uprobes_abandon(bpf->runtime_attachment);
	else
		uprobes_detach_later(bpf->runtime_attachment);
	bpf->runtime_attachment = -1;
}

/* Closes those for other plans of the file, which would count twice. True if this plan has some. */
static bool keep_only(struct process *process, const struct file *file, const struct plan *plan)
{
	struct bpf_process *own = bpf_process_of(process);
	bool is_attached = false;
	for (size_t i = arrlenu(own->attachments); i-- > 0;) {
		const struct attachment *attachment = &own->attachments[i];
		if (attachment->file == file && attachment->plan == plan) {
			is_attached = true;
		} else if (attachment->file == file) {
			close(attachment->fd);
			arrdelswap(own->attachments, i);
		}
	}
	return is_attached;
}

void attachments_unprobe_other_plans(struct process *process, const struct plan *plan)
{
	keep_only(process, plan->file, plan);
}

/*
 * For as long as anyone has a uprobe at an offset of an inode, the kernel runs the instruction
 * that it first read there, also after the file has been overwritten.
 */
void attachments_prepare_file(struct tracer *tracer, const struct file *file)
{
	for (const struct file *older = file->overwritten; older; older = older->overwritten) {
		if (!older->has_run)
			continue;
		for (size_t i = 0; i < hmlenu(tracer->tasks.by_id); i++)
			keep_only(tracer->tasks.by_id[i].value->process, older, NULL);
		FOR_EACH(task, tracer->tasks.detached)
			keep_only((*task)->process, older, NULL);
		uprobes_wait_until_detached();
	}
}

static struct error *attach(struct process *process, const struct file *file,
			    const struct plan *plan, const struct uprobe_batch *batch)
{
	int fd = uprobes_attach(batch);
	if (fd < 0)
		return errno == ESRCH ? NULL : error_from_errno("cannot attach uprobes");
	struct bpf_process *own = bpf_process_of(process);
	arrput(own->attachments, ((struct attachment){ file, plan, fd }));
	return NULL;
}

/* Takes the list over. */
static struct error *attach_list(struct process *process, const struct plan *plan, int program,
				 struct uprobe_list list)
{
	AUTO(arrfree) uint64_t *offsets = list.offsets;
	AUTO(arrfree) uint64_t *cookies = list.cookies;
	for (size_t done = 0, count = arrlenu(offsets); done < count; done += BATCH_SIZE) {
		struct uprobe_batch batch = { program,
					      plan->file->image->fd,
					      offsets + done,
					      cookies + done,
					      count - done < BATCH_SIZE ? count - done : BATCH_SIZE,
					      process->pid };
		TRY(attach(process, plan->file, plan, &batch));
	}
	return NULL;
}

static struct uprobe_list list_counting_probes(const struct plan *plan)
{
	struct uprobe_list list = { 0 };
	FOR_EACH(vaddr, plan->probes.vaddrs) {
		arrput(list.offsets, image_file_offset(plan->file->image, *vaddr));
		arrput(list.cookies, (uint64_t)plan->number << COOKIE_OBJECT_SHIFT |
					     (vaddr - plan->probes.vaddrs));
	}
	return list;
}

static struct uprobe_list list_region_probes(const struct plan *plan)
{
	struct uprobe_list list = { 0 };
	FOR_EACH(region, plan->regions) {
		arrput(list.offsets, image_file_offset(plan->file->image, region->vaddr));
		arrput(list.cookies, region->starts ? COOKIE_START_SAMPLING : COOKIE_STOP_SAMPLING);
	}
	FOR_EACH(vaddr, plan->hook_probes) {
		arrput(list.offsets, image_file_offset(plan->file->image, *vaddr));
		arrput(list.cookies, TRAP_TEST_HOOK);
	}
	return list;
}

/* The kernel finds the memory of an attachment's process through that thread. */
static bool has_lost_main_thread(const struct process *process)
{
	return process->tasks > 1 && procfs_status(process->pid).is_dead;
}

struct error *attachments_probe_file(struct tracer *tracer, struct process *process,
				     const struct plan *plan)
{
	const struct bpf_backend *bpf = bpf_of(tracer->backend);
	if (keep_only(process, plan->file, plan))
		return NULL;
	if (plan->probes.vaddrs && has_lost_main_thread(process))
		return error_new(
			"uprobes cannot be placed in a process whose main thread has ended");
	TRY(attach_list(process, plan, bpf->probe_program, list_counting_probes(plan)));
	return attach_list(process, plan, bpf->trap_program, list_region_probes(plan));
}

struct error *attachments_probe_linker(struct tracer *tracer, struct process *process)
{
	const struct file *linker = process->space->probed_linker;
	const uint64_t reason = TRAP_LIBRARIES;
	if (keep_only(process, linker, NULL))
		return NULL;
	struct uprobe_batch batch = { bpf_of(tracer->backend)->trap_program,
				      linker->linker_fd,
				      &linker->summary.library_hook,
				      &reason,
				      1,
				      process->pid };
	return attach(process, linker, NULL, &batch);
}

/* After an exec by another thread, the attachments still look for the former main thread. */
void attachments_note_exec(struct tracer *tracer, struct process *process, bool by_main_thread)
{
	struct bpf_process *own = bpf_process_of(process);
	if (!by_main_thread) {
		FOR_EACH(attachment, own->attachments)
			close(attachment->fd);
		arrfree(own->attachments);
	}
	lost_uprobes_check(tracer, process);
	own->has_outlived_main_thread = false;
}

void attachments_release_process(struct process *process)
{
	struct bpf_process *own = TAKE(process->backend_data);
	if (!own)
		return;
	FOR_EACH(attachment, own->attachments)
		uprobes_detach_later(attachment->fd);
	arrfree(own->attachments);
	free(own);
}
