#include "sourcemap/describe.h"

#include "base/demangle.h"
#include "base/parallel.h"
#include "base/search.h"
#include "base/spares.h"
#include "profile/index.h"
#include "profile/packed.h"
#include "sourcemap/description.h"
#include "sourcemap/landmarks.h"
#include "sourcemap/places.h"

#include <string.h>

enum {
	BATCH = 16 /* Of functions. */
};

/* The state of making a description. */
struct describer {
	const struct program *program;
	enum point_set set;
	bool is_whole;
	struct description *description;
	struct profile *profile; /* The description's. */
	pthread_mutex_t lock;	 /* For all but the work on a function. */
	struct debug_info *debug_info;
	uint32_t *files; /* For each of the source's paths, the profile's index or NO_INDEX. */
	size_t next_function;
	size_t workers;
	bool is_complete;
};

static size_t first_marker_from(const struct graph *graph, uint64_t vaddr)
{
	return COUNT_BELOW(graph->markers, vaddr, vaddr);
}

struct point_origin *graph_points(const struct graph *graph, enum point_set set)
{
	struct point_origin *points = NULL;
	arrsetcap(points, set == POINTS_ALL ? arrlenu(graph->blocks) + arrlenu(graph->edges) : 0);
	for (uint32_t i = 0; set != POINTS_NONE && i < arrlenu(graph->blocks); i++) {
		const struct block *block = &graph->blocks[i];
		if (set == POINTS_ALL)
			arrput(points,
			       ((struct point_origin){ POINT_BLOCK, i, NO_INDEX, NO_INDEX }));
		size_t end = first_marker_from(graph, block->vaddr + block->size);
		for (uint32_t marker = first_marker_from(graph, block->vaddr); marker < end;
		     marker++)
			arrput(points,
			       ((struct point_origin){ POINT_MARKER, i, NO_INDEX, marker }));
		if (set != POINTS_ALL || !block_has_arms(graph, block))
			continue;
		for (uint32_t edge = block->first_edge;
		     edge < block->first_edge + block->edge_count; edge++)
			arrput(points, ((struct point_origin){ POINT_ARM, i, edge, NO_INDEX }));
	}
	return points;
}

static const struct function_source *source_of(const struct describer *describer,
					       const struct graph *graph)
{
	return &describer->debug_info
			->functions[graph->function - describer->program->image->functions];
}

static const char *add_string(struct describer *describer, const char *text)
{
	pthread_mutex_lock(&describer->lock);
	const char *kept = profile_string(describer->profile, text);
	pthread_mutex_unlock(&describer->lock);
	return kept;
}

static uint32_t add_file(struct describer *describer, uint32_t file)
{
	const struct source_path *path = &describer->debug_info->paths[file];
	struct source_file added = { path->path, describer->program->image->modified_at,
				     path->md5 };
	pthread_mutex_lock(&describer->lock);
	uint32_t index = profile_add_file(describer->profile, added);
	pthread_mutex_unlock(&describer->lock);
	__atomic_store_n(&describer->files[file], index, __ATOMIC_RELAXED);
	return index;
}

static inline uint32_t convert_file(struct describer *describer, uint32_t file)
{
	if (file == NO_INDEX)
		return NO_INDEX;
	uint32_t index = __atomic_load_n(&describer->files[file], __ATOMIC_RELAXED);
	return index == NO_INDEX ? add_file(describer, file) : index;
}

static inline struct place convert(struct describer *describer, struct place place)
{
	place.file = convert_file(describer, place.file);
	place.line = place.file == NO_INDEX ? 0 : place.line;
	return place;
}

/* An instruction that the compiler made up has no line; it takes that of a neighbour. */
static inline struct place place_near(const struct places *places, const struct block *block,
				      uint32_t insn)
{
	for (uint32_t i = insn + 1; i-- > block->first_insn;)
		if (places->insns[i].line)
			return places->insns[i];
	for (uint32_t i = insn + 1; i < block->first_insn + block->insn_count; i++)
		if (places->insns[i].line)
			return places->insns[i];
	return places->insns[insn];
}

static uint64_t arm_target(const struct graph *graph, const struct block *block, uint32_t index)
{
	const struct edge *edge = &graph->edges[index];
	if (edge->to != OUTSIDE)
		return graph->blocks[edge->to].vaddr;
	return index == block->first_edge ? block->vaddr + block->size
					  : block_last_insn(graph, block)->target;
}

static struct point make_point(struct describer *describer, const struct graph *graph,
			       const struct places *places, struct point_origin origin)
{
	const struct block *block = &graph->blocks[origin.block];
	struct point point = { .kind = origin.kind, .exceptional = block->exceptional };
	uint32_t insn = block->first_insn;
	if (origin.kind == POINT_MARKER) {
		insn = graph_insn_at(graph, graph->markers[origin.marker].vaddr);
		point.name = add_string(describer, graph->markers[origin.marker].name);
	} else if (origin.kind == POINT_ARM) {
		insn += block->insn_count - 1;
		point.target = arm_target(graph, block, origin.edge);
		point.is_switch = graph->edges[origin.edge].kind == EDGE_CASE;
	}
	point.vaddr = graph->insns[insn].vaddr;
	point.place = convert(describer, place_near(places, block, insn));
	return point;
}

static void add_points(struct describer *describer, const struct graph *graph,
		       const struct places *places, struct proc *proc)
{
	AUTO(arrfree) struct point_origin *origins = graph_points(graph, describer->set);
	size_t next = 0;
	arrsetcap(proc->points, arrlenu(origins));
	arrsetcap(proc->rows, origins ? arrlenu(places->rows) : 0);
	FOR_EACH(origin, origins) {
		for (; origin->kind == POINT_BLOCK && next < arrlenu(places->rows) &&
		       places->rows[next].point == origin->block;
		     next++) {
			struct row row = { places->rows[next].vaddr, arrlenu(proc->points),
					   convert(describer, places->rows[next].place) };
			arrput(proc->rows, row);
		}
		arrput(proc->points, make_point(describer, graph, places, *origin));
	}
}

static void add_aliases(struct describer *describer, const struct function *function,
			struct proc *proc)
{
	const struct image *image = describer->program->image;
	for (size_t i = image_first_symbol(image, function->entry);
	     i < arrlenu(image->symbols) && image->symbols[i].vaddr == function->entry; i++)
		if (image->symbols[i].size &&
		    symbol_compare(image->symbols[i].name, function->name))
			arrput(proc->evidence.aliases,
			       add_string(describer, image->symbols[i].name));
}

/* It takes the evidence over. */
static void add_evidence(struct describer *describer, struct evidence *found, struct proc *proc)
{
	proc->evidence = *found;
	*found = (struct evidence){ 0 };
	proc->evidence.is_whole_object = describer->is_whole;
	struct code_block *block = proc->evidence.blocks;
	FOR_EACH(point, proc->points)
		if (point->kind == POINT_BLOCK)
			block++->point = point - proc->points;
	FOR_EACH(landmark, proc->evidence.landmarks)
		landmark->place = convert(describer, landmark->place);
}

static void add_scopes(struct describer *describer, const struct graph *graph, struct proc *proc)
{
	arrsetcap(proc->scopes, arrlenu(source_of(describer, graph)->copies));
	FOR_EACH(copy, source_of(describer, graph)->copies) {
		struct scope scope = { .name = add_string(describer, copy->function.name),
				       .line = copy->function.line,
				       .call_column = copy->call_column,
				       .is_artificial = copy->function.is_artificial };
		scope.file = convert_file(describer, copy->function.file);
		scope.call = convert(describer, (struct place){ copy->call_file, copy->call_line,
								copy->parent });
		arrput(proc->scopes, scope);
	}
}

static enum call_kind call_kind_of(const struct program *program, const struct site *site)
{
	if (site->kind == SITE_DIRECT)
		return program->graphs[site->callee].is_transparent ? CALL_INDIRECT : CALL_DIRECT;
	return site->kind == SITE_INDIRECT ? CALL_INDIRECT : CALL_OUT;
}

static void add_sites(struct describer *describer, const struct graph *graph,
		      const struct places *places, struct proc *proc)
{
	arrsetcap(proc->sites, arrlenu(graph->sites));
	FOR_EACH(site, graph->sites) {
		const struct block *block = &graph->blocks[site->block];
		uint32_t insn = block_last_index(block);
		struct call_site added = {
			.kind = call_kind_of(describer->program, site),
			.vaddr = graph->insns[insn].vaddr,
			.place = convert(describer, place_near(places, block, insn)),
		};
		added.callee = added.kind == CALL_DIRECT ? site->callee : NO_INDEX;
		arrput(proc->sites, added);
	}
}

static void end_run(struct describer *describer, struct run_packer *packer, struct place_run run)
{
	run.place = convert(describer, run.place);
	if (run.size && run.place.line)
		run_packer_add(packer, run);
}

/* A crash may come at any instruction. */
static void add_place_runs(struct describer *describer, const struct graph *graph,
			   const struct places *places)
{
	struct run_packer packer = { 0 };
	struct place_run run = { .place = NO_PLACE };
	arrsetcap(packer.bytes, 4 * arrlenu(graph->insns));
	FOR_EACH(block, graph->blocks) {
		struct place place = place_near(places, block, block->first_insn);
		for (uint32_t i = block->first_insn; i <= block_last_index(block); i++) {
			if (places->insns[i].line)
				place = places->insns[i];
			if (graph->insns[i].vaddr != run.vaddr + run.size ||
			    memcmp(&place, &run.place, sizeof(place)) != 0) {
				end_run(describer, &packer, run);
				run = (struct place_run){ graph->insns[i].vaddr, 0, place };
			}
			run.size += graph->insns[i].size;
		}
	}
	end_run(describer, &packer, run);
	describer->description->runs[graph->index] = arrtrim(packer.bytes);
}

static void add_proc(struct describer *describer, const struct graph *graph, struct places *places)
{
	struct proc proc = {
		.name = add_string(describer, graph->function->name),
		.file = convert_file(describer, places->function.file),
		.line = places->function.line,
		.vaddr = graph->function->entry,
		.frame_size = graph->frame_size,
		.exported = graph->function->exported,
		.unmeasured = graph->unreadable,
		.is_artificial = places->function.is_artificial,
	};
	add_scopes(describer, graph, &proc);
	add_points(describer, graph, places, &proc);
	add_sites(describer, graph, places, &proc);
	if (describer->set == POINTS_ALL && places->evidence.blocks) {
		add_evidence(describer, &places->evidence, &proc);
		proc.evidence.table_entries = tables_read(graph, describer->program->image);
		evidence_mark_handlers(&proc.evidence, graph, describer->program->image);
		add_aliases(describer, graph->function, &proc);
	}
	proc_pack(&proc);
	arrtrim(proc.sites);
	arrtrim(proc.scopes);
	describer->profile->procs[graph->index] = proc;
	add_place_runs(describer, graph, places);
}

static bool is_whole(const struct program *program)
{
	size_t left_out = 0;
	FOR_EACH(function, program->image->functions)
		left_out += function->has_lines;
	FOR_EACH(graph, program->graphs)
		left_out -= graph->function->has_lines;
	return !left_out;
}

/* With only some functions traced, those that were dropped are not asked for either. */
static void add_dropped_functions(struct describer *describer)
{
	if (describer->set != POINTS_ALL || !describer->is_whole)
		return;
	FOR_EACH(function, describer->debug_info->dropped) {
		struct dropped_function dropped = { add_string(describer, function->name),
						    convert_file(describer, function->file),
						    function->line };
		arrput(describer->profile->dropped, dropped);
	}
}

static void add_warnings(struct profile *profile, char *const *warnings)
{
	FOR_EACH(warning, warnings)
		profile_warn(profile, "%s", *warning);
}

struct describer *describer_new(const struct program *program, enum point_set set)
{
	struct describer *describer = xmalloc(sizeof(*describer));
	struct description *description = xcalloc(1, sizeof(*description));
	description->profile = profile_new_bare();
	/* With room for those that may join them, as growing would copy them all. */
	arrsetcap(description->profile->procs, arrlenu(program->graphs) * 9 / 8 + 2);
	arrsetlen(description->profile->procs, arrlenu(program->graphs));
	arrsetlen(description->runs, arrlenu(program->graphs));
	*describer = (struct describer){ .program = program,
					 .set = set,
					 .is_whole = is_whole(program),
					 .description = description,
					 .profile = description->profile,
					 .lock = PTHREAD_MUTEX_INITIALIZER };
	return describer;
}

/* The first to come reads the debug information. False if nothing is left to do. */
static bool join_in(struct describer *describer)
{
	pthread_mutex_lock(&describer->lock);
	bool is_needed = !describer->is_complete;
	if (is_needed && !describer->workers++) {
		describer->debug_info = debug_info_read(describer->program->image);
		image_drop_line_tables(describer->program->image);
		for (size_t i = 0; i < arrlenu(describer->debug_info->paths); i++)
			arrput(describer->files, NO_INDEX);
	}
	pthread_mutex_unlock(&describer->lock);
	return is_needed;
}

/* True for the last to go. */
static bool leave(struct describer *describer)
{
	pthread_mutex_lock(&describer->lock);
	bool is_last = describer->is_complete = !--describer->workers;
	pthread_mutex_unlock(&describer->lock);
	return is_last;
}

static void describe_function(struct describer *describer, uint32_t index)
{
	AUTO(graph_release)
	struct graph graph = graph_unpack(describer->program, index, WITH_INSNS);
	struct places places =
		places_find(&graph, describer->debug_info, source_of(describer, &graph));
	add_proc(describer, &graph, &places);
	places_free(&places);
}

static void complete(struct describer *describer)
{
	const struct image *image = describer->program->image;
	struct profile *profile = describer->profile;
	struct object object = { .path = profile_string(profile, image->path) };
	object.build_id = profile_string(profile, image->build_id);
	arrput(profile->objects, object);
	add_warnings(profile, image->warnings);
	add_warnings(profile, describer->program->warnings);
	add_warnings(profile, describer->debug_info->warnings);
	add_dropped_functions(describer);
	debug_info_free(describer->debug_info);
	arrfree(describer->files);
}

bool describer_work(struct describer *describer)
{
	size_t count = arrlenu(describer->program->graphs);
	if (!join_in(describer))
		return false;
	alloc_prepare_heap();
	spares_begin();
	for (size_t first = 0; first < count;) {
		parallel_give_way();
		first = __atomic_fetch_add(&describer->next_function, BATCH, __ATOMIC_RELAXED);
		for (size_t i = first; i < first + BATCH && i < count; i++)
			describe_function(describer, i);
	}
	spares_end();
	if (!leave(describer))
		return false;
	complete(describer);
	return true;
}

struct description *describer_finish(struct describer *describer)
{
	struct description *description = describer->description;
	free(describer);
	return description;
}

struct description *description_read(const struct program *program, enum point_set set)
{
	struct describer *describer = describer_new(program, set);
	describer_work(describer);
	return describer_finish(describer);
}
