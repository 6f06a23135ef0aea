/*
 * Each context sends its counts along the routes from items to slots, so the page adds up the very
 * numbers that the tally did.
 */
#include "report/html/slots.h"

#include <sys/param.h>

struct copy_shares {
	uint32_t node; /* Or NO_INDEX. */
	struct share *shares;
};

struct router {
	const struct view *view;
	struct call_tree *tree;
	struct slots *slots;
	uint32_t *entries; /* For each procedure, its function's slot. */
	struct item_count *counted;
	struct copy_shares *copies; /* Of the context in progress; there may be more. */
	uint32_t *touched;	    /* Those that have a node. */
};

static void add_doubt(struct slot *slot, const struct item *item)
{
	slot->doubt = MAX(slot->doubt, item->doubt);
	slot->is_always_doubtful |= item->doubt && !item->has_doubt_shares;
}

static void note_items(struct router *router, const struct proc_counts *counts,
		       const uint32_t *routes)
{
	uint32_t entry = NO_INDEX;
	FOR_EACH(item, counts->items) {
		uint32_t slot = routes[item - counts->items];
		if (slot != NO_INDEX)
			add_doubt(&router->slots->all[slot], item);
		if (item->kind == ITEM_ENTRY && !item->is_deduced && item->place.scope == NO_INDEX)
			entry = slot;
	}
	arrput(router->entries, entry);
}

/* No item stands for a function that left no trace, nor for every instantiation of a template. */
static void doubt_the_rest(struct slots *slots, const struct tally *tally)
{
	const struct slot vanished = { 0, DOUBT_NO_TRACE, true };
	FOR_EACH(file, tally->files) {
		const struct file_slots *numbers = &slots->routes.files[file - tally->files];
		for (size_t i = 0; i < arrlenu(file->lines); i++)
			if (file->lines[i].unmeasured && !slots->all[numbers->lines[i]].doubt)
				slots->all[numbers->lines[i]] = vanished;
		for (size_t i = 0, slot = numbers->first_function; i < arrlenu(file->functions);
		     i++, slot++)
			if (file->functions[i].unmeasured && !slots->all[slot].doubt)
				slots->all[slot] = vanished;
	}
}

static void cover_new_nodes(struct router *router)
{
	while (arrlenu(router->slots->nodes) < hmlenu(router->tree->nodes))
		arrput(router->slots->nodes, (struct node_shares){ .function = NO_INDEX });
}

static struct copy_shares *copy_at(struct router *router, uint32_t context, uint32_t scope)
{
	struct copy_shares *copy = &router->copies[scope + 1];
	if (copy->node == NO_INDEX) {
		copy->node = call_tree_node_at(router->tree, context, scope);
		arrput(router->touched, scope + 1);
		cover_new_nodes(router);
	}
	return copy;
}

static void end_context(struct router *router)
{
	FOR_EACH(index, router->touched) {
		struct copy_shares *copy = &router->copies[*index];
		struct node_shares *node = &router->slots->nodes[copy->node];
		node->list = share_lists_add(&router->slots->lists, node->list, &copy->shares);
		copy->node = NO_INDEX;
	}
	arrclear(router->touched);
}

static void send_untold(struct router *router, uint32_t context, const struct item *item)
{
	uint32_t first = routes_untold_arms(&router->slots->routes, router->view->tally, item);
	for (uint32_t i = 0; first != NO_INDEX && i < 2; i++) {
		struct copy_shares *copy = copy_at(router, context, item->place.scope);
		struct slot *slot = &router->slots->all[first + i];
		slot->doubt = MAX(slot->doubt, DOUBT_NO_JUMP);
		arrput(copy->shares, ((struct share){ first + i, 0 }));
	}
}

static void send(struct router *router, uint32_t context, const struct proc *proc,
		 struct item_count count)
{
	uint32_t index = proc - router->view->profile->procs,
		 slot = router->slots->routes.procs[index][count.item];
	const struct item *item = &router->view->tally->procs[index].items[count.item];
	uint32_t scope = item->place.scope;
	bool enters = item->kind == ITEM_ENTRY && scope != NO_INDEX &&
		      (!item->is_deduced || item->name == proc->scopes[scope].name);
	if (slot == NO_INDEX && !enters)
		return send_untold(router, context, item);
	struct copy_shares *copy = copy_at(router, context, scope);
	struct node_shares *node = &router->slots->nodes[copy->node];
	if (slot != NO_INDEX)
		arrput(copy->shares, ((struct share){ slot, count.count }));
	if (enters) {
		node->function = slot;
		node->entries = count_add(node->entries, count.count);
	}
}

static void send_context(struct router *router, uint32_t index)
{
	const struct context *context = &router->view->profile->contexts[index];
	const struct proc *proc = &router->view->profile->procs[context->proc];
	while (arrlenu(router->copies) <= arrlenu(proc->scopes))
		arrput(router->copies, (struct copy_shares){ .node = NO_INDEX });
	uint32_t body = copy_at(router, index, NO_INDEX)->node;
	router->slots->nodes[body].function = router->entries[context->proc];
	const struct proc_counts *counts = &router->view->tally->procs[context->proc];
	proc_counts_in(counts, context, &router->counted);
	proc_doubts_in(counts, context, &router->counted);
	FOR_EACH(count, router->counted)
		send(router, index, proc, *count);
	end_context(router);
}

static void router_release(struct router *router)
{
	arrfree(router->entries);
	arrfree(router->counted);
	FOR_EACH(copy, router->copies)
		arrfree(copy->shares);
	arrfree(router->copies);
	arrfree(router->touched);
}

struct slots *slots_new(const struct view *view, struct call_tree *tree)
{
	struct router router = { view, tree, .slots = xcalloc(1, sizeof(struct slots)) };
	router.slots->lists = share_lists_new();
	router.slots->routes = routes_find(view);
	FOR_EACH(total, router.slots->routes.totals)
		arrput(router.slots->all, ((struct slot){ .total = *total }));
	for (size_t i = 0; i < arrlenu(view->profile->procs); i++)
		note_items(&router, &view->tally->procs[i], router.slots->routes.procs[i]);
	doubt_the_rest(router.slots, view->tally);
	for (size_t i = 0; i < arrlenu(view->profile->contexts); i++)
		send_context(&router, i);
	cover_new_nodes(&router);
	router_release(&router);
	return router.slots;
}

void slots_free(struct slots *slots)
{
	if (!slots)
		return;
	routes_release(&slots->routes);
	share_lists_release(&slots->lists);
	arrfree(slots->all);
	arrfree(slots->nodes);
	free(slots);
}
