#include "report/model/call_tree.h"

#include "report/model/addresses.h"
#include "report/model/cycles.h"
#include "report/model/lines.h"

static uint32_t add_node(struct call_tree *tree, struct node_key key)
{
	if (hmgeti(tree->nodes, key) < 0)
		hmputs(tree->nodes, (struct call_node){ .key = key });
	return hmgeti(tree->nodes, key);
}

uint32_t call_tree_node_at(struct call_tree *tree, uint32_t context, uint32_t scope)
{
	const struct context *owner = &tree->profile->contexts[context];
	const struct proc *proc = &tree->profile->procs[owner->proc];
	AUTO(arrfree) const struct scope **nest = NULL;
	for (; scope != NO_INDEX; scope = proc->scopes[scope].call.scope)
		arrput(nest, &proc->scopes[scope]);
	uint32_t node = tree->of_contexts[context];
	while (arrlenu(nest)) {
		const struct scope *inlined = arrpop(nest);
		if (scope_is_split_part(proc, inlined))
			continue;
		node = add_node(tree,
				(struct node_key){ inlined->name, node, owner->label, inlined->file,
						   inlined->line, inlined->call.file,
						   inlined->call.line, .is_inlined = true });
	}
	return node;
}

static uint32_t add_context(struct call_tree *tree, const struct context *context)
{
	const struct profile *profile = tree->profile;
	const struct proc *proc = &profile->procs[context->proc];
	struct place call = NO_PLACE;
	uint32_t parent = NO_INDEX;
	if (context->parent != NO_INDEX) {
		const struct context *caller = &profile->contexts[context->parent];
		call = profile->procs[caller->proc].sites[context->site].place;
		parent = call_tree_node_at(tree, context->parent, call.scope);
	}
	return add_node(tree,
			(struct node_key){ proc->name, parent, context->label, proc->file,
					   proc->line, call.file, call.line,
					   .variant = proc->mercury.module ? context->proc : 0 });
}

static void add_costs(struct call_tree *tree, const struct code_address *addresses, uint32_t index)
{
	const struct context *context = &tree->profile->contexts[index];
	FOR_EACH(cost, context->costs) {
		struct place place = sampled_place(tree->profile, addresses, context, cost->vaddr);
		uint32_t node = call_tree_node_at(tree, index, place.scope);
		arrput(tree->nodes[node].costs,
		       ((struct node_cost){ cost->event, place.file, place.line, cost->value }));
	}
}

struct call_tree *call_tree_new(const struct profile *profile)
{
	struct call_tree *tree = xcalloc(1, sizeof(*tree));
	tree->profile = profile;
	AUTO(arrfree) struct code_address *addresses = addresses_new(profile);
	AUTO(free) uint32_t *cycles = cycles_find(profile);
	for (size_t i = 0; i < arrlenu(profile->contexts); i++) {
		uint32_t index = add_context(tree, &profile->contexts[i]);
		struct call_node *node = &tree->nodes[index];
		node->calls = count_add(node->calls, profile->contexts[i].calls);
		node->is_recursive |= cycles[i] != NO_INDEX;
		arrput(tree->of_contexts, index);
		add_costs(tree, addresses, i);
	}
	return tree;
}

void call_tree_free(struct call_tree *tree)
{
	if (!tree)
		return;
	for (size_t i = 0; i < hmlenu(tree->nodes); i++)
		arrfree(tree->nodes[i].costs);
	hmfree(tree->nodes);
	arrfree(tree->of_contexts);
	free(tree);
}

uint64_t node_cost(const struct call_node *node, uint32_t by)
{
	uint64_t sum = by == BY_CALLS ? node->calls : 0;
	FOR_EACH(cost, node->costs)
		if (cost->event == by)
			sum = count_add(sum, cost->value);
	return sum;
}
