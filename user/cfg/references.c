/*
 * Collects every mention of an address: in the operands of traced code, in untraced code near it,
 * in relocations and, at a fixed address, in any word of data. A mention of code is a possible way
 * into a function. A mention of data shows where an object begins, and so where a table ends.
 */
#include "cfg/references.h"

#include "binary/linkage.h"

#include <string.h>
#include <sys/param.h>

/* How far a two-byte jump reaches; also more than any padding between functions. */
#define SHORT_REACH 130
/* No code has so many printable bytes in a row. */
#define SHORTEST_TEXT 24
#define LONGEST_TEXT 128

static void add(struct references *references, uint64_t vaddr, uint64_t from,
		enum reference_kind kind)
{
	const struct image *image = references->program->image;
	if (vaddr < image->segments[0].memory.start || vaddr >= arrlast(image->segments).memory.end)
		return;
	uint64_t offset = image_file_offset(image, vaddr);
	if (!(__atomic_load_n(&references->to_data[offset / 8], __ATOMIC_RELAXED) >> (offset % 8) &
	      1))
		__atomic_fetch_or(&references->to_data[offset / 8], 1U << (offset % 8),
				  __ATOMIC_RELAXED);
	if (image_is_code(image, vaddr))
		arrput(references->to_code, ((struct reference){ vaddr, from, kind }));
}

static void add_operands(struct references *references, const struct insn *insn)
{
	bool computes = insn->action == ACTION_ADDRESS;
	if (insn->operand.base == REG_IP)
		add(references, insn->target, insn->vaddr,
		    computes ? REFERENCE_ADDRESS : REFERENCE_ACCESS);
	if (references->program->image->is_position_independent)
		return;
	if (insn->operand.in_memory && insn->operand.base != REG_IP)
		add(references, insn->operand.displacement, insn->vaddr, REFERENCE_NUMBER);
	add(references, insn->immediate, insn->vaddr, REFERENCE_NUMBER);
}

/* Code that runs off its end goes through any padding into the next function. */
static void add_fall(struct references *references, uint64_t from, uint64_t vaddr)
{
	const struct image *image = references->program->image;
	for (uint64_t end = vaddr + SHORT_REACH; vaddr < end; vaddr++) {
		const struct function *function = image_function_at(image, vaddr);
		if (!function)
			continue;
		if (function->entry == vaddr)
			add(references, vaddr, from, REFERENCE_JUMP);
		return;
	}
}

static void add_site(struct references *references, struct listing *listing,
		     const struct listed_site *listed)
{
	const struct site *site = &listed->site;
	const struct insn *insn = &listing->graph->insns[listed->insn];
	if (site->kind != SITE_UNTRACED)
		return;
	if (site->is_tail &&
	    function_ends_at(listing->program->image, listing->graph->function, site->target)) {
		if (listed->falls_off && !insn->is_padding)
			add_fall(references, insn->vaddr, site->target);
		else if (!listed->falls_off && site->target != listing->graph->function->empty_part)
			add(references, site->target, insn->vaddr, REFERENCE_STRAY);
	} else if (program_graph_at(references->program, site->target) != NO_INDEX) {
		add(references, site->target, insn->vaddr,
		    site->is_tail ? REFERENCE_JUMP : REFERENCE_CALL);
	}
}

static bool is_near_traced(const struct range *traced, struct range range)
{
	const struct range *nearest = LAST_UP_TO(traced, start, range.end + SHORT_REACH);
	return nearest && nearest->end + SHORT_REACH >= range.start;
}

static bool is_traced(const struct range *traced, uint64_t vaddr)
{
	if (vaddr < traced[0].start || vaddr >= arrlast(traced).end)
		return false;
	return vaddr < traced[COUNT_BELOW(traced, start, vaddr + 1) - 1].end;
}

/* Looking at every four bytes is far cheaper than decoding, and clears most untraced code. */
static bool may_mention_traced(const struct image *image, const struct range *traced,
			       struct range range)
{
	const uint8_t *code = image_bytes(image, range.start, range.end - range.start);
	for (uint64_t at = range.start; at + sizeof(int32_t) <= range.end; at++) {
		int32_t number;
		memcpy(&number, code + (at - range.start), sizeof(number));
		if (is_traced(traced, at + sizeof(number) + number) ||
		    (!image->is_position_independent && is_traced(traced, (uint32_t)number)))
			return true;
	}
	return false;
}

/* Assembly keeps strings between functions, whose letters p to z read as branches. */
static size_t text_size(const uint8_t *bytes, size_t most)
{
	size_t size = 0;
	while (size < most && bytes[size] >= ' ' && bytes[size] <= '~')
		size++;
	return size >= SHORTEST_TEXT && size < most && !bytes[size] ? size + 1 : 0;
}

static bool is_all_code(const struct image *image, struct range range)
{
	const uint8_t *code = image_bytes(image, range.start, range.end - range.start);
	struct insn insn;
	for (uint64_t at = range.start; at < range.end; at += insn.size)
		if (!insn_decode(code + (at - range.start), range.end - at, at, &insn))
			return false;
	return true;
}

/* It keeps tables there too, in which one byte of 14 reads as a short jump. */
static bool is_false_jump(const struct image *image, struct range gap, const struct insn *jump)
{
	const struct function *function = image_function_at(image, jump->target);
	return jump->target - (jump->vaddr - SHORT_REACH) < 2 * SHORT_REACH && function &&
	       function->entry != jump->target && !is_all_code(image, gap);
}

static void add_untraced(struct references *references, const struct range *traced,
			 struct range range)
{
	const struct image *image = references->program->image;
	if (!is_near_traced(traced, range) && !may_mention_traced(image, traced, range))
		return;
	const uint8_t *code = image_bytes(image, range.start, range.end - range.start);
	bool is_function = image_function_at(image, range.start);
	bool falls = false;
	struct insn insn;
	for (uint64_t at = range.start, size; at < range.end; at += size ?: 1) {
		const uint8_t *bytes = code + (at - range.start);
		size = text_size(bytes, MIN(range.end - at, LONGEST_TEXT));
		if (size || !insn_decode(bytes, range.end - at, at, &insn))
			continue;
		size = insn.size;
		add_operands(references, &insn);
		if (insn.flow == FLOW_CALL)
			add(references, insn.target, at, REFERENCE_CALL);
		else if ((insn.flow == FLOW_JUMP || insn.flow == FLOW_BRANCH) &&
			 !range_holds(range, insn.target) &&
			 (is_function || !is_false_jump(image, range, &insn)))
			add(references, insn.target, at, REFERENCE_JUMP);
		if (!insn.is_padding)
			falls = is_function && (insn.flow == FLOW_NEXT || insn.flow == FLOW_BRANCH);
	}
	if (falls)
		add_fall(references, range.end - 1, range.end);
}

static struct range *list_parts(const struct image *image)
{
	struct range *parts = NULL;
	FOR_EACH(function, image->functions)
		FOR_EACH(part, function->parts)
			arrput(parts, *part);
	ARRAY_SORT(parts, compare_leading_address);
	return parts;
}

/* Goes through each untraced or unreadable function, and each gap between functions. */
static void add_all_untraced(struct references *references)
{
	const struct program *program = references->program;
	AUTO(arrfree) struct range *parts = list_parts(program->image);
	AUTO(arrfree) struct range *traced = NULL;
	FOR_EACH(part, parts)
		if (program_graph_at(program, part->start) != NO_INDEX)
			arrput(traced, *part);
	if (!traced)
		return;
	size_t next = 0;
	FOR_EACH(section, program->image->code) {
		uint64_t at = section->start;
		for (; next < arrlenu(parts) && parts[next].start < section->end;
		     at = parts[next++].end) {
			uint32_t function_index = program_graph_at(program, parts[next].start);
			add_untraced(references, traced, (struct range){ at, parts[next].start });
			if (function_index == NO_INDEX ||
			    program->graphs[function_index].unreadable)
				add_untraced(references, traced, parts[next]);
		}
		add_untraced(references, traced, (struct range){ at, section->end });
	}
}

static size_t loaded_file_size(const struct image *image)
{
	size_t size = 0;
	FOR_EACH(segment, image->segments)
		if (segment->file_size && segment->file_offset + segment->file_size > size)
			size = segment->file_offset + segment->file_size;
	return size;
}

struct references references_new(const struct program *program)
{
	return (struct references){
		.program = program,
		.to_data = xcalloc(loaded_file_size(program->image) / 8 + 1, 1),
	};
}

void references_add_listing(const struct references *references, struct listing *listing)
{
	struct references own = { references->program, NULL, references->to_data };
	FOR_EACH(insn, listing->graph->insns)
		add_operands(&own, insn);
	FOR_EACH(site, listing->sites)
		add_site(&own, listing, site);
	listing->references = own.to_code;
}

void references_finish(struct references *references, struct listing *listings,
		       const struct code_pointer *pointers)
{
	FOR_EACH(listing, listings) {
		FOR_EACH(reference, listing->references)
			arrput(references->to_code, *reference);
		arrfree(listing->references);
	}
	add_all_untraced(references);
	FOR_EACH(pointer, pointers) {
		enum reference_kind kind =
			pointer->is_certain ? REFERENCE_ADDRESS : REFERENCE_NUMBER;
		arrput(references->to_code,
		       ((struct reference){ pointer->value, pointer->place, kind }));
	}
	ARRAY_SORT(references->to_code, compare_leading_address);
}

bool references_enter_middle(const struct references *references, const struct function *function)
{
	FOR_EACH(part, function->parts) {
		const struct reference *last =
			LAST_UP_TO(references->to_code, vaddr, part->end - 1);
		if (last && last->vaddr >= part->start && last->vaddr != function->entry)
			return true;
	}
	return false;
}

void references_free(struct references *references)
{
	arrfree(references->to_code);
	free(references->to_data);
}

bool references_start_object(const struct references *references, uint64_t vaddr)
{
	const struct image *image = references->program->image;
	uint64_t offset = image_file_offset(image, vaddr);
	size_t symbol = image_first_symbol(image, vaddr);
	return (references->to_data[offset / 8] >> (offset % 8) & 1) ||
	       (symbol < arrlenu(image->symbols) && image->symbols[symbol].vaddr == vaddr);
}
