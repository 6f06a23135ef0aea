/*
 * Cuts the code into functions. Symbols give pieces first, and unwind entries give those that no
 * symbol covers. Then each cold piece, which the compiler split off, joins the function that its
 * name points to.
 */
#include "binary/internal.h"
#include "binary/linkage.h"
#include "binary/unwind.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/param.h>

struct piece {
	struct range range;	     /* Empty until the size is known. */
	const struct symbol *symbol; /* The best of those at its start, or NULL. */
	uint32_t owner;		     /* The piece that a cold one was split from, or NO_INDEX. */
	uint32_t function;
	uint64_t empty_part;
	bool exported;
};

/* The length of the function's name within that of a cold part, or 0 for any other name. */
static size_t owner_name_length(const char *name)
{
	static const char *const suffixes[] = { ".cold", ".warm", ".__part", ".eh" };
	const char *dot = strrchr(name, '.');
	if (!dot)
		return 0;
	size_t end = isdigit((unsigned char)dot[1]) ? (size_t)(dot - name) : strlen(name);
	for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
		size_t length = strlen(suffixes[i]);
		if (end > length && strncmp(name + end - length, suffixes[i], length) == 0)
			return end - length;
	}
	return 0;
}

static bool is_function(const struct symbol *symbol)
{
	return symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC;
}

static bool is_empty_cold_part(const struct symbol *symbol)
{
	return symbol->size == 0 && owner_name_length(symbol->name);
}

/* Among aliases: a true function, then a public name, then a short one. Ties go to the first. */
static bool is_better_name(const struct symbol *a, const struct symbol *b)
{
	if ((a->size > 0) != (b->size > 0))
		return a->size > 0;
	if ((a->type == STT_FUNC) != (b->type == STT_FUNC))
		return a->type == STT_FUNC;
	if ((a->binding == STB_LOCAL) != (b->binding == STB_LOCAL))
		return b->binding == STB_LOCAL;
	if (strspn(a->name, "_") != strspn(b->name, "_"))
		return strspn(a->name, "_") < strspn(b->name, "_");
	return strlen(a->name) < strlen(b->name);
}

static const struct fde *fde_at(const struct image *image, uint64_t vaddr)
{
	const struct fde *fde = LAST_UP_TO(image->internal->fdes, range.start, vaddr);
	return fde && vaddr < fde->range.end ? fde : NULL;
}

/* Assembly may leave out `.type`; such a symbol is a function unless it lies within one. */
static bool starts_piece(const struct image *image, const struct symbol *symbol,
			 const struct piece *last)
{
	if (!symbol->in_code || is_empty_cold_part(symbol))
		return false;
	if (is_function(symbol))
		return true;
	if (symbol->type != STT_NOTYPE || (last && symbol->vaddr < last->range.end))
		return false;
	const struct fde *fde = fde_at(image, symbol->vaddr);
	return fde ? fde->range.start == symbol->vaddr
		   : symbol->size || symbol->binding != STB_LOCAL;
}

static struct piece *pieces_from_symbols(const struct image *image)
{
	struct piece *pieces = NULL;
	FOR_EACH(symbol, image->symbols) {
		if (!starts_piece(image, symbol, pieces ? &arrlast(pieces) : NULL))
			continue;
		if (!pieces || arrlast(pieces).range.start != symbol->vaddr)
			arrput(pieces, ((struct piece){ .range = { symbol->vaddr, symbol->vaddr },
							.symbol = symbol }));
		struct piece *piece = &arrlast(pieces);
		if (is_better_name(symbol, piece->symbol))
			piece->symbol = symbol;
		if (symbol->vaddr + symbol->size > piece->range.end)
			piece->range.end = symbol->vaddr + symbol->size;
		piece->exported |= symbol->exported;
	}
	return pieces;
}

static void add_pieces_from_fdes(const struct image *image, struct piece **pieces)
{
	AUTO(arrfree) struct piece *nameless = NULL;
	FOR_EACH(fde, image->internal->fdes) {
		struct piece *before = LAST_UP_TO(*pieces, range.start, fde->range.start);
		if (before && before->range.end == fde->range.start &&
		    before->range.start == fde->range.start)
			before->range.end = fde->range.end;
		else if ((!before || before->range.end <= fde->range.start) &&
			 !image->internal->cies[fde->cie].is_signal_frame)
			arrput(nameless, ((struct piece){ .range = fde->range }));
	}
	FOR_EACH(piece, nameless)
		arrput(*pieces, *piece);
	ARRAY_SORT(*pieces, compare_leading_address);
}

/* Where the code ends that the range's start leads to; the range's end if that cannot be told. */
static uint64_t end_of_flow(const struct image *image, struct range range)
{
	struct bytes rest = image_bytes_from(image, range.start);
	struct bytes code = bytes_take(&rest, range.end - range.start);
	uint64_t furthest = range.start;
	struct insn insn;
	while (code.left && insn_decode(code.at, code.left, code.vaddr, &insn) &&
	       insn.flow != FLOW_INDIRECT_JUMP) {
		bytes_take(&code, insn.size);
		if ((insn.flow == FLOW_JUMP || insn.flow == FLOW_BRANCH) &&
		    range_holds(range, insn.target))
			furthest = MAX(furthest, insn.target);
		if ((insn.flow == FLOW_JUMP || insn.flow == FLOW_RETURN) && furthest < code.vaddr)
			return code.vaddr;
	}
	return range.end;
}

/*
 * A piece ends at the next one or with its section, at the latest. So does one of unknown size,
 * unless the symbols of other functions in between may have been stripped.
 */
static void settle_ends(const struct image *image, struct piece *pieces)
{
	for (size_t i = 0; i < arrlenu(pieces); i++) {
		struct range *range = &pieces[i].range;
		uint64_t limit = image->code[COUNT_BELOW(image->code, end, range->start + 1)].end;
		if (i + 1 < arrlenu(pieces) && pieces[i + 1].range.start < limit)
			limit = pieces[i + 1].range.start;
		if (range->end == range->start && image->internal->is_stripped)
			range->end = end_of_flow(image, (struct range){ range->start, limit });
		else if (range->end == range->start || range->end > limit)
			range->end = limit;
		pieces[i].owner = NO_INDEX;
		pieces[i].function = NO_INDEX;
	}
}

static int compare_names(const void *a, const void *b)
{
	const struct symbol *left = a;
	const struct symbol *right = b;
	int order = strcmp(left->name, right->name);
	return order ? order : COMPARE(left->unit, right->unit);
}

/* A symbol of that very name counts as after it, so that a search finds the first of them. */
static int compare_as_lower_bound(const void *symbol, const void *name)
{
	return strcmp(((const struct symbol *)symbol)->name, name) < 0 ? -1 : 1;
}

/* BOLT drops the units, and lists a function's parts just before it. */
static int distance_in_table(const struct symbol *part, const struct symbol *owner)
{
	const int most_parts = 3;
	int distance = (int)owner->order - (int)part->order;
	return distance > 0 ? distance : most_parts - distance;
}

/* A static function of the cold part's own unit, or else a global, which may have been hidden. */
static const struct symbol *find_owner(const struct symbol *by_name, const struct symbol *cold)
{
	AUTO(free) char *name = xasprintf("%.*s", (int)owner_name_length(cold->name), cold->name);
	size_t low = COUNT_UP_TO(by_name, name, compare_as_lower_bound);
	const struct symbol *own = NULL, *other = NULL;
	for (size_t i = low; i < arrlenu(by_name) && strcmp(by_name[i].name, name) == 0; i++) {
		const struct symbol *symbol = &by_name[i];
		if (symbol->unit == cold->unit &&
		    (!own || distance_in_table(cold, symbol) < distance_in_table(cold, own)))
			own = symbol;
		if (!other || other->unit != 0)
			other = symbol;
	}
	return own ?: other;
}

#define BY_CALL (1U << FLOW_CALL)
#define BY_BRANCH (1U << FLOW_BRANCH)
#define BY_ANY_JUMP (1U << FLOW_JUMP | BY_BRANCH)

/* Whether some instruction of `from` leads to an address in `to`, in one of these ways. */
static bool transfers(const struct image *image, struct range from, unsigned int ways,
		      struct range to)
{
	struct bytes rest = image_bytes_from(image, from.start);
	struct bytes code = bytes_take(&rest, from.end - from.start);
	struct insn insn;
	for (; code.left && insn_decode(code.at, code.left, code.vaddr, &insn);
	     bytes_take(&code, insn.size))
		if (ways >> insn.flow & 1 && range_holds(to, insn.target))
			return true;
	return false;
}

static struct piece *piece_starting_at(struct piece *pieces, uint64_t vaddr)
{
	struct piece *piece = LAST_UP_TO(pieces, range.start, vaddr);
	return piece && piece->range.start == vaddr ? piece : NULL;
}

static struct symbol *list_possible_owners(const struct image *image)
{
	struct symbol *by_name = NULL;
	FOR_EACH(symbol, image->symbols)
		if (symbol->in_code && is_function(symbol) && !owner_name_length(symbol->name))
			arrput(by_name, *symbol);
	ARRAY_SORT(by_name, compare_names);
	return by_name;
}

static void attach_cold_part(const struct image *image, struct piece *pieces,
			     const struct symbol *cold, struct piece *owner)
{
	if (is_empty_cold_part(cold)) {
		owner->empty_part = cold->vaddr;
		return;
	}
	struct piece *part = piece_starting_at(pieces, cold->vaddr);
	/* clang also gives a numbered name to cold code that it has made a function of. */
	bool is_numbered = isdigit((unsigned char)cold->name[strlen(cold->name) - 1]);
	if (part && part->symbol == cold &&
	    !(owner->symbol && owner_name_length(owner->symbol->name)) &&
	    !(is_numbered && transfers(image, owner->range, BY_CALL, part->range)))
		part->owner = owner - pieces;
}

static void attach_cold_parts(const struct image *image, struct piece *pieces)
{
	AUTO(arrfree) struct symbol *by_name = NULL;
	FOR_EACH(symbol, image->symbols) {
		if (symbol->type == STT_OBJECT || !owner_name_length(symbol->name))
			continue;
		if (!by_name)
			by_name = list_possible_owners(image);
		const struct symbol *found = find_owner(by_name, symbol);
		struct piece *owner = found ? piece_starting_at(pieces, found->vaddr) : NULL;
		if (owner)
			attach_cold_part(image, pieces, symbol, owner);
	}
}

static bool starts_inside_frame(const struct image *image, struct range range)
{
	AUTO(arrfree) struct cfa_row *rows = NULL;
	image_cfa_rows(image, range, &rows);
	return rows && rows[0].reg != REG_NONE &&
	       (rows[0].reg != REG_SP || rows[0].offset != sizeof(uint64_t));
}

static struct range middle_of(struct range range)
{
	return (struct range){ range.start + 1, range.end };
}

/* Cold parts are linked before the rest. gcc's tail calls are plain jumps, to a piece's start. */
static bool is_cold_part_of(const struct image *image, struct range part, struct range owner)
{
	if (starts_inside_frame(image, owner))
		return false;
	if (starts_inside_frame(image, part))
		return part.start < owner.start || transfers(image, owner, BY_ANY_JUMP, part);
	return part.start < owner.start && (transfers(image, owner, BY_BRANCH, part) ||
					    transfers(image, owner, BY_ANY_JUMP, middle_of(part)) ||
					    transfers(image, part, BY_ANY_JUMP, middle_of(owner)));
}

/* With no name to go by: gcc writes a cold part's unwind entry straight after its function's. */
static void attach_nameless_parts(const struct image *image, struct piece *pieces)
{
	FOR_EACH(piece, pieces) {
		if (piece->symbol)
			continue;
		struct piece *owner =
			piece_starting_at(pieces, fde_at(image, piece->range.start)->previous);
		if (owner && owner->owner == NO_INDEX &&
		    is_cold_part_of(image, piece->range, owner->range))
			piece->owner = owner - pieces;
	}
}

static const char *name_piece(struct image *image, const struct piece *piece)
{
	if (piece->symbol)
		return piece->symbol->name;
	arrput(image->internal->made_names, xasprintf("sub_%" PRIx64, piece->range.start));
	return arrlast(image->internal->made_names);
}

static void add_function(struct image *image, struct piece *piece)
{
	struct function function = {
		.name = name_piece(image, piece),
		.entry = piece->range.start,
		.empty_part = piece->empty_part,
		.exported = piece->exported,
	};
	if (image_thunk_at(image, function.entry).kind != THUNK_NONE)
		return;
	arrput(function.parts, piece->range);
	arrtrim(function.parts);
	piece->function = arrlenu(image->functions);
	arrput(image->functions, function);
}

/* Each call is looked up. With about a stride for each part, that takes a step or two. */
static void index_parts(struct image_internal *internal)
{
	const struct owned_range *parts = internal->parts;
	if (!parts)
		return;
	uint64_t span = arrlast(parts).range.start - parts->range.start;
	while (span >> internal->stride_shift > arrlenu(parts))
		internal->stride_shift++;
	FOR_EACH(part, parts)
		while (arrlenu(internal->parts_below) <= (part->range.start - parts->range.start) >>
		       internal->stride_shift)
			arrput(internal->parts_below, part - parts);
	arrput(internal->parts_below, arrlenu(parts));
}

void image_find_functions(struct image *image)
{
	AUTO(arrfree) struct piece *pieces = pieces_from_symbols(image);
	add_pieces_from_fdes(image, &pieces);
	settle_ends(image, pieces);
	attach_cold_parts(image, pieces);
	attach_nameless_parts(image, pieces);
	FOR_EACH(piece, pieces)
		if (piece->owner == NO_INDEX)
			add_function(image, piece);
	FOR_EACH(piece, pieces) {
		uint32_t function =
			piece->owner == NO_INDEX ? piece->function : pieces[piece->owner].function;
		if (function == NO_INDEX)
			continue;
		if (piece->owner != NO_INDEX)
			arrput(image->functions[function].parts, piece->range);
		arrput(image->internal->parts, ((struct owned_range){ piece->range, function }));
	}
	index_parts(image->internal);
}

const struct function *image_function_at(const struct image *image, uint64_t vaddr)
{
	const struct owned_range *parts = image->internal->parts;
	const uint32_t *below = image->internal->parts_below;
	if (!below || vaddr < parts->range.start)
		return NULL;
	below += MIN((vaddr - parts->range.start) >> image->internal->stride_shift,
		     arrlenu(below) - 2);
	size_t count = below[0] + count_below(parts + below[0], below[1] - below[0], sizeof(*parts),
					      0, vaddr + 1);
	const struct owned_range *part = count ? &parts[count - 1] : NULL;
	return part && vaddr < part->range.end ? &image->functions[part->function] : NULL;
}
