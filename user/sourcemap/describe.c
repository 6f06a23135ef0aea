#include "sourcemap/describe.h"

#include "base/demangle.h"
#include "base/search.h"
#include "profile/packed.h"
#include "sourcemap/description.h"
#include "sourcemap/landmarks.h"
#include "sourcemap/places.h"

#include <string.h>

/* The state of making a description. */
struct writer {
	const struct program *program;
	const struct debug_info *debug_info;
	struct description *description;
	struct profile *profile;
	enum point_set set;
	bool is_whole;
	uint32_t *files; /* For each of the source's paths, the profile's index or NO_INDEX. */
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

static const struct function_source *source_of(const struct writer *writer,
					       const struct graph *graph)
{
	return &writer->debug_info->functions[graph->function - writer->program->image->functions];
}

static uint32_t add_file(const struct writer *writer, uint32_t file)
{
	const struct source_path *path = &writer->debug_info->paths[file];
	struct source_file added = {
		.path = profile_string(writer->profile, path->path),
		.built_at = writer->program->image->modified_at,
		.md5 = profile_string(writer->profile, path->md5),
	};
	return profile_add_file(writer->profile, added);
}

static uint32_t convert_file(struct writer *writer, uint32_t file)
{
	if (file == NO_INDEX)
		return NO_INDEX;
	if (writer->files[file] == NO_INDEX)
		writer->files[file] = add_file(writer, file);
	return writer->files[file];
}

static struct place convert(struct writer *writer, struct place place)
{
	place.file = convert_file(writer, place.file);
	place.line = place.file == NO_INDEX ? 0 : place.line;
	return place;
}

/* An instruction that the compiler made up has no line; it takes that of a neighbour. */
static struct place place_near(const struct places *places, const struct block *block,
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

static struct point make_point(struct writer *writer, const struct graph *graph,
			       const struct places *places, struct point_origin origin)
{
	const struct block *block = &graph->blocks[origin.block];
	struct point point = { .kind = origin.kind, .exceptional = block->exceptional };
	uint32_t insn = block->first_insn;
	if (origin.kind == POINT_MARKER) {
		insn = graph_insn_at(graph, graph->markers[origin.marker].vaddr);
		point.name = profile_string(writer->profile, graph->markers[origin.marker].name);
	} else if (origin.kind == POINT_ARM) {
		insn += block->insn_count - 1;
		point.target = arm_target(graph, block, origin.edge);
		point.is_switch = graph->edges[origin.edge].kind == EDGE_CASE;
	}
	point.vaddr = graph->insns[insn].vaddr;
	point.place = convert(writer, place_near(places, block, insn));
	return point;
}

static void add_points(struct writer *writer, const struct graph *graph,
		       const struct places *places, struct proc *proc)
{
	AUTO(arrfree) struct point_origin *origins = graph_points(graph, writer->set);
	size_t next = 0;
	arrsetcap(proc->points, arrlenu(origins));
	arrsetcap(proc->rows, origins ? arrlenu(places->rows) : 0);
	FOR_EACH(origin, origins) {
		for (; origin->kind == POINT_BLOCK && next < arrlenu(places->rows) &&
		       places->rows[next].point == origin->block;
		     next++) {
			struct row row = { places->rows[next].vaddr, arrlenu(proc->points),
					   convert(writer, places->rows[next].place) };
			arrput(proc->rows, row);
		}
		arrput(proc->points, make_point(writer, graph, places, *origin));
	}
}

static void add_aliases(struct writer *writer, const struct function *function, struct proc *proc)
{
	const struct image *image = writer->program->image;
	for (size_t i = image_first_symbol(image, function->entry);
	     i < arrlenu(image->symbols) && image->symbols[i].vaddr == function->entry; i++)
		if (image->symbols[i].size &&
		    symbol_compare(image->symbols[i].name, function->name))
			arrput(proc->evidence.aliases,
			       profile_string(writer->profile, image->symbols[i].name));
}

static void add_evidence(struct writer *writer, const struct evidence *found, struct proc *proc)
{
	struct evidence *evidence = &proc->evidence;
	evidence->marks_statements = found->marks_statements;
	evidence->is_unoptimised = found->is_unoptimised;
	evidence->is_whole_object = writer->is_whole;
	arrsetcap(evidence->blocks, arrlenu(found->blocks));
	arrsetcap(evidence->landmarks, arrlenu(found->landmarks));
	FOR_EACH(point, proc->points) {
		if (point->kind != POINT_BLOCK)
			continue;
		struct code_block block = found->blocks[arrlenu(evidence->blocks)];
		block.point = point - proc->points;
		arrput(evidence->blocks, block);
	}
	FOR_EACH(landmark, found->landmarks) {
		arrput(evidence->landmarks, *landmark);
		arrlast(evidence->landmarks).place = convert(writer, landmark->place);
	}
}

static void add_scopes(struct writer *writer, const struct graph *graph, struct proc *proc)
{
	FOR_EACH(copy, source_of(writer, graph)->copies) {
		struct scope scope = { .name = profile_string(writer->profile, copy->function.name),
				       .line = copy->function.line,
				       .call_column = copy->call_column,
				       .is_artificial = copy->function.is_artificial };
		scope.file = convert_file(writer, copy->function.file);
		scope.call = convert(
			writer, (struct place){ copy->call_file, copy->call_line, copy->parent });
		arrput(proc->scopes, scope);
	}
}

static enum call_kind call_kind_of(const struct program *program, const struct site *site)
{
	if (site->kind == SITE_DIRECT)
		return program->graphs[site->callee].is_transparent ? CALL_INDIRECT : CALL_DIRECT;
	return site->kind == SITE_INDIRECT ? CALL_INDIRECT : CALL_OUT;
}

static void add_sites(struct writer *writer, const struct graph *graph, const struct places *places,
		      struct proc *proc)
{
	FOR_EACH(site, graph->sites) {
		const struct block *block = &graph->blocks[site->block];
		uint32_t insn = block_last_index(block);
		struct call_site added = {
			.kind = call_kind_of(writer->program, site),
			.vaddr = graph->insns[insn].vaddr,
			.place = convert(writer, place_near(places, block, insn)),
		};
		added.callee = added.kind == CALL_DIRECT ? site->callee : NO_INDEX;
		arrput(proc->sites, added);
	}
}

static void end_run(struct writer *writer, struct place_run run)
{
	run.place = convert(writer, run.place);
	if (run.size && run.place.line)
		description_add_run(writer->description, run);
}

/* A crash may come at any instruction. */
static void add_place_runs(struct writer *writer, const struct graph *graph,
			   const struct places *places)
{
	struct place_run run = { .place = NO_PLACE };
	FOR_EACH(block, graph->blocks) {
		struct place place = place_near(places, block, block->first_insn);
		for (uint32_t i = block->first_insn; i <= block_last_index(block); i++) {
			if (places->insns[i].line)
				place = places->insns[i];
			if (graph->insns[i].vaddr != run.vaddr + run.size ||
			    memcmp(&place, &run.place, sizeof(place)) != 0) {
				end_run(writer, run);
				run = (struct place_run){ graph->insns[i].vaddr, 0, place };
			}
			run.size += graph->insns[i].size;
		}
	}
	end_run(writer, run);
	description_end_runs(writer->description);
}

static void add_proc(struct writer *writer, const struct graph *graph, const struct places *places)
{
	struct proc proc = {
		.name = profile_string(writer->profile, graph->function->name),
		.file = convert_file(writer, places->function.file),
		.line = places->function.line,
		.vaddr = graph->function->entry,
		.frame_size = graph->frame_size,
		.exported = graph->function->exported,
		.unmeasured = graph->unreadable,
		.is_artificial = places->function.is_artificial,
	};
	add_scopes(writer, graph, &proc);
	add_points(writer, graph, places, &proc);
	add_sites(writer, graph, places, &proc);
	if (writer->set == POINTS_ALL && places->evidence.blocks) {
		add_evidence(writer, &places->evidence, &proc);
		proc.evidence.table_entries = tables_read(graph, writer->program->image);
		add_aliases(writer, graph->function, &proc);
	}
	proc_pack(&proc);
	arrtrim(proc.sites);
	arrtrim(proc.scopes);
	arrput(writer->profile->procs, proc);
	add_place_runs(writer, graph, places);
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
static void add_dropped_functions(struct writer *writer)
{
	if (writer->set != POINTS_ALL || !writer->is_whole)
		return;
	FOR_EACH(function, writer->debug_info->dropped) {
		struct dropped_function dropped = { profile_string(writer->profile, function->name),
						    convert_file(writer, function->file),
						    function->line };
		arrput(writer->profile->dropped, dropped);
	}
}

static void add_warnings(struct profile *profile, char *const *warnings)
{
	FOR_EACH(warning, warnings)
		profile_warn(profile, "%s", *warning);
}

struct description *description_read(const struct program *program, enum point_set set)
{
	AUTO(debug_info_free) struct debug_info *debug_info = debug_info_read(program->image);
	struct description *description = description_new();
	struct profile *profile = description->profile;
	struct writer writer = { program, debug_info,	     description, profile,
				 set,	  is_whole(program), NULL };
	for (size_t i = 0; i < arrlenu(debug_info->paths); i++)
		arrput(writer.files, NO_INDEX);
	struct object object = { .path = profile_string(profile, program->image->path) };
	object.build_id = profile_string(profile, program->image->build_id);
	arrput(profile->objects, object);
	add_warnings(profile, program->image->warnings);
	add_warnings(profile, program->warnings);
	add_warnings(profile, debug_info->warnings);
	arrsetcap(profile->procs, arrlenu(program->graphs));
	for (uint32_t i = 0; i < arrlenu(program->graphs); i++) {
		AUTO(graph_release) struct graph graph = graph_unpack(program, i, WITH_INSNS);
		struct places places = places_find(&graph, debug_info, source_of(&writer, &graph));
		add_proc(&writer, &graph, &places);
		places_free(&places);
	}
	add_dropped_functions(&writer);
	arrfree(writer.files);
	return description;
}
