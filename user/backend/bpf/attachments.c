#include "backend/bpf/attachments.h"

#include "backend/bpf/uprobes.h"
#include "job/files.h"
#include "linux/procfs.h"

#include <errno.h>
#include <unistd.h>

/* The kernel takes about a million probes in one link. */
enum {
	LINK_SIZE = 1 << 19
};

static bool is_same_inode(const struct file *a, const struct file *b)
{
	return a->identity.st_ino == b->identity.st_ino && a->identity.st_dev == b->identity.st_dev;
}

/* A link outlives exec and dlclose. One for another plan of the file would count twice. */
bool probing_keep_links(struct process *process, const struct file *file, const struct plan *plan)
{
	bool has_link = false;
	for (size_t i = arrlenu(process->links); i-- > 0;) {
		const struct process_link *link = &process->links[i];
		if (link->file == file && link->plan == plan) {
			has_link = true;
		} else if (link->file == file) {
			close(link->fd);
			arrdelswap(process->links, i);
		}
	}
	return has_link;
}

/*
 * For as long as any link has a probe at an offset of an inode, the kernel runs the instruction
 * that it first read there, also after the file has been overwritten.
 */
void probing_forget_older(struct tracer *tracer, const struct file *file)
{
	FOR_EACH(older, tracer->files) {
		if (*older == file || !(*older)->has_run || !is_same_inode(*older, file))
			continue;
		for (size_t i = 0; i < hmlenu(tracer->tasks); i++)
			probing_keep_links(tracer->tasks[i].value->process, *older, NULL);
		FOR_EACH(task, tracer->detached)
			probing_keep_links((*task)->process, *older, NULL);
		links_wait_until_closed();
	}
}

static struct error *add_link(struct process *process, const struct file *file,
			      const struct plan *plan, const struct link_request *request)
{
	int fd = link_create(request);
	if (fd < 0)
		return errno == ESRCH ? NULL : error_from_errno("cannot attach uprobes");
	arrput(process->links, ((struct process_link){ file, plan, fd }));
	return NULL;
}

static struct error *add_links(struct process *process, const struct plan *plan, int program,
			       const struct attachments *probes)
{
	for (size_t done = 0, count = arrlenu(probes->offsets); done < count; done += LINK_SIZE)
		TRY(add_link(
			process, plan->file, plan,
			&(struct link_request){ program, plan->file->image->fd,
						probes->offsets + done, probes->cookies + done,
						count - done < LINK_SIZE ? count - done : LINK_SIZE,
						process->pid }));
	return NULL;
}

/* A link finds the process's memory through that thread. */
static bool has_lost_first_thread(const struct process *process)
{
	return process->tasks > 1 && procfs_status(process->pid).is_dead;
}

struct error *probing_try_plan(struct tracer *tracer, struct process *process, struct plan *plan)
{
	TRY(plan_publish(tracer, plan));
	plan->file->has_run = true;
	if (probing_keep_links(process, plan->file, plan))
		return NULL;
	if (plan->counting.offsets && has_lost_first_thread(process))
		return error_new(
			"uprobes cannot be placed in a process whose main thread has ended");
	TRY(add_links(process, plan, tracer->kernel->probe_program, &plan->counting));
	return add_links(process, plan, tracer->kernel->trap_program, &plan->regions);
}

void probing_add_plan(struct tracer *tracer, struct process *process, struct plan *plan)
{
	AUTO(error_free) struct error *error = probing_try_plan(tracer, process, plan);
	if (!error)
		return;
	plan->file->has_run = plan->file->is_incomplete = true;
	tracer_warn(tracer, "%s was not measured: %s", plan->file->image->path, error->message);
}

void probing_add_linker(struct tracer *tracer, struct process *process)
{
	const struct file *linker = process->space->probed_linker;
	const uint64_t reason = TRAP_LIBRARIES;
	if (!linker || probing_keep_links(process, linker, NULL))
		return;
	AUTO(error_free)
	struct error *error = add_link(
		process, linker, NULL,
		&(struct link_request){ tracer->kernel->trap_program, linker->linker_fd,
					&linker->summary.library_hook, &reason, 1, process->pid });
	if (error)
		tracer_warn(tracer, "libraries were not measured: %s", error->message);
}

void probing_inherit(struct tracer *tracer, struct process *process)
{
	FOR_EACH(mapping, process->space->mappings)
		if (mapping->plan)
			probing_add_plan(tracer, process, mapping->plan);
	probing_add_linker(tracer, process);
}
