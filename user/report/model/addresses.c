#include "report/model/addresses.h"

#include "base/search.h"

static int compare_addresses(const void *left, const void *right)
{
	const struct code_address *a = left, *b = right;
	return COMPARE(a->object, b->object) ?: COMPARE(a->vaddr, b->vaddr) ?: COMPARE(a->order, b->order);
}

static void add_address(struct code_address **addresses, struct code_address proc, uint64_t vaddr,
			struct place place)
{
	proc.vaddr = vaddr;
	proc.place = place;
	proc.order = arrlenu(*addresses);
	arrput(*addresses, proc);
}

struct code_address *addresses_new(const struct profile *profile)
{
	struct code_address *addresses = NULL;
	FOR_EACH(proc, profile->procs) {
		struct code_address owner = { .object = proc->object,
					      .proc = proc - profile->procs };
		if (proc->object == NO_INDEX)
			continue;
		add_address(&addresses, owner, proc->vaddr,
			    (struct place){ proc->file, proc->line, NO_INDEX });
		FOR_EACH(row, proc->rows)
			add_address(&addresses, owner, row->vaddr, row->place);
		FOR_EACH(point, proc->points)
			add_address(&addresses, owner, point->vaddr, point->place);
		FOR_EACH(site, proc->sites)
			add_address(&addresses, owner, site->vaddr, site->place);
	}
	ARRAY_SORT(addresses, compare_addresses);
	return addresses;
}

const struct code_address *addresses_find(const struct code_address *addresses, uint32_t object,
					  uint64_t vaddr)
{
	struct code_address key = { .object = object, .vaddr = vaddr, .order = UINT32_MAX };
	size_t after = COUNT_UP_TO(addresses, &key, compare_addresses);
	return after && addresses[after - 1].object == object ? &addresses[after - 1] : NULL;
}

struct place sampled_place(const struct profile *profile, const struct code_address *addresses,
			   const struct context *context, uint64_t vaddr)
{
	const struct proc *proc = &profile->procs[context->proc];
	const struct code_address *code = addresses_find(addresses, proc->object, vaddr);
	if (!code || !vaddr)
		return (struct place){ proc->file, 0, NO_INDEX };
	/* A transparent function runs in its caller's context. */
	struct place place = code->place;
	if (profile->procs[code->proc].vaddr != proc->vaddr || place.scope >= arrlenu(proc->scopes))
		place.scope = NO_INDEX;
	return place;
}
