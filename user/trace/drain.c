#include "trace/drain.h"

#include "base/demangle.h"
#include "promote/refusals.h"
#include "trace/counts.h"
#include "trace/files.h"
#include "trace/readings.h"

/* A procedure of the maps. Those of a file's two plans share one of the profile. */
struct function_entry {
	struct plan *plan;
	uint32_t graph;
	uint32_t proc;
	struct point_origin *origins;
	bool is_prepared;
};

/* A context of the maps, in the profile. A transparent one's callees hang where it does. */
struct placed_context {
	uint32_t context; /* 0 if it has no place, unless it is a root. */
	uint32_t label;
};

struct drainer {
	struct tracer *tracer;
	struct profile *profile;
	struct readings readings;
	struct function_entry *functions; /* By number in the maps. */
	struct placed_context *contexts;
	bool *is_lost; /* For each procedure of the profile. */
	uint64_t *values;
	int64_t *arcs;
};

static void describe_files(struct drainer *drainer)
{
	struct tracer *tracer = drainer->tracer;
	drainer->functions = xcalloc(tracer->next_proc, sizeof(*drainer->functions));
	FOR_EACH(entry, tracer->files) {
		struct file *file = *entry;
		if (!file->has_run)
			continue;
		uint32_t first = description_add_to(file_description(file), tracer->options->points,
						    drainer->profile);
		for (enum engine engine = 0; engine < ENGINE_COUNT; engine++) {
			struct plan *plan = file->plans[engine];
			for (uint32_t i = 0;
			     plan && plan->is_published && i < arrlenu(file->program->graphs); i++)
				drainer->functions[plan->request.first_proc + i] =
					(struct function_entry){ .plan = plan,
								 .graph = i,
								 .proc = first + i };
		}
		for (uint32_t i = 0; file->is_incomplete && i < arrlenu(file->program->graphs); i++)
			drainer->profile->procs[first + i].unmeasured = true;
	}
	drainer->is_lost = xcalloc(arrlenu(drainer->profile->procs), sizeof(bool));
}

static const struct graph *graph_of(const struct function_entry *function)
{
	return &function->plan->file->program->graphs[function->graph];
}

/* NULL unless it is a procedure that can have run. */
static struct function_entry *function_numbered(const struct drainer *drainer, uint32_t proc)
{
	struct function_entry *function =
		proc < drainer->tracer->next_proc ? &drainer->functions[proc] : NULL;
	return function && function->plan && !graph_of(function)->unreadable ? function : NULL;
}

static struct counted_function prepare(struct drainer *drainer, struct function_entry *function)
{
	const struct graph *graph = graph_of(function);
	struct metering *metering = &function->plan->request.meterings[function->graph];
	if (!function->is_prepared)
		function->origins = graph_points(graph, drainer->tracer->options->points);
	if (!metering->is_known && drainer->tracer->counting != COUNT_ONCE)
		metering_prepare(metering, graph);
	function->is_prepared = true;
	arrsetlen(drainer->values, arrlenu(metering->meters) + 1);
	arrsetlen(drainer->arcs, arc_count(graph));
	return (struct counted_function){ graph, function->origins,
					  &drainer->profile->procs[function->proc] };
}

static uint32_t overflow_context(struct drainer *drainer, uint32_t proc, uint32_t label)
{
	return profile_child(drainer->profile, profile_overflow_context(drainer->profile, label), 0,
			     proc, label);
}

/* A program can write any word where its calls are kept. */
static bool can_call(const struct drainer *drainer, uint32_t caller, uint32_t site, uint32_t callee)
{
	const struct profile *profile = drainer->profile;
	const struct call_site *sites = profile->procs[profile->contexts[caller].proc].sites;
	return site < arrlenu(sites) &&
	       (sites[site].kind != CALL_DIRECT || sites[site].callee == callee);
}

static bool is_placed(const struct drainer *drainer, uint32_t id)
{
	const struct context_record *record =
		id < drainer->readings.owner_count ? drainer->readings.contexts[id] : NULL;
	return record && (record->proc == NO_PROC || drainer->contexts[id].context);
}

struct caller {
	uint32_t context;
	uint32_t site;
};

/* Calls out of transparent functions belong to the call that entered the first of them. */
static struct caller caller_of(const struct drainer *drainer, uint32_t id, uint32_t site)
{
	const struct context_record *record = drainer->readings.contexts[id];
	for (; record->is_transparent && record->parent && is_placed(drainer, record->parent);
	     record = drainer->readings.contexts[id]) {
		site = record->site;
		id = record->parent;
	}
	return (struct caller){ drainer->contexts[id].context, site };
}

static void place_context(struct drainer *drainer, uint32_t id)
{
	const struct context_record *record = drainer->readings.contexts[id];
	const struct function_entry *function = function_numbered(drainer, record->proc);
	struct placed_context *placed = &drainer->contexts[id];
	if (!function)
		return;
	bool has_parent =
		record->parent && record->parent < id && is_placed(drainer, record->parent);
	uint32_t kin = has_parent ? record->parent : record->root;
	placed->label = is_placed(drainer, kin) ? drainer->contexts[kin].label : NO_INDEX;
	struct caller caller = has_parent ? caller_of(drainer, record->parent, record->site)
					  : (struct caller){ 0 };
	if (has_parent && can_call(drainer, caller.context, caller.site, function->proc))
		placed->context = profile_child(drainer->profile, caller.context, caller.site,
						function->proc, placed->label);
	else
		placed->context = overflow_context(drainer, function->proc, placed->label);
}

static void place_contexts(struct drainer *drainer)
{
	const struct tracer *tracer = drainer->tracer;
	drainer->contexts = xcalloc(drainer->readings.owner_count, sizeof(*drainer->contexts));
	FOR_EACH(tree, tracer->trees)
		drainer->contexts[tree->root].label =
			tree->label == NO_INDEX
				? NO_INDEX
				: profile_add_label(drainer->profile, tracer->labels[tree->label]);
	for (uint32_t id = 1; id < drainer->readings.owner_count; id++)
		if (drainer->readings.contexts[id])
			place_context(drainer, id);
}

static bool is_overflow(const struct profile *profile, uint32_t context)
{
	uint32_t parent = profile->contexts[context].parent;
	return parent != NO_INDEX && parent != ROOT_CONTEXT &&
	       profile->procs[profile->contexts[parent].proc].object == NO_INDEX;
}

/* `caller` is 0 if it is not known. A call that fits nowhere else is made by the callee's parent.
 */
static void add_call(struct drainer *drainer, uint32_t caller_id, uint32_t site, uint32_t callee,
		     uint64_t count)
{
	struct profile *profile = drainer->profile;
	const struct context *target = &profile->contexts[callee];
	struct caller caller = { target->parent, target->site };
	if (caller_id && !is_overflow(profile, callee)) {
		struct caller real = caller_of(drainer, caller_id, site);
		/* Only an ancestor can be as old as the caller. */
		if (callee <= real.context &&
		    can_call(drainer, real.context, real.site, target->proc))
			caller = real;
	}
	if (count)
		arrput(profile->contexts[caller.context].callees,
		       ((struct call){ caller.site, callee, count }));
}

/* The count of a promoted function's linked call is that of its edge, which this takes. */
static uint64_t take_linked_calls(const struct drainer *drainer,
				  const struct function_entry *function, uint32_t site_index)
{
	const struct graph *graph = function ? graph_of(function) : NULL;
	if (!graph || !plan_promotes(function->plan, function->graph) ||
	    site_index >= arrlenu(graph->sites) ||
	    !site_is_linked(function->plan->promotion, &graph->sites[site_index]))
		return 0;
	int64_t *calls = &drainer->arcs[graph->sites[site_index].edge];
	uint64_t taken = *calls > 0 ? *calls : 0;
	*calls = 0;
	return taken;
}

/* `function` is NULL for a root, and for the unknown caller 0. */
static void drain_calls(struct drainer *drainer, uint32_t id, const struct function_entry *function)
{
	const struct readings *readings = &drainer->readings;
	FOR_EACH_CHAINED(item, readings->links, id)
	{
		const struct link_record *link = &readings->maps.links[item];
		uint32_t site = CALL_SITE(readings->maps.link_keys[item].call);
		uint32_t callee = drainer->contexts[link->context].context;
		uint64_t count = count_add(readings_of_link(readings, link),
					   take_linked_calls(drainer, function, site));
		if (callee)
			add_call(drainer, id, site, callee, count);
	}
	/* Calls that have no link were refused one, and went to an overflow context. */
	const struct totals *totals = drainer->tracer->kernel->totals;
	if (!function || (!totals->overflows && !totals->lost_frames))
		return;
	FOR_EACH(site, graph_of(function)->sites) {
		uint64_t count =
			take_linked_calls(drainer, function, site - graph_of(function)->sites);
		uint32_t callee = function->proc - function->graph + site->callee;
		if (count)
			add_call(drainer, 0, 0,
				 overflow_context(drainer, callee, drainer->contexts[id].label),
				 count);
	}
}

static void drain_context(struct drainer *drainer, uint32_t id)
{
	uint32_t number = drainer->readings.contexts[id]->proc;
	struct function_entry *function = function_numbered(drainer, number);
	if (function) {
		struct counted_function counted = prepare(drainer, function);
		const struct metering *metering =
			&function->plan->request.meterings[function->graph];
		AUTO(arrfree)
		struct flow_break *breaks = readings_breaks(&drainer->readings, id, number);
		if (!readings_of_owner(&drainer->readings, id, function->plan, function->graph,
				       drainer->values)) {
			drainer->is_lost[function->proc] = true;
			return;
		}
		if (!plan_promotes(function->plan, function->graph))
			drainer->tracer->trap_costs[number] +=
				probes_cost(counted.graph, metering, drainer->values);
		flow_solve(counted.graph, metering, drainer->values, breaks, drainer->arcs);
		drainer->is_lost[function->proc] |= !counts_from_flow(
			&counted, metering->is_known, drainer->arcs, breaks,
			&drainer->profile->contexts[drainer->contexts[id].context]);
	}
	drain_calls(drainer, id, function);
}

static void drain_marks(struct drainer *drainer, uint32_t number)
{
	struct function_entry *function = function_numbered(drainer, number);
	if (!function)
		return;
	struct counted_function counted = prepare(drainer, function);
	AUTO(arrfree)
	struct flow_break *breaks = readings_breaks(&drainer->readings, number, number);
	readings_of_owner(&drainer->readings, number, function->plan, function->graph,
			  drainer->values);
	struct reach reach = reach_solve(counted.graph,
					 function->plan->request.meterings[function->graph].meters,
					 drainer->values, breaks);
	counts_from_reach(&counted, &reach);
	reach_free(&reach);
}

static void drain_crashes(struct drainer *drainer)
{
	struct profile *profile = drainer->profile;
	FOR_EACH(record, drainer->tracer->crashes) {
		struct crash crash = { record->signal, ROOT_CONTEXT, 0, NO_PLACE };
		if (drainer->contexts && is_placed(drainer, record->context))
			crash.context = drainer->contexts[record->context].context;
		const struct proc *proc = &profile->procs[profile->contexts[crash.context].proc];
		if (record->site == NO_INDEX && crash.context != ROOT_CONTEXT) {
			const struct function_entry *function =
				&drainer->functions[drainer->readings.contexts[record->context]
							    ->proc];
			crash.vaddr = record->vaddr;
			crash.place = description_place_at(file_description(function->plan->file),
							   function->graph, record->vaddr, profile);
		} else if (record->site < arrlenu(proc->sites)) {
			crash.vaddr = proc->sites[record->site].vaddr;
			crash.place = proc->sites[record->site].place;
		}
		arrput(profile->crashes, crash);
	}
}

static void find_losses(struct drainer *drainer)
{
	FOR_EACH(number, drainer->readings.maps.lost_procs)
		if (function_numbered(drainer, *number))
			drainer->is_lost[drainer->functions[*number].proc] = true;
	for (uint32_t number = 0; number < drainer->tracer->next_proc; number++) {
		const struct function_entry *function = function_numbered(drainer, number);
		if (!function)
			continue;
		const struct probed_function *probed =
			&function->plan->probes.functions[function->graph];
		AUTO(free) char *name = NULL;
		if (probed->hides_own_calls)
			drainer->is_lost[function->proc] = true;
		if (drainer->is_lost[function->proc] ||
		    (probed->hides_calls && function->is_prepared))
			name = demangle(graph_of(function)->function->name);
		if (drainer->is_lost[function->proc])
			profile_warn(drainer->profile,
				     "%s was not measured: its counts are incomplete", name);
		else if (name)
			profile_warn(drainer->profile,
				     "%s makes a call that cannot be probed, so what it calls "
				     "may hang under one of its callers",
				     name);
	}
}

/* A point that is unmeasured in one context has no count in any. */
static void drop_unmeasured(struct drainer *drainer)
{
	struct profile *profile = drainer->profile;
	FOR_EACH(proc, profile->procs) {
		proc->unmeasured |= drainer->is_lost[proc - profile->procs];
		FOR_EACH(point, proc->points) {
			point->unmeasured |= proc->unmeasured;
			drainer->is_lost[proc - profile->procs] |= point->unmeasured;
			if (point->unmeasured)
				point->count = 0;
		}
	}
	FOR_EACH(context, profile->contexts) {
		const struct point *points = profile->procs[context->proc].points;
		if (!drainer->is_lost[context->proc])
			continue;
		FOR_EACH(count, context->counts)
			if (points[count->point].unmeasured)
				count->value = 0;
		FOR_EACH(cut, context->cuts)
			if (points[cut->point].unmeasured)
				cut->count = 0;
	}
}

static void add_warnings(const struct tracer *tracer, struct profile *profile)
{
	const struct totals *totals = tracer->kernel->totals;
	FOR_EACH(warning, tracer->warnings)
		profile_warn(profile, "%s", *warning);
	if (totals->overflows)
		profile_warn(profile,
			     "the memory cap was reached, so later contexts share one for each "
			     "function; sums are exact; raise --max-memory to keep them apart");
	if (totals->lost_frames)
		profile_warn(
			profile,
			"some frames began unseen, so they share one context for each function");
	if (totals->lost_hits)
		profile_warn(profile, "some threads ran unobserved, so counts are lower bounds");
}

static void drainer_free(struct drainer *drainer)
{
	for (uint32_t number = 0; drainer->functions && number < drainer->tracer->next_proc;
	     number++)
		arrfree(drainer->functions[number].origins);
	readings_free(&drainer->readings);
	free(drainer->functions);
	free(drainer->contexts);
	free(drainer->is_lost);
	arrfree(drainer->values);
	arrfree(drainer->arcs);
}

static struct error *fill_profile(struct drainer *drainer)
{
	TRY(readings_load(&drainer->readings, drainer->tracer));
	describe_files(drainer);
	arrsetlen(drainer->tracer->trap_costs, drainer->tracer->next_proc);
	FOR_EACH(cost, drainer->tracer->trap_costs)
		*cost = 0;
	if (drainer->tracer->counting == COUNT_ONCE) {
		for (uint32_t number = 1; number < drainer->tracer->next_proc; number++)
			drain_marks(drainer, number);
	} else {
		place_contexts(drainer);
		drain_calls(drainer, 0, NULL);
		for (uint32_t id = 1; id < drainer->readings.owner_count; id++)
			if (is_placed(drainer, id))
				drain_context(drainer, id);
	}
	drain_crashes(drainer);
	find_losses(drainer);
	drop_unmeasured(drainer);
	add_warnings(drainer->tracer, drainer->profile);
	return NULL;
}

struct error *drain(struct tracer *tracer, struct profile **out)
{
	AUTO(profile_free)
	struct profile *profile = profile_new(tracer->program_path, tracer->options->coverage);
	struct drainer drainer = { .tracer = tracer, .profile = profile };
	struct error *error = fill_profile(&drainer);
	drainer_free(&drainer);
	TRY(error);
	profile_finish(profile);
	*out = TAKE(profile);
	return NULL;
}
