/*
 * Each item of each procedure first learns its slot. Each context then sends its counts along those
 * routes, so the page adds up the very numbers that the tally did.
 */
#include "report/html/slots.h"

#include "base/demangle.h"
#include "base/text.h"

#include <string.h>
#include <sys/param.h>

struct path_entry {
	char *key;
	uint32_t value;
};

struct function_entry {
	struct function_key {
		const char *symbol;
		uint32_t file;
		uint32_t line;
	} key;
	uint32_t value;
};

struct copy_shares {
	uint32_t node; /* Or NO_INDEX. */
	struct share *shares;
};

struct router {
	const struct view *view;
	struct call_tree *tree;
	struct slots *slots;
	uint32_t *objects; /* For each of the profile's, the file that it stands in for. */
	struct function_entry *functions;
	uint32_t **routes; /* For each procedure and each of its items, a slot or NO_INDEX. */
	uint32_t *entries; /* For each procedure, its function's slot. */
	struct item_count *counted;
	struct copy_shares *copies; /* Of the context in progress; there may be more. */
	uint32_t *touched;	    /* Those that have a node. */
};

static uint32_t add_slot(struct slots *slots, uint64_t total)
{
	arrput(slots->all, ((struct slot){ .total = total }));
	return arrlenu(slots->all) - 1;
}

static void number_file(struct slots *slots, const struct tally_file *file)
{
	struct file_slots numbered = { 0 };
	FOR_EACH(line, file->lines) {
		arrput(numbered.lines, add_slot(slots, line->count));
		FOR_EACH(branch, line->branches)
			add_slot(slots, branch->count);
	}
	numbered.first_function = arrlenu(slots->all);
	FOR_EACH(function, file->functions)
		add_slot(slots, function->calls);
	numbered.first_marker = arrlenu(slots->all);
	FOR_EACH(marker, file->markers)
		add_slot(slots, marker->count);
	arrput(slots->files, numbered);
}

static void match_files(struct router *router)
{
	const struct view *view = router->view;
	struct path_entry *files = NULL;
	shdefault(files, NO_INDEX);
	FOR_EACH(file, view->tally->files)
		shput(files, file->source.path, file - view->tally->files);
	AUTO(free) char *root = source_root(view->options);
	FOR_EACH(file, view->profile->files) {
		AUTO(free) char *path = source_path_of(file->path, root, view->options).path;
		arrput(router->slots->tally_files, shget(files, path));
	}
	FOR_EACH(object, view->profile->objects) {
		AUTO(free) char *path = source_path_of(object->path, root, view->options).path;
		arrput(router->objects, shget(files, path));
	}
	shfree(files);
}

static uint32_t line_slot(const struct router *router, uint32_t file, const struct item *item)
{
	const struct tally_file *tallied = &router->view->tally->files[file];
	const struct tally_line *line = tally_line_at(tallied, item->place.line);
	if (!line || (item->is_deduced && !line->is_deduced))
		return NO_INDEX;
	uint32_t slot = router->slots->files[file].lines[line - tallied->lines];
	if (item->kind != ITEM_ARM)
		return slot;
	const struct tally_branch *branch = tally_line_branch(line, item->arm);
	return branch ? slot + 1 + (branch - line->branches) : NO_INDEX;
}

static bool is_named(const struct tally_function *function, const char *stem, uint32_t line)
{
	AUTO(free)
	char *own = xasprintf("%.*s", symbol_stem_length(function->name), function->name);
	return !symbol_compare(own, stem) && (function->line == line || !line);
}

static uint32_t find_function(const struct router *router, struct function_key key,
			      const struct mercury_label *mercury)
{
	AUTO(free) char *stem = xasprintf("%.*s", symbol_stem_length(key.symbol), key.symbol);
	const struct tally_function *functions = router->view->tally->files[key.file].functions;
	FOR_EACH(function, functions)
		if ((function->line == key.line || !key.line) &&
		    (mercury ? function->mercury == mercury : is_named(function, stem, key.line)))
			return router->slots->files[key.file].first_function +
			       (function - functions);
	return NO_INDEX;
}

static uint32_t function_slot(struct router *router, const struct proc *proc, uint32_t file,
			      const struct item *item)
{
	struct function_key key = { item->name, file, item->place.line };
	const struct mercury_label *mercury = proc->mercury.module ? &proc->mercury : NULL;
	if (mercury || hmgeti(router->functions, key) < 0)
		hmput(router->functions, key, find_function(router, key, mercury));
	return hmget(router->functions, key);
}

static uint32_t marker_slot(const struct router *router, uint32_t file, const struct item *item)
{
	const struct tally_marker *markers = router->view->tally->files[file].markers;
	FOR_EACH(marker, markers)
		if (marker->line == item->place.line && !text_compare(marker->name, item->name))
			return router->slots->files[file].first_marker + (marker - markers);
	return NO_INDEX;
}

static uint32_t slot_of(struct router *router, const struct proc *proc, const struct item *item)
{
	uint32_t file = item->place.file != NO_INDEX ? router->slots->tally_files[item->place.file]
			: proc->object != NO_INDEX   ? router->objects[proc->object]
						     : NO_INDEX;
	if (file == NO_INDEX)
		return NO_INDEX;
	if (item->kind == ITEM_ENTRY)
		return function_slot(router, proc, file, item);
	return (item->kind == ITEM_MARKER ? marker_slot : line_slot)(router, file, item);
}

static void add_doubt(struct slot *slot, const struct item *item)
{
	slot->doubt = MAX(slot->doubt, item->doubt);
	slot->is_always_doubtful |= item->doubt && !item->has_doubt_shares;
}

static void route_proc(struct router *router, const struct proc *proc,
		       const struct proc_counts *counts)
{
	uint32_t *routes = NULL, entry = NO_INDEX;
	FOR_EACH(item, counts->items) {
		uint32_t slot = slot_of(router, proc, item);
		if (slot != NO_INDEX)
			add_doubt(&router->slots->all[slot], item);
		if (item->kind == ITEM_ENTRY && !item->is_deduced && item->place.scope == NO_INDEX)
			entry = slot;
		arrput(routes, slot);
	}
	arrput(router->routes, routes);
	arrput(router->entries, entry);
}

/* No item stands for a function that left no trace, nor for every instantiation of a template. */
static void doubt_the_rest(struct slots *slots, const struct tally *tally)
{
	const struct slot vanished = { 0, DOUBT_NO_TRACE, true };
	FOR_EACH(file, tally->files) {
		const struct file_slots *numbers = &slots->files[file - tally->files];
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

static void send(struct router *router, uint32_t context, const struct proc *proc,
		 struct item_count count)
{
	uint32_t index = proc - router->view->profile->procs,
		 slot = router->routes[index][count.item];
	const struct item *item = &router->view->tally->procs[index].items[count.item];
	uint32_t scope = item->place.scope;
	bool enters = item->kind == ITEM_ENTRY && scope != NO_INDEX &&
		      (!item->is_deduced || item->name == proc->scopes[scope].name);
	if (slot == NO_INDEX && !enters)
		return;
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
	FOR_EACH(routes, router->routes)
		arrfree(*routes);
	arrfree(router->routes);
	arrfree(router->entries);
	arrfree(router->objects);
	hmfree(router->functions);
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
	FOR_EACH(file, view->tally->files)
		number_file(router.slots, file);
	match_files(&router);
	FOR_EACH(proc, view->profile->procs)
		route_proc(&router, proc, &view->tally->procs[proc - view->profile->procs]);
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
	FOR_EACH(file, slots->files)
		arrfree(file->lines);
	share_lists_release(&slots->lists);
	arrfree(slots->all);
	arrfree(slots->files);
	arrfree(slots->tally_files);
	arrfree(slots->nodes);
	free(slots);
}
