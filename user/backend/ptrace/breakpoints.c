/*
 * Writes breakpoints into a process, and takes them out again. They are in its private copy of the
 * code, so a forked child has them too, and they go with exec and dlclose.
 */
#include "backend/ptrace/internal.h"

#include "arch/x86_64/machine.h"
#include "inject/mappings.h"

#include <string.h>
#include <unistd.h>

struct error *breakpoints_add_plan(struct backend *backend, const struct plan *plan)
{
	struct ptrace_backend *own = ptrace_of(backend);
	struct breakpoint *table = NULL;
	FOR_EACH(vaddr, plan->probes.vaddrs)
		hmputs(table, ((struct breakpoint){
				      *vaddr, &plan->probes.probes[vaddr - plan->probes.vaddrs],
				      NULL, false }));
	FOR_EACH(region, plan->regions) {
		const struct probe *probe = hmgets(table, region->vaddr).probe;
		hmputs(table, ((struct breakpoint){ region->vaddr, probe, region, false }));
	}
	FOR_EACH(vaddr, plan->hook_probes) {
		struct breakpoint known = hmgets(table, *vaddr);
		hmputs(table, ((struct breakpoint){ *vaddr, known.probe, known.region, true }));
	}
	while (arrlenu(own->breakpoints) <= plan->number)
		arrput(own->breakpoints, NULL);
	own->breakpoints[plan->number] = table;
	return NULL;
}

static struct breakpoint *table_of(const struct tracer *tracer, const struct mapping *mapping)
{
	struct breakpoint **tables = ptrace_of(tracer->backend)->breakpoints;
	const struct plan *plan = mapping->plan;
	return plan->number < arrlenu(tables) && hmlenu(tables[plan->number]) ? tables[plan->number]
									      : NULL;
}

static bool read_linker_code(const struct space *space, uint8_t *code, size_t size)
{
	const struct file *linker = space->probed_linker;
	return pread(linker->linker_fd, code, size, (off_t)linker->summary.library_hook) > 0;
}

bool breakpoints_find(const struct tracer *tracer, const struct space *space, uint64_t address,
		      struct hit *hit)
{
	*hit = (struct hit){ 0 };
	if (space->probed_linker && address == space->linker_probe)
		return read_linker_code(space, hit->code, sizeof(hit->code));
	const struct mapping *mapping = mapping_at(space, address);
	struct breakpoint *table = mapping ? table_of(tracer, mapping) : NULL;
	hit->breakpoint = table ? hmgetp_null(table, address - mapping->bias) : NULL;
	for (size_t size = sizeof(hit->code); hit->breakpoint && size; size--) {
		const uint8_t *code =
			image_bytes(mapping->plan->file->image, hit->breakpoint->key, size);
		if (code)
			return memcpy(hit->code, code, size);
	}
	return false;
}

/* One page of a process's code, which is written back whole. */
struct page {
	uint64_t address; /* 0 if none has been read. */
	uint8_t bytes[PAGE_SIZE];
};

static bool page_flush(const struct space *space, const struct page *page)
{
	return !page->address || space_write(space, page->address, page->bytes, PAGE_SIZE);
}

/* Only the bytes of breakpoints change, so other threads may be running. */
static bool write_all(const struct tracer *tracer, const struct space *space,
		      const struct mapping *mapping, bool places)
{
	const struct breakpoint *table = table_of(tracer, mapping);
	struct page page = { 0 };
	for (size_t i = 0; i < hmlenu(table); i++) {
		uint64_t address = mapping->bias + table[i].key;
		if ((address & PAGE_MASK) != page.address) {
			if (!page_flush(space, &page) ||
			    !space_read(space, address & PAGE_MASK, page.bytes, PAGE_SIZE))
				return false;
			page.address = address & PAGE_MASK;
		}
		page.bytes[address - page.address] =
			places ? BREAKPOINT
			       : *image_bytes(mapping->plan->file->image, table[i].key, 1);
	}
	return page_flush(space, &page);
}

/* A lost probe on a call hides the callee's frame as well, so no function of the file is sure. */
static void lose_all(struct tracer *tracer, const struct plan *plan)
{
	for (uint32_t index = 0; index < arrlenu(plan->file->program->graphs); index++)
		if (!plan_promotes(plan, index))
			counting_lose_function(tracer->backend,
					       plan->request.first_function_id + index);
}

/* A process that has died meanwhile loses nothing. */
static bool is_alive(const struct space *space, const struct mapping *mapping)
{
	uint8_t byte;
	return space_read(space, mapping->start, &byte, 1);
}

void breakpoints_place(struct tracer *tracer, struct process *process)
{
	struct ptrace_process *own = ptrace_process_of(process);
	struct space *space = process->space;
	own->has_new_probes = false;
	if (!slot_of(process))
		return;
	FOR_EACH(mapping, space->mappings) {
		if (!table_of(tracer, mapping))
			continue;
		own->has_breakpoints = true;
		if (!mapping->has_breakpoints && !write_all(tracer, space, mapping, true) &&
		    is_alive(space, mapping)) {
			lose_all(tracer, mapping->plan);
			tracer_warn(tracer, "cannot write breakpoints into %s",
				    mapping->plan->file->image->path);
		}
		mapping->has_breakpoints = true;
	}
	uint8_t original;
	if (!space->probed_linker || !read_linker_code(space, &original, 1))
		return;
	own->has_breakpoints = true;
	space_write_or_warn(space, space->linker_probe, &(uint8_t){ BREAKPOINT }, 1,
			    "the dynamic linker's breakpoint");
}

void breakpoints_remove(struct tracer *tracer, struct process *process)
{
	struct space *space = process->space;
	uint8_t original;
	FOR_EACH(mapping, space->mappings) {
		if (table_of(tracer, mapping))
			lose_all(tracer, mapping->plan);
		if (mapping->has_breakpoints && !write_all(tracer, space, mapping, false) &&
		    is_alive(space, mapping))
			tracer_warn(tracer, "cannot take the breakpoints out of %s",
				    mapping->plan->file->image->path);
		mapping->has_breakpoints = false;
	}
	if (space->probed_linker && read_linker_code(space, &original, 1))
		space_write_or_warn(space, space->linker_probe, &original, 1,
				    "the dynamic linker's code");
}
