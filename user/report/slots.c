/*
 * Each procedure is first routed: its lines, points and copies learn their slots, by the rules with
 * which gather.c built the tally. Each context then sends its counts along those routes.
 */
#include "report/slots.h"

#include "base/demangle.h"
#include "report/lines.h"

#include <string.h>

struct route {
	uint32_t slot; /* Or NO_INDEX. */
	uint32_t scope;
};

struct proc_routes {
	struct route *lines; /* In the order of proc_lines, which is the same in every context. */
	struct route *points;
	uint32_t *functions; /* For each copy. */
	uint32_t heading;    /* The line that shows the calls, if the procedure has no lines. */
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
	struct chains *chains;
	struct slots *slots;
	uint32_t *object_files; /* The tally's file for an object that has no line table. */
	struct function_entry *functions;
	struct proc_routes *procs;
	struct proc_lines counted;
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
	}
	FOR_EACH(object, view->profile->objects) {
		AUTO(free) char *path = source_path_of(object->path, root, view->options).path;
		arrput(router->object_files, shget(files, path));
	}
	shfree(files);
}

static uint32_t tally_file(const struct router *router, uint32_t file)
{
	return file == NO_INDEX ? NO_INDEX : router->slots->tally_files[file];
}

static uint32_t home_of(const struct router *router, const struct proc *proc)
{
	bool has_no_source = proc->file == NO_INDEX && proc->object != NO_INDEX;
	return has_no_source ? router->object_files[proc->object] : tally_file(router, proc->file);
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

static uint32_t marker_slot(const struct router *router, const struct proc *proc,
			    const struct point *point)
{
	bool is_placed = point->place.line && point->place.file != NO_INDEX;
	uint32_t file = is_placed ? tally_file(router, point->place.file) : home_of(router, proc);
	if (file == NO_INDEX)
		return NO_INDEX;
	const struct tally_marker *markers = router->view->tally->files[file].markers;
	FOR_EACH(marker, markers)
		if (marker->line == (is_placed ? point->place.line : proc->line) &&
		    !text_compare(marker->name, point->name))
			return router->slots->files[file].first_marker + (marker - markers);
	return NO_INDEX;
}

/* `seen` has the arms so far of each line of the procedure, or of its heading. */
static struct route arm_route(const struct router *router, const struct proc *proc,
			      const struct point *arm, uint32_t *seen)
{
	struct route route = { NO_INDEX, arm->place.scope };
	bool is_hidden = arm->exceptional && !router->view->options->keep_exceptional;
	if (!arrlenu(router->counted.lines)) {
		if (!is_hidden)
			route.slot = line_slot(router, home_of(router, proc), proc->line, ++*seen);
		return route;
	}
	const struct copy_line *line =
		arm->place.line ? proc_lines_near(&router->counted, arm->place) : NULL;
	while (!line && route.scope != NO_INDEX) {
		line = proc_lines_near(&router->counted, proc->scopes[route.scope].call);
		route.scope = proc->scopes[route.scope].call.scope;
	}
	bool is_left_out = arm->place.line && tally_file(router, arm->place.file) == NO_INDEX;
	if (line && !is_left_out && (!is_hidden || line->exceptional))
		route.slot = line_slot(router, tally_file(router, line->file), line->line,
				       ++seen[line - router->counted.lines]);
	return route;
}

static void doubt(struct router *router, uint32_t slot, bool unmeasured)
{
	if (slot != NO_INDEX)
		router->slots->all[slot].is_doubtful |= unmeasured;
}

static void route_points(struct router *router, const struct proc *proc, struct proc_routes *routes)
{
	AUTO(free) uint32_t *seen = xcalloc(arrlenu(router->counted.lines) + 1, sizeof(*seen));
	FOR_EACH(point, proc->points) {
		struct route route = { NO_INDEX, point->place.scope };
		if (point->kind == POINT_ARM)
			route = arm_route(router, proc, point, seen);
		else if (point->kind == POINT_MARKER)
			route.slot = marker_slot(router, proc, point);
		doubt(router, route.slot, point->unmeasured);
		arrput(routes->points, route);
	}
}

static void route_copy(struct router *router, const struct proc *proc, uint32_t scope,
		       struct proc_routes *routes)
{
	const struct copy *copy = &router->counted.copies[copy_index(scope)];
	uint32_t function =
		scope == NO_INDEX
			? function_slot(router, home_of(router, proc), proc->name,
					proc->mercury.module ? &proc->mercury : NULL)
			: function_slot(router, tally_file(router, proc->scopes[scope].file),
					proc->scopes[scope].name, NULL);
	doubt(router, function, scope == NO_INDEX ? proc->unmeasured : copy->unmeasured);
	arrput(routes->functions, function);
	for (uint32_t i = copy->first_line; i < copy->first_line + copy->line_count; i++) {
		const struct copy_line *line = &router->counted.lines[i];
		uint32_t slot = line_slot(router, tally_file(router, line->file), line->line, 0);
		doubt(router, slot, line->unmeasured);
		routes->lines[i] = (struct route){ slot, scope };
	}
}

static struct proc_routes route_proc(struct router *router, const struct proc *proc)
{
	struct proc_routes routes = { .heading = NO_INDEX };
	proc_lines_count(&router->counted, proc, NULL);
	if (arrlenu(router->counted.lines))
		arrsetlen(routes.lines, arrlenu(router->counted.lines));
	else
		routes.heading = line_slot(router, home_of(router, proc), proc->line, 0);
	route_copy(router, proc, NO_INDEX, &routes);
	for (size_t scope = 0; scope < arrlenu(proc->scopes); scope++)
		route_copy(router, proc, scope, &routes);
	route_points(router, proc, &routes);
	return routes;
}

static void cover_new_links(struct router *router)
{
	while (arrlenu(router->slots->links) < hmlenu(router->chains->links))
		arrput(router->slots->links, (struct link_shares){ .function = NO_INDEX });
}

/* The result lasts until the next call. */
static struct link_shares *shares_at(struct router *router, uint32_t context, uint32_t scope)
{
	uint32_t link = chains_link_at(router->chains, context, scope);
	cover_new_links(router);
	return &router->slots->links[link];
}

static void send(struct router *router, uint32_t context, struct route route, uint64_t count)
{
	if (route.slot == NO_INDEX || !count)
		return;
	struct link_shares *link = shares_at(router, context, route.scope);
	arrput(link->shares, ((struct share){ route.slot, count }));
}

static void send_inlined_calls(struct router *router, uint32_t context, const struct proc *proc,
			       const struct proc_routes *routes)
{
	for (size_t scope = 0; scope < arrlenu(proc->scopes); scope++) {
		uint64_t entries = router->counted.copies[copy_index(scope)].entries;
		if (!entries ||
		    chains_link_at(router->chains, context, scope) ==
			    chains_link_at(router->chains, context, proc->scopes[scope].call.scope))
			continue;
		struct link_shares *link = shares_at(router, context, scope);
		link->function = routes->functions[copy_index(scope)];
		link->entries = count_add(link->entries, entries);
		send(router, context, (struct route){ link->function, scope }, entries);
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
	if (!strstr(proc->name, ".part."))
		send(router, index, (struct route){ routes->functions[0], NO_INDEX },
		     proc->calls ? context->calls : arrlenu(context->counts) > 0);
	if (!arrlenu(context->counts) && !arrlenu(context->cuts))
		return;
	proc_lines_count(&router->counted, proc, context);
	FOR_EACH(route, routes->lines)
		send(router, index, *route, router->counted.lines[route - routes->lines].count);
	FOR_EACH(count, context->counts)
		send(router, index, routes->points[count->point], count->value);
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
	arrfree(router->object_files);
	hmfree(router->functions);
	proc_lines_release(&router->counted);
}

struct slots *slots_new(const struct view *view, struct chains *chains)
{
	struct router router = { view, chains, .slots = xcalloc(1, sizeof(struct slots)) };
	FOR_EACH(file, view->tally->files)
		number_file(router.slots, file);
	match_files(&router);
	FOR_EACH(proc, view->profile->procs)
		arrput(router.procs, route_proc(&router, proc));
	for (size_t i = 0; i < arrlenu(view->profile->contexts); i++)
		send_context(&router, i);
	cover_new_links(&router);
	router_release(&router);
	return router.slots;
}

void slots_free(struct slots *slots)
{
	if (!slots)
		return;
	FOR_EACH(file, slots->files)
		arrfree(file->lines);
	FOR_EACH(link, slots->links)
		arrfree(link->shares);
	arrfree(slots->all);
	arrfree(slots->files);
	arrfree(slots->tally_files);
	arrfree(slots->links);
	free(slots);
}
