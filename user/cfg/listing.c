/* Decodes a function from end to end, and links its direct jumps. */
#include "cfg/listing.h"

#include "binary/unwind.h"

/* Few instructions are shorter on average, so the array seldom has to grow. */
#define TYPICAL_INSN_SIZE 3

void listing_set_irregular(struct listing *listing, const char *reason)
{
	if (!listing->graph->irregular)
		listing->graph->irregular = reason;
}

void listing_free(struct listing *listing)
{
	FOR_EACH(dispatch, listing->dispatches)
		arrfree(dispatch->cases);
	arrfree(listing->dispatches);
	arrfree(listing->infos);
	arrfree(listing->predecessors);
	arrfree(listing->sites);
	arrfree(listing->switch_tables);
}

uint32_t listing_insn_at(const struct listing *listing, uint64_t vaddr)
{
	uint32_t insn = graph_insn_at(listing->graph, vaddr);
	return insn != NO_INDEX && listing->graph->insns[insn].vaddr == vaddr ? insn : NO_INDEX;
}

void listing_add_predecessor(struct listing *listing, uint32_t from, uint32_t to)
{
	arrput(listing->predecessors,
	       ((struct predecessor){ from, listing->infos[to].last_predecessor }));
	listing->infos[to].last_predecessor = arrlenu(listing->predecessors) - 1;
}

static int compare_insn_to_dispatch(const void *insn, const void *dispatch)
{
	return COMPARE(*(const uint32_t *)insn, ((const struct dispatch *)dispatch)->insn);
}

struct dispatch *listing_dispatch(const struct listing *listing, uint32_t insn)
{
	return bsearch(&insn, listing->dispatches, arrlenu(listing->dispatches),
		       sizeof(*listing->dispatches), compare_insn_to_dispatch);
}

bool listing_continues(const struct listing *listing, uint32_t insn)
{
	const struct insn_info *info = &listing->infos[insn];
	if (info->ends_part || !insn_continues(&listing->graph->insns[insn]))
		return false;
	const struct site *site = info->site == NO_INDEX ? NULL : &listing->sites[info->site].site;
	return !site || site->is_tail || !site->never_returns;
}

static bool is_jumped_to(const struct listing *listing, uint32_t insn)
{
	const struct insn_info *info = &listing->infos[insn];
	return insn == 0 || info->last_predecessor != NO_INDEX || info->is_label ||
	       info->is_landing_pad;
}

bool listing_is_orphan(const struct listing *listing, uint32_t insn)
{
	const struct insn *insns = listing->graph->insns;
	if (insns[insn].is_padding)
		return false;
	for (; !is_jumped_to(listing, insn); insn--) {
		if (listing->infos[insn - 1].ends_part || !insn_continues(&insns[insn - 1]))
			return true;
		if (!insns[insn - 1].is_padding)
			break;
	}
	return false;
}

/* A cold part with no code has the address of the next one that has some, and may have no name. */
static bool starts_other_cold_part(const struct image *image, const struct function *function,
				   uint64_t vaddr)
{
	const struct function *other =
		vaddr < function->entry ? image_function_at(image, vaddr) : NULL;
	return other && other != function && vaddr < other->entry &&
	       vaddr == arrlast(other->parts).start;
}

bool function_ends_at(const struct image *image, const struct function *function, uint64_t vaddr)
{
	FOR_EACH(part, function->parts)
		if (part->end == vaddr)
			return true;
	return vaddr &&
	       (vaddr == function->empty_part || starts_other_cold_part(image, function, vaddr));
}

/* A function whose size was not given runs up to the next, over the zeros between sections. */
static bool only_fill_follows(const struct insn *insns, const uint8_t *code, size_t size)
{
	if (!insns || (insn_continues(&arrlast(insns)) && !arrlast(insns).is_padding))
		return false;
	for (size_t i = 0; i < size; i++)
		if (code[i])
			return false;
	return true;
}

static bool decode_part(struct listing *listing, struct range part)
{
	struct graph *graph = listing->graph;
	size_t size = part.end - part.start;
	const uint8_t *code = image_bytes(listing->program->image, part.start, size);
	size_t readable = image_size_from(listing->program->image, part.start);
	arrsetcap(graph->insns, arrlenu(graph->insns) + size / TYPICAL_INSN_SIZE + 1);
	arrsetcap(graph->forms, arrcap(graph->insns));
	for (size_t at = 0; at < size; at += arrlast(graph->insns).size) {
		if (at && !code[at] && only_fill_follows(graph->insns, code + at, size - at))
			break;
		struct insn *insn = arraddnptr(graph->insns, 1);
		if (!insn_decode_form(code + at, readable - at, part.start + at, insn,
				      arraddnptr(graph->forms, 1)) ||
		    insn->size > size - at)
			return false;
	}
	return true;
}

static void add_infos(struct listing *listing)
{
	const struct insn *insns = listing->graph->insns;
	size_t first = arrlenu(listing->infos);
	arrsetlen(listing->infos, arrlenu(insns));
	for (size_t i = first; i < arrlenu(insns); i++)
		listing->infos[i] = (struct insn_info){ NO_INDEX, NO_INDEX, NO_INDEX,
							.goes_on = insns[i].flow == FLOW_NEXT ||
								   insns[i].flow == FLOW_BRANCH,
							.ends_part = i + 1 == arrlenu(insns) };
}

void listing_load(struct listing *listing)
{
	struct graph *graph = listing->graph;
	const struct image *image = listing->program->image;
	if (graph->unreadable)
		return;
	size_t first = 0, end = 0;
	arrsetlen(graph->insns, arrlenu(listing->infos));
	FOR_EACH(part, graph->function->parts) {
		if (part->start == part->end)
			continue;
		while (!listing->infos[end++].ends_part) {
		}
		insns_decode_again(image_bytes(image, part->start, 1),
				   image_size_from(image, part->start), part->start,
				   graph->forms + first, end - first, graph->insns + first);
		first = end;
	}
}

void listing_unload(struct listing *listing)
{
	arrfree(listing->graph->insns);
	arrfree(listing->graph->frames);
}

/* Gives the instructions that have no frame rule yet, those of one part, the declared one. */
static void read_frames(struct listing *listing, struct range part)
{
	struct graph *graph = listing->graph;
	AUTO(arrfree) struct cfa_row *rows = NULL;
	image_cfa_rows(listing->program->image, part, &rows);
	struct frame_rule rule = { .reg = REG_NONE };
	size_t row = 0;
	for (size_t i = arrlenu(graph->frames);
	     i < arrlenu(graph->insns) && range_holds(part, graph->insns[i].vaddr); i++) {
		for (; row < arrlenu(rows) && rows[row].vaddr <= graph->insns[i].vaddr; row++)
			rule = (struct frame_rule){ rows[row].reg, rows[row].indirect,
						    rows[row].offset };
		arrput(graph->frames, rule);
	}
}

/* After an inline thunk, gcc's tables go on as if the frame had been left. */
static void distrust_frames(struct graph *graph)
{
	bool has_thunk = false;
	FOR_EACH(insn, graph->insns) {
		if (has_thunk && graph->frames[insn - graph->insns].reg == REG_SP)
			graph->frames[insn - graph->insns] = (struct frame_rule){ .reg = REG_NONE };
		has_thunk |= insn->is_thunk;
	}
}

void listing_read_frames(struct listing *listing)
{
	arrsetcap(listing->graph->frames, arrlenu(listing->graph->insns));
	FOR_EACH(part, listing->graph->function->parts)
		read_frames(listing, *part);
	distrust_frames(listing->graph);
}

static const char *resolve_jumps(struct listing *listing)
{
	const struct graph *graph = listing->graph;
	for (uint32_t i = 0; i < arrlenu(graph->insns); i++) {
		const struct insn *insn = &graph->insns[i];
		if (insn->flow != FLOW_JUMP && insn->flow != FLOW_BRANCH)
			continue;
		uint32_t target = graph_insn_at(graph, insn->target);
		if (target == NO_INDEX)
			continue;
		/* One that skips a lock prefix may as well not skip it. */
		if (graph->insns[target].vaddr != insn->target &&
		    insn->target !=
			    graph->insns[target].vaddr + graph->insns[target].starts_with_lock)
			return "it jumps into the middle of an instruction";
		listing->infos[i].target = target;
		listing_add_predecessor(listing, i, target);
	}
	return NULL;
}

static void mark_landing_pads(struct listing *listing)
{
	AUTO(arrfree) uint64_t *pads = NULL;
	FOR_EACH(part, listing->graph->function->parts)
		if (!image_landing_pads(listing->program->image, *part, &pads))
			listing_set_irregular(listing, "its table of landing pads cannot be read");
	FOR_EACH(pad, pads) {
		uint32_t insn = listing_insn_at(listing, *pad);
		if (insn != NO_INDEX)
			listing->infos[insn].is_landing_pad = true;
		else if (!function_ends_at(listing->program->image, listing->graph->function, *pad))
			listing_set_irregular(listing,
					      "a landing pad is not at one of its instructions");
	}
}

static const char *decode_parts(struct listing *listing)
{
	FOR_EACH(part, listing->graph->function->parts) {
		if (!decode_part(listing, *part))
			return "it holds bytes that are no instruction";
		add_infos(listing);
	}
	return resolve_jumps(listing);
}

void listing_decode(struct listing *listing)
{
	struct graph *graph = listing->graph;
	if (!graph->unreadable)
		graph->unreadable = decode_parts(listing);
	if (!graph->unreadable) {
		mark_landing_pads(listing);
		return;
	}
	graph->irregular = graph->unreadable;
	listing_unload(listing);
	listing_free(listing);
}
