/*
 * The copies are assembled in pieces of some neighbouring functions each, on several threads. A
 * piece has its own hot code, cold code and data, and knows other functions only by their symbols,
 * which are filled in when all pieces have their places.
 *
 * Most programs are run once. So the pieces of a large file, or of one of many, are given up as
 * they are first used. If they are needed again, they are written again and kept. With marks they
 * always are needed again.
 */
#include "promote/pieces.h"

#include "base/parallel.h"
#include "base/search.h"
#include "promote/copy.h"

#include <sys/param.h>

/* In bytes of the original. Labels and fixups take far more than the code, while it is written. */
enum {
	PIECE_SIZE = 32 << 10,
	LARGE_CODE = 4 << 20, /* In bytes of the copy. */
	TRIMS = 4,
	MOST_GROWTH = 12, /* Of the code, as a rule. */
	ROOM_FOR_CODE_BYTE = 16,
	AMPLE_ROOM = 4 << 20,
};

static void divide(struct promotion *promotion)
{
	uint64_t size = PIECE_SIZE;
	FOR_EACH(graph, promotion->request.program->graphs) {
		if (size >= PIECE_SIZE) {
			arrput(promotion->pieces,
			       ((struct piece){ .promotion = promotion,
						.first_function = graph->index }));
			size = 0;
		}
		arrlast(promotion->pieces).function_count++;
		FOR_EACH(part, graph->function->parts)
			size += part->end - part->start;
	}
}

/* Replaces each of the function's labels or offsets by what `move` makes of it. */
static void move_targets(struct promotion *promotion, uint32_t index,
			 uint32_t (*move)(const void *state, uint32_t target), const void *state)
{
	struct promoted_function *function = &promotion->functions[index];
	for (enum function_label which = 0; which < FUNCTION_LABELS; which++) {
		uint32_t *symbol = &promotion->symbols[function_symbol(index, which)];
		*symbol = move(state, *symbol);
	}
	FOR_EACH_LANDING(landing, promotion, function)
		landing->target = move(state, landing->target);
	FOR_EACH(target, function->arc_targets)
		*target = move(state, *target);
}

struct assembly {
	const struct assembler *as;
	const struct code *code;
};

static uint32_t resolve_label(const void *state, uint32_t target)
{
	const struct assembly *assembly = state;
	return label_offset(assembly->as, assembly->code, target);
}

static void add_place(struct piece *piece, const struct assembler *as, uint32_t function_index)
{
	struct copy_place place = { .function_index = function_index };
	for (enum section section = 0; section < SECTION_COUNT; section++)
		place.starts[section] = arrlenu(as->bytes[section]);
	arrput(piece->places, place);
}

void piece_add_copy(struct piece *piece, struct assembler *as, uint32_t function_index)
{
	add_place(piece, as, function_index);
	copy_write(piece->promotion, function_index, as);
}

/* It frees the assembler. */
static void finish_piece(struct piece *piece, struct assembler *as)
{
	piece->code = assembler_finish(as);
	FOR_EACH(place, piece->places)
		move_targets(piece->promotion, place->function_index, resolve_label,
			     &(struct assembly){ as, &piece->code });
	add_place(piece, as, NO_INDEX);
	arrtrim(piece->places);
	assembler_free(as);
}

static void write_piece(void *argument)
{
	struct piece *piece = argument;
	struct assembler as = { 0 };
	assembler_expect(&as, (size_t)MOST_GROWTH * PIECE_SIZE);
	for (uint32_t i = 0; i < piece->function_count; i++)
		if (piece->promotion->is_promoted[piece->first_function + i])
			piece_add_copy(piece, &as, piece->first_function + i);
	finish_piece(piece, &as);
}

static uint32_t add_start(const void *piece, uint32_t offset)
{
	return ((const struct piece *)piece)->start + offset;
}

static void place_piece(struct promotion *promotion, struct piece *piece)
{
	piece->start = promotion->code_size;
	promotion->code_size += piece->code.starts[SECTION_BEYOND];
	FOR_EACH(place, piece->places) {
		for (enum section section = 0; section < SECTION_COUNT; section++)
			place->starts[section] += piece->start + piece->code.starts[section];
		if (place->function_index == NO_INDEX)
			break;
		promotion->functions[place->function_index].place = place;
		move_targets(promotion, place->function_index, add_start, piece);
	}
}

/* They lie just beyond the code. */
static void place_marks(struct promotion *promotion)
{
	for (uint32_t index = 0; index < arrlenu(promotion->functions); index++) {
		promotion->functions[index].first_mark = promotion->mark_count;
		promotion->symbols[function_symbol(index, LABEL_MARKS)] =
			promotion->code_limit + promotion->mark_count;
		promotion->mark_count += arrlenu(promotion->request.counter_plans[index].counters);
	}
}

/* The bytes, in whole pages, that are kept free for tuned copies. */
static uint64_t tuning_room(const struct promotion *promotion)
{
	if (promotion->request.counting != COUNT_DERIVED)
		return 0;
	return MIN(ROOM_FOR_CODE_BYTE * promotion->code_size,
		   AMPLE_ROOM + promotion->code_size / 2);
}

void pieces_write(struct promotion *promotion)
{
	promotion->symbols =
		xcalloc(function_symbol(arrlenu(promotion->functions), 0), sizeof(uint32_t));
	divide(promotion);
	parallel_each_large(promotion->pieces, arrlenu(promotion->pieces), sizeof(struct piece),
			    write_piece);
	FOR_EACH(piece, promotion->pieces)
		place_piece(promotion, piece);
	promotion->code_limit = promotion->code_size + tuning_room(promotion);
	promotion->symbols[SYMBOL_CODE_END] = promotion->code_limit;
	if (promotion->request.counting == COUNT_ONCE)
		place_marks(promotion);
	FOR_EACH(piece, promotion->pieces)
		code_link(&piece->code, piece->start, promotion->symbols);
}

struct piece *pieces_append(struct piece later, struct assembler *as)
{
	struct promotion *promotion = later.promotion;
	FOR_EACH(piece, promotion->pieces)
		code_free(&piece->code);
	finish_piece(&later, as);
	place_piece(promotion, &later);
	code_link(&later.code, later.start, promotion->symbols);
	later.was_used = true;
	arrput(promotion->pieces, later);
	return &arrlast(promotion->pieces);
}

static bool is_latest(const struct promotion *promotion, const struct copy_place *place)
{
	return place->function_index != NO_INDEX &&
	       promotion->functions[place->function_index].place == place;
}

/* A copy that a later one has replaced is left blank, as nothing leads there any more. */
static void rewrite_piece(void *argument)
{
	struct piece *piece = argument;
	struct assembler as = { 0 };
	if (piece->code.bytes)
		return;
	FOR_EACH(place, piece->places) {
		for (as.section = 0; as.section < SECTION_COUNT; as.section++)
			emit_zeros(&as, place->starts[as.section] -
						piece->places->starts[as.section] -
						arrlenu(as.bytes[as.section]));
		as.section = SECTION_HOT;
		if (is_latest(piece->promotion, place))
			copy_rewrite(piece->promotion, place->function_index, &as);
	}
	piece->code = assembler_finish(&as);
	code_link(&piece->code, piece->start, piece->promotion->symbols);
	assembler_free(&as);
}

/* A large file's memory goes back to the system, as other threads could not use it. */
static uint8_t *give_up_code(struct piece *piece, uint64_t vaddr)
{
	const struct piece *all = piece->promotion->pieces;
	if (piece->promotion->code_size >= LARGE_CODE &&
	    (&arrlast(all) - piece) % (arrlen(all) / TRIMS + 1) == 0)
		alloc_give_back();
	return code_take_relocated(&piece->code, vaddr);
}

uint8_t *pieces_take_code(struct piece *piece, uint64_t vaddr)
{
	struct piece *all = piece->promotion->pieces;
	if (!piece->code.bytes)
		parallel_each_large(all, arrlenu(all), sizeof(*all), rewrite_piece);
	const struct promotion *promotion = piece->promotion;
	bool is_kept = piece->was_used || promotion->mark_count ||
		       (promotion->code_size < LARGE_CODE && !promotion->request.is_one_of_many);
	piece->was_used = true;
	return is_kept ? code_relocate(&piece->code, vaddr) : give_up_code(piece, vaddr);
}

struct section_offset {
	enum section section;
	uint32_t offset;
};

static int compare_start_to_offset(const void *place, const void *key)
{
	const struct section_offset *wanted = key;
	return COMPARE(((const struct copy_place *)place)->starts[wanted->section], wanted->offset);
}

/* The last copy that starts at or before the offset is the one with code there. */
const struct copy_place *pieces_place_at(const struct promotion *promotion, uint32_t offset)
{
	const struct piece *piece = LAST_UP_TO(promotion->pieces, start, offset);
	if (!piece || offset - piece->start >= piece->code.starts[SECTION_DATA])
		return NULL;
	struct section_offset key = { SECTION_COLD, offset };
	while (offset - piece->start < piece->code.starts[key.section])
		key.section--;
	const struct copy_place *place =
		&piece->places[COUNT_UP_TO(piece->places, &key, compare_start_to_offset) - 1];
	return place->function_index == NO_INDEX ? NULL : place;
}
