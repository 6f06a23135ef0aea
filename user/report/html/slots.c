/*
 * Each procedure is first routed: its lines, points and copies learn their slots, from the placer
 * that also built the tally. Each context then sends its counts along those routes.
 */
#include "report/html/slots.h"

#include "base/demangle.h"
#include "report/model/contests.h"
#include "report/model/placer.h"

struct route {
	uint32_t slot; /* Or NO_INDEX. */
	uint32_t scope;
};

struct proc_routes {
	struct route *lines; /* In the order of proc_lines, which is the same in every context. */
	struct route *points;
	uint32_t *functions; /* For each copy. */
	uint32_t first_contest;
	uint32_t heading; /* The line that shows the calls, if the procedure has no lines. */
};

struct path_entry {
	char *key;
	uint32_t value;
};

struct function_entry {
	struct function_key {
		const char *symbol;
		uint64_t file;
	} key;
	uint32_t value;
};

struct router {
	const struct view *view;
	struct call_tree *tree;
	struct slots *slots;
	struct placer placer;
	struct function_entry *functions;
	struct contest **contests; /* For each procedure. */
	struct proc_routes *procs;
	struct proc_lines counted; /* For the context in progress. */
};

static uint32_t add_slot(struct slots *slots, uint64_t total, bool unmeasured)
{
	arrput(slots->all, ((struct slot){ total, unmeasured }));
	return arrlenu(slots->all) - 1;
}

static void number_file(struct slots *slots, const struct tally_file *file)
{
	struct file_slots numbered = { 0 };
	FOR_EACH(line, file->lines) {
		arrput(numbered.lines, add_slot(slots, line->count, line->unmeasured));
		FOR_EACH(branch, line->branches)
			add_slot(slots, branch->count, branch->unmeasured);
	}
	numbered.first_function = arrlenu(slots->all);
	FOR_EACH(function, file->functions)
		add_slot(slots, function->calls, function->unmeasured);
	numbered.first_marker = arrlenu(slots->all);
	FOR_EACH(marker, file->markers)
		add_slot(slots, marker->count, marker->unmeasured);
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
		arrput(router->placer.files, shget(files, path));
	}
	FOR_EACH(object, view->profile->objects) {
		AUTO(free) char *path = source_path_of(object->path, root, view->options).path;
		arrput(router->placer.objects, shget(files, path));
	}
	shfree(files);
}

/* The slot of a line for `part` 0, and of its branches from 1 on. */
static uint32_t line_slot(const struct router *router, uint32_t file, uint32_t number, size_t part)
{
	if (file == NO_INDEX)
		return NO_INDEX;
	const struct tally_file *tallied = &router->view->tally->files[file];
	const struct tally_line *line = tally_line_at(tallied, number);
	if (!line || part > arrlenu(line->branches))
		return NO_INDEX;
	return router->slots->files[file].lines[line - tallied->lines] + part;
}

static uint32_t find_function(const struct router *router, uint32_t file, const char *symbol,
			      const struct mercury_label *mercury)
{
	AUTO(free) char *stem = xasprintf("%.*s", symbol_stem_length(symbol), symbol);
	const struct tally_function *functions = router->view->tally->files[file].functions;
	FOR_EACH(function, functions)
		if (mercury ? function->mercury == mercury : !symbol_compare(function->name, stem))
			return router->slots->files[file].first_function + (function - functions);
	return NO_INDEX;
}

static uint32_t function_slot(struct router *router, uint32_t file, const char *symbol,
			      const struct mercury_label *mercury)
{
	if (file == NO_INDEX || !symbol)
		return NO_INDEX;
	struct function_key key = { symbol, file };
	if (mercury || hmgeti(router->functions, key) < 0)
		hmput(router->functions, key, find_function(router, file, symbol, mercury));
	return hmget(router->functions, key);
}

static uint32_t point_slot(const struct router *router, const struct point *point,
			   struct position at)
{
	if (at.file == NO_INDEX)
		return NO_INDEX;
	if (point->kind == POINT_ARM)
		return line_slot(router, at.file, at.line, 1 + at.order);
	const struct tally_marker *markers = router->view->tally->files[at.file].markers;
	FOR_EACH(marker, markers)
		if (marker->line == at.line && !text_compare(marker->name, point->name))
			return router->slots->files[at.file].first_marker + (marker - markers);
	return NO_INDEX;
}

static void doubt(struct router *router, uint32_t slot, bool unmeasured)
{
	if (slot != NO_INDEX)
		router->slots->all[slot].is_doubtful |= unmeasured;
}

static void route_points(struct router *router, const struct proc *proc, struct proc_routes *routes)
{
	FOR_EACH(point, proc->points) {
		struct position at = router->placer.points[point - proc->points];
		struct route route = { point_slot(router, point, at), at.scope };
		doubt(router, route.slot, point->unmeasured);
		arrput(routes->points, route);
	}
}

static void route_copy(struct router *router, const struct proc *proc, uint32_t scope,
		       struct proc_routes *routes)
{
	const struct copy *copy = &router->placer.counted.copies[copy_index(scope)];
	uint32_t function =
		scope == NO_INDEX
			? function_slot(router, placer_home(&router->placer, proc), proc->name,
					proc->mercury.module ? &proc->mercury : NULL)
			: function_slot(router,
					placer_file(&router->placer, proc->scopes[scope].file),
					proc->scopes[scope].name, NULL);
	doubt(router, function, scope == NO_INDEX ? proc->unmeasured : copy->unmeasured);
	arrput(routes->functions, function);
	for (uint32_t i = copy->first_line; i < copy->first_line + copy->line_count; i++) {
		const struct copy_line *line = &router->placer.counted.lines[i];
		uint32_t slot =
			line_slot(router, placer_file(&router->placer, line->file), line->line, 0);
		doubt(router, slot, line->unmeasured);
		routes->lines[i] = (struct route){ slot, scope };
	}
}

static void route_contests(struct router *router, const struct proc *proc,
			   struct proc_routes *routes)
{
	struct slots *slots = router->slots;
	routes->first_contest = arrlenu(slots->contests);
	FOR_EACH(contest, router->contests[proc - router->view->profile->procs]) {
		struct contest_slots numbered = { routes->lines[contest->line].slot,
						  add_slot(slots, 0, false),
						  arrlenu(contest->rows) };
		FOR_EACH(row, contest->rows)
			add_slot(slots, 0, false);
		arrput(slots->contests, numbered);
	}
}

static struct proc_routes route_proc(struct router *router, const struct proc *proc)
{
	struct proc_routes routes = { .heading = NO_INDEX };
	placer_place(&router->placer, proc);
	if (arrlenu(router->placer.counted.lines))
		arrsetlen(routes.lines, arrlenu(router->placer.counted.lines));
	else
		routes.heading =
			line_slot(router, placer_home(&router->placer, proc), proc->line, 0);
	route_copy(router, proc, NO_INDEX, &routes);
	for (size_t scope = 0; scope < arrlenu(proc->scopes); scope++)
		route_copy(router, proc, scope, &routes);
	route_points(router, proc, &routes);
	route_contests(router, proc, &routes);
	return routes;
}

static void cover_new_nodes(struct router *router)
{
	while (arrlenu(router->slots->nodes) < hmlenu(router->tree->nodes))
		arrput(router->slots->nodes, (struct node_shares){ .function = NO_INDEX });
}

/* The result lasts until the next call. */
static struct node_shares *shares_at(struct router *router, uint32_t context, uint32_t scope)
{
	uint32_t node = call_tree_node_at(router->tree, context, scope);
	cover_new_nodes(router);
	return &router->slots->nodes[node];
}

static void send(struct router *router, uint32_t context, struct route route, uint64_t count)
{
	if (route.slot == NO_INDEX || !count)
		return;
	struct node_shares *node = shares_at(router, context, route.scope);
	arrput(node->shares, ((struct share){ route.slot, count }));
}

static void send_inlined_calls(struct router *router, uint32_t context, const struct proc *proc,
			       const struct proc_routes *routes)
{
	for (size_t scope = 0; scope < arrlenu(proc->scopes); scope++) {
		uint64_t entries = router->counted.copies[copy_index(scope)].entries;
		if (!entries || call_tree_node_at(router->tree, context, scope) ==
					call_tree_node_at(router->tree, context,
							  proc->scopes[scope].call.scope))
			continue;
		struct node_shares *node = shares_at(router, context, scope);
		node->function = routes->functions[copy_index(scope)];
		node->entries = count_add(node->entries, entries);
		send(router, context, (struct route){ node->function, scope }, entries);
	}
}

static void send_contests(struct router *router, uint32_t index, const struct proc *proc,
			  const struct proc_routes *routes)
{
	const struct context *context = &router->view->profile->contexts[index];
	uint32_t next = routes->first_contest;
	FOR_EACH(contest, router->contests[context->proc]) {
		struct contest_slots numbered = router->slots->contests[next++];
		struct route route = { numbered.copy, routes->lines[contest->line].scope };
		if (numbered.line == NO_INDEX)
			continue;
		send(router, index, route, router->counted.lines[contest->line].count);
		FOR_EACH(row, contest->rows) {
			route.slot++;
			send(router, index, route, row_count_in(proc, context, &proc->rows[*row]));
		}
	}
}

static void send_context(struct router *router, uint32_t index)
{
	const struct context *context = &router->view->profile->contexts[index];
	const struct proc *proc = &router->view->profile->procs[context->proc];
	const struct proc_routes *routes = &router->procs[context->proc];
	shares_at(router, index, NO_INDEX)->function = routes->functions[0];
	send(router, index, (struct route){ routes->heading, NO_INDEX }, context->calls);
	/* A function that was running when covtrace attached has run, with no call. */
	if (!proc_is_split_part(proc))
		send(router, index, (struct route){ routes->functions[0], NO_INDEX },
		     proc->calls ? context->calls : arrlenu(context->counts) > 0);
	if (!arrlenu(context->counts) && !arrlenu(context->cuts))
		return;
	proc_lines_count(&router->counted, proc, context);
	FOR_EACH(route, routes->lines)
		send(router, index, *route, router->counted.lines[route - routes->lines].count);
	FOR_EACH(count, context->counts)
		send(router, index, routes->points[count->point], count->value);
	send_contests(router, index, proc, routes);
	send_inlined_calls(router, index, proc, routes);
}

static void router_release(struct router *router)
{
	FOR_EACH(routes, router->procs) {
		arrfree(routes->lines);
		arrfree(routes->points);
		arrfree(routes->functions);
	}
	arrfree(router->procs);
	placer_release(&router->placer);
	hmfree(router->functions);
	proc_lines_release(&router->counted);
}

struct slots *slots_new(const struct view *view, struct call_tree *tree)
{
	AUTO(contests_free) struct contest **contests = contests_new(view->profile);
	struct router router = { view, tree, .contests = contests,
				 .slots = xcalloc(1, sizeof(struct slots)),
				 .placer.keep_exceptional = view->options->keep_exceptional };
	FOR_EACH(file, view->tally->files)
		number_file(router.slots, file);
	match_files(&router);
	FOR_EACH(proc, view->profile->procs)
		arrput(router.procs, route_proc(&router, proc));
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
	FOR_EACH(node, slots->nodes)
		arrfree(node->shares);
	arrfree(slots->all);
	arrfree(slots->files);
	arrfree(slots->tally_files);
	arrfree(slots->nodes);
	arrfree(slots->contests);
	free(slots);
}
