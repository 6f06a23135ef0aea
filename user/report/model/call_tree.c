#include "report/model/call_tree.h"

#include "report/model/cycles.h"
#include "statements/counts.h"

static uint32_t add_call(struct call_tree *tree, struct source_call call)
{
	ptrdiff_t known = hmgeti(tree->calls, call);
	if (known >= 0)
		return known;
	hmputs(tree->calls, (struct source_call_entry){ call });
	return hmlenu(tree->calls) - 1;
}

static uint32_t add_node(struct call_tree *tree, uint32_t parent, uint32_t label,
			 struct source_call call)
{
	call.new_label =
		parent == NO_INDEX || tree->nodes[parent].label != label ? label : NO_INDEX;
	struct node_key key = { parent, add_call(tree, call) };
	ptrdiff_t known = hmgeti(tree->nodes, key);
	if (known >= 0)
		return known;
	hmputs(tree->nodes, ((struct call_node){ key, .label = label }));
	return hmlenu(tree->nodes) - 1;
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
		node = add_node(tree, node, owner->label,
				(struct source_call){ inlined->name, inlined->file, inlined->line,
						      inlined->call.file, inlined->call.line,
						      .is_inlined = true });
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
	return add_node(
		tree, parent, context->label,
		(struct source_call){ proc->name, proc->file, proc->line, call.file, call.line,
				      .variant = proc->mercury.module ? context->proc : 0 });
}

struct call_tree *call_tree_new(const struct profile *profile)
{
	struct call_tree *tree = xcalloc(1, sizeof(*tree));
	tree->profile = profile;
	AUTO(free) uint32_t *cycles = cycles_find(profile);
	for (size_t i = 0; i < arrlenu(profile->contexts); i++) {
		uint32_t index = add_context(tree, &profile->contexts[i]);
		struct call_node *node = &tree->nodes[index];
		node->calls = count_add(node->calls, profile->contexts[i].calls);
		node->is_recursive |= cycles[i] != NO_INDEX;
		arrput(tree->of_contexts, index);
	}
	tree->charges = charges_new(profile);
	FOR_EACH(charge, tree->charges)
		arrput(tree->of_charges,
		       call_tree_node_at(tree, charge->context, charge->place.scope));
	return tree;
}

void call_tree_free(struct call_tree *tree)
{
	if (!tree)
		return;
	hmfree(tree->calls);
	hmfree(tree->nodes);
	arrfree(tree->of_contexts);
	arrfree(tree->charges);
	arrfree(tree->of_charges);
	free(tree);
}

struct cost_sum *call_tree_costs(const struct call_tree *tree, uint32_t by)
{
	size_t count = hmlenu(tree->nodes);
	struct cost_sum *sums = xcalloc(count, sizeof(*sums));
	for (size_t i = 0; by == BY_CALLS && i < count; i++)
		cost_sum_add(&sums[i], tree->nodes[i].calls, false);
	FOR_EACH(charge, tree->charges)
		if (charge->cost.event == by)
			cost_sum_add(&sums[tree->of_charges[charge - tree->charges]],
				     charge->cost.value, charge->cost.is_untraced);
	for (size_t i = count - 1; i > 0; i--) {
		struct cost_sum *caller = &sums[tree->nodes[i].key.parent];
		caller->total = count_add(caller->total, sums[i].total);
	}
	return sums;
}
