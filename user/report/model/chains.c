#include "report/model/chains.h"

#include "report/model/addresses.h"
#include "report/model/cycles.h"
#include "report/model/lines.h"

static uint32_t add_link(struct chains *chains, struct link_key key)
{
	if (hmgeti(chains->links, key) < 0)
		hmputs(chains->links, (struct link){ .key = key });
	return hmgeti(chains->links, key);
}

uint32_t chains_link_at(struct chains *chains, uint32_t context, uint32_t scope)
{
	const struct context *owner = &chains->profile->contexts[context];
	const struct proc *proc = &chains->profile->procs[owner->proc];
	AUTO(arrfree) const struct scope **nest = NULL;
	for (; scope != NO_INDEX; scope = proc->scopes[scope].call.scope)
		arrput(nest, &proc->scopes[scope]);
	uint32_t link = chains->of_contexts[context];
	while (arrlenu(nest)) {
		const struct scope *inlined = arrpop(nest);
		if (scope_is_split_part(proc, inlined))
			continue;
		link = add_link(chains,
				(struct link_key){ inlined->name, link, owner->label, inlined->file,
						   inlined->line, inlined->call.file,
						   inlined->call.line, .is_inlined = true });
	}
	return link;
}

static uint32_t add_context(struct chains *chains, const struct context *context)
{
	const struct profile *profile = chains->profile;
	const struct proc *proc = &profile->procs[context->proc];
	struct place call = NO_PLACE;
	uint32_t parent = NO_INDEX;
	if (context->parent != NO_INDEX) {
		const struct context *caller = &profile->contexts[context->parent];
		call = profile->procs[caller->proc].sites[context->site].place;
		parent = chains_link_at(chains, context->parent, call.scope);
	}
	return add_link(chains,
			(struct link_key){ proc->name, parent, context->label, proc->file,
					   proc->line, call.file, call.line,
					   .variant = proc->mercury.module ? context->proc : 0 });
}

static void add_costs(struct chains *chains, const struct code_address *addresses, uint32_t index)
{
	const struct context *context = &chains->profile->contexts[index];
	FOR_EACH(cost, context->costs) {
		struct place place =
			sampled_place(chains->profile, addresses, context, cost->vaddr);
		uint32_t link = chains_link_at(chains, index, place.scope);
		arrput(chains->links[link].costs,
		       ((struct link_cost){ cost->event, place.file, place.line, cost->value }));
	}
}

struct chains *chains_new(const struct profile *profile)
{
	struct chains *chains = xcalloc(1, sizeof(*chains));
	chains->profile = profile;
	AUTO(arrfree) struct code_address *addresses = addresses_new(profile);
	AUTO(free) uint32_t *cycles = cycles_find(profile);
	for (size_t i = 0; i < arrlenu(profile->contexts); i++) {
		uint32_t index = add_context(chains, &profile->contexts[i]);
		struct link *link = &chains->links[index];
		link->calls = count_add(link->calls, profile->contexts[i].calls);
		link->is_recursive |= cycles[i] != NO_INDEX;
		arrput(chains->of_contexts, index);
		add_costs(chains, addresses, i);
	}
	return chains;
}

void chains_free(struct chains *chains)
{
	if (!chains)
		return;
	for (size_t i = 0; i < hmlenu(chains->links); i++)
		arrfree(chains->links[i].costs);
	hmfree(chains->links);
	arrfree(chains->of_contexts);
	free(chains);
}

uint64_t link_cost(const struct link *link, uint32_t by)
{
	uint64_t sum = by == BY_CALLS ? link->calls : 0;
	FOR_EACH(cost, link->costs)
		if (cost->event == by)
			sum = count_add(sum, cost->value);
	return sum;
}
