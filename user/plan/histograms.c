/*
 * A value is followed from where the code found it, through the tree of blocks that only it leads
 * to. Each comparison there is tried on all the values of a byte, and a bin starts wherever its
 * outcome changes. A poor choice of bins only leaves arms open, since each bin's count is exact.
 */
#include "plan/histograms.h"

#include "base/search.h"

#include <string.h>
#include <sys/param.h>

enum {
	FARTHEST_BACK = 32, /* In instructions. */
	FARTHEST_ON = 160,
	MOST_FOLDED_BITS = 2,
	MOST_LISTED = 6, /* A range of so few values may be a list of them. */
	MOST_LOOKED_UP = 64,
	MOST_TARGETS = 8,
	MOST_BINS = 72,
};

/* A register holds (((value + before) & kept) | set) + after, in its first `width` bytes. */
struct formula {
	uint8_t width; /* 0 if it holds something else. */
	uint32_t fold; /* The first `and` or `or`, or NO_INDEX. */
	uint32_t before, kept, set, after;
};

/* What is known at one place of the tree. */
struct trail {
	struct formula forms[REG_IP];
	struct histogram bound; /* For the last check of an upper bound; its width is 0 if none. */
};

struct finder {
	const struct image *image;
	const struct graph *graph;
	uint32_t *only_sources; /* For each block, the only one that leads to it, or NO_INDEX. */
	bool *is_seen;		/* For each instruction: a value has been followed into it. */
	struct histogram *found;
	struct value_set starts; /* These two are of the value in hand. */
	unsigned steps_left;
};

static void value_set_add(struct value_set *set, unsigned value)
{
	if (value < BYTE_VALUES)
		set->words[value / 64] |= 1ULL << value % 64;
}

static uint32_t mask_of(uint8_t width)
{
	return width >= sizeof(uint32_t) ? UINT32_MAX : (1U << 8 * width) - 1;
}

/* As `c & ~0x20` does, which makes one of two letters. */
static bool folds_values(const struct insn *insn)
{
	if (insn->source != IN_IMMEDIATE ||
	    (insn->action != ACTION_AND && insn->action != ACTION_SET_BITS))
		return false;
	uint32_t bits = (insn->action == ACTION_AND ? ~insn->immediate : insn->immediate) &
			mask_of(insn->width);
	return bits < BYTE_VALUES / 2 && __builtin_popcount(bits) <= MOST_FOLDED_BITS;
}

/* The register from which it makes its destination in a way that can be followed, or REG_NONE. */
static uint8_t derived_from(const struct insn *insn)
{
	if (insn->destination >= REG_IP)
		return REG_NONE;
	switch (insn->action) {
	case ACTION_MOVE:
	case ACTION_MOVE_SIGNED:
		return MIN(insn->source, REG_NONE);
	case ACTION_ADDRESS:
		return insn->operand.index == REG_NONE && insn->operand.base < REG_IP
			       ? insn->operand.base
			       : REG_NONE;
	case ACTION_ADD:
	case ACTION_SUBTRACT:
		return insn->source == IN_IMMEDIATE ? insn->destination : REG_NONE;
	default:
		return folds_values(insn) ? insn->destination : REG_NONE;
	}
}

static struct formula form_after(struct formula form, const struct insn *insn, uint32_t index)
{
	form.width = MIN(form.width, insn->width);
	if (insn->action == ACTION_MOVE || insn->action == ACTION_MOVE_SIGNED) {
		form.width = MIN(form.width, insn->source_width);
	} else if (insn->action == ACTION_ADDRESS) {
		form.after += insn->operand.displacement;
	} else if (!folds_values(insn)) {
		form.after += insn->action == ACTION_ADD ? insn->immediate : -insn->immediate;
	} else if (form.fold == NO_INDEX) {
		bool sets = insn->action == ACTION_SET_BITS;
		form = (struct formula){ form.width, index, form.after,
					 sets ? UINT32_MAX : insn->immediate,
					 .set = sets ? insn->immediate : 0 };
	} else {
		form.width = 0;
	}
	return form;
}

static bool holds_for(struct formula form, const struct insn *comparison, uint8_t condition,
		      uint32_t value)
{
	uint32_t mask = mask_of(form.width), sign = mask ^ mask >> 1;
	uint32_t left = ((((value + form.before) & form.kept) | form.set) + form.after) & mask;
	uint32_t right = comparison->immediate & mask;
	if (condition == CONDITION_EQUAL)
		return left == right;
	if (condition != CONDITION_BELOW && condition != CONDITION_NOT_ABOVE) {
		left ^= sign;
		right ^= sign;
	}
	return left < right || (left == right && (condition == CONDITION_NOT_ABOVE ||
						  condition == CONDITION_NOT_GREATER));
}

/* Starts a bin wherever the outcome changes. Returns how many values it holds for. */
static unsigned divide(struct finder *finder, struct formula form, const struct insn *comparison,
		       uint8_t condition, uint16_t span[2])
{
	unsigned count = 0;
	bool held = false;
	for (unsigned value = 0; value < BYTE_VALUES; value++) {
		bool holds = holds_for(form, comparison, condition, value);
		if (holds != held)
			value_set_add(&finder->starts, value);
		span[0] = count ? span[0] : value;
		span[1] = holds ? value + 1 : span[1];
		count += held = holds;
	}
	return count;
}

static struct histogram histogram_for(const struct graph *graph, uint32_t block, uint32_t index,
				      struct formula form)
{
	uint32_t insn = form.fold == NO_INDEX ? index : form.fold;
	return (struct histogram){ block,
				   graph->insns[index].vaddr - graph->blocks[block].vaddr,
				   insn,
				   .added = (int32_t)(insn == index ? form.after : form.before),
				   .reg = graph->insns[insn].destination,
				   .width = insn < graph->blocks[block].first_insn ? 0
										   : form.width };
}

static void add_histogram(struct finder *finder, struct histogram histogram)
{
	FOR_EACH(other, finder->found)
		if (other->insn == histogram.insn)
			return;
	if (histogram.width)
		arrput(finder->found, histogram);
}

static void note_question(struct finder *finder, struct trail *trail, uint32_t block,
			  uint32_t index, uint8_t condition)
{
	const struct insn *insn = &finder->graph->insns[index];
	struct formula form = trail->forms[insn->destination];
	form.width = MIN(form.width, insn->width);
	struct histogram histogram = histogram_for(finder->graph, block, index, form);
	unsigned count = divide(finder, form, insn, condition, histogram.span);
	bool is_unsigned = condition == CONDITION_BELOW || condition == CONDITION_NOT_ABOVE;
	bool wraps = histogram.span[1] == BYTE_VALUES && (form.width > 1 || !histogram.span[0]);
	if (count < 2 || wraps || (!is_unsigned && condition != CONDITION_EQUAL))
		return;
	trail->bound = histogram;
	if (!histogram.span[0] && form.fold == NO_INDEX)
		return;
	for (unsigned value = histogram.span[0]; count <= MOST_LISTED && value < histogram.span[1];
	     value++)
		if (holds_for(form, insn, condition, value))
			value_set_add(&finder->starts, value);
	add_histogram(finder, histogram);
}

/* The block's way that jumps through a table, or NULL. */
static const struct edge *table_after(const struct graph *graph, const struct block *block)
{
	for (uint32_t i = 0; block->flow == FLOW_BRANCH && i < block->edge_count; i++) {
		const struct edge *edge = &graph->edges[block->first_edge + i];
		if (edge->to != OUTSIDE && graph->blocks[edge->to].flow == FLOW_INDIRECT_JUMP)
			return edge;
	}
	return NULL;
}

/* Its edges tell all, unless several entries have one target that is not the default. */
static void note_table(struct finder *finder, struct trail *trail, uint32_t block, uint32_t index)
{
	const struct graph *graph = finder->graph;
	const struct edge *way = table_after(graph, &graph->blocks[block]),
			  *first = &graph->edges[graph->blocks[block].first_edge],
			  *other = first + (way == first);
	const struct block *jumper = &graph->blocks[way->to];
	const struct insn *insn = &graph->insns[index];
	const struct switch_table *table = block_switch_table(graph, jumper);
	if (!table || other->to == OUTSIDE || jumper->edge_count > MOST_TARGETS)
		return;
	struct formula form = trail->forms[insn->destination];
	form.width = MIN(form.width, insn->width);
	struct histogram histogram = histogram_for(graph, block, index, form);
	unsigned count = divide(finder, form, insn, CONDITION_NOT_ABOVE, histogram.span), cases = 0;
	if (count != switch_table_count(table) ||
	    count != (unsigned)histogram.span[1] - histogram.span[0])
		return;
	for (unsigned i = 0; i < count; i++) {
		if (switch_table_target(finder->image, table, i) == graph->blocks[other->to].vaddr)
			continue;
		value_set_add(&finder->starts, histogram.span[0] + i);
		value_set_add(&finder->starts, histogram.span[0] + i + 1);
		cases++;
	}
	if (cases > jumper->edge_count - (cases < count))
		add_histogram(finder, histogram);
}

static bool compares_with_constant(const struct insn *insn)
{
	return insn->destination < REG_IP &&
	       ((insn->action == ACTION_COMPARE && insn->source == IN_IMMEDIATE &&
		 insn->immediate == (int32_t)insn->immediate) ||
		(insn->action == ACTION_TEST && insn->source == insn->destination));
}

static void note_comparison(struct finder *finder, struct trail *trail, uint32_t block,
			    uint32_t index)
{
	const struct graph *graph = finder->graph;
	if (table_after(graph, &graph->blocks[block]) &&
	    index + 1 == block_last_index(&graph->blocks[block]))
		return note_table(finder, trail, block, index);
	for (uint32_t at = index + 1; at < arrlenu(graph->insns); at++) {
		const struct insn *reader = &graph->insns[at];
		if (reader->condition != CONDITION_OTHER)
			note_question(finder, trail, block, index,
				      condition_base(reader->condition));
		if (reader->writes & REGSET_FLAGS || !insn_continues(reader))
			break;
	}
}

/* The register with which it picks a bit, or an entry of a table of the file; or REG_NONE. */
static uint8_t index_of(const struct graph *graph, const struct block *block, uint32_t at)
{
	const struct insn *insn = &graph->insns[at];
	if (insn->bit_index != REG_NONE || !insn->operand.in_memory || insn->stores ||
	    insn->action == ACTION_ADDRESS || insn->operand.index >= REG_IP)
		return insn->bit_index;
	if (insn->operand.base == REG_NONE)
		return insn->operand.index;
	while (at-- > block->first_insn) {
		const struct insn *earlier = &graph->insns[at];
		if (earlier->action != ACTION_ADDRESS || earlier->operand.base != REG_IP)
			continue;
		if (earlier->destination == insn->operand.base)
			return insn->operand.index;
		if (earlier->destination == insn->operand.index)
			return insn->operand.base;
	}
	return REG_NONE;
}

static void note_lookup(struct finder *finder, const struct histogram *bound)
{
	if (!bound->width || bound->span[1] - bound->span[0] > MOST_LOOKED_UP)
		return;
	for (unsigned value = bound->span[0]; value < bound->span[1]; value++)
		value_set_add(&finder->starts, value);
	add_histogram(finder, *bound);
}

/* The register that the instruction asks about, or REG_NONE. */
static uint8_t subject_of(const struct graph *graph, const struct block *block, uint32_t at)
{
	const struct insn *insn = &graph->insns[at];
	return compares_with_constant(insn) ? insn->destination : index_of(graph, block, at);
}

static void pass_insn(struct finder *finder, struct trail *trail, uint32_t block, uint32_t index)
{
	const struct insn *insn = &finder->graph->insns[index];
	uint8_t subject = subject_of(finder->graph, &finder->graph->blocks[block], index);
	if (subject < REG_IP && trail->forms[subject].width) {
		finder->is_seen[index] = true;
		if (compares_with_constant(insn))
			note_comparison(finder, trail, block, index);
		else
			note_lookup(finder, &trail->bound);
	}
	uint8_t source = derived_from(insn);
	struct formula made = source == REG_NONE ? (struct formula){ 0 }
						 : form_after(trail->forms[source], insn, index);
	for (regset left = insn->writes & REGSET_GENERAL; left; left &= left - 1)
		trail->forms[__builtin_ctz(left)] = made;
}

static void follow(struct finder *finder, struct trail trail, uint32_t index, uint32_t insn)
{
	const struct block *block = &finder->graph->blocks[index];
	for (; insn <= block_last_index(block) && finder->steps_left; insn++, finder->steps_left--)
		pass_insn(finder, &trail, index, insn);
	for (uint32_t i = 0; finder->steps_left && i < block->edge_count; i++) {
		uint32_t to = finder->graph->edges[block->first_edge + i].to;
		if (to != OUTSIDE && finder->only_sources[to] == index)
			follow(finder, trail, to, finder->graph->blocks[to].first_insn);
	}
}

/* Just before an instruction. */
struct origin {
	uint32_t block;
	uint32_t insn;
	uint8_t reg;
	bool is_renumbered; /* The source then asks about another value. */
};

static struct origin find_origin(const struct finder *finder, struct origin at)
{
	const struct graph *graph = finder->graph;
	for (unsigned left = FARTHEST_BACK; left; left--) {
		if (at.insn == graph->blocks[at.block].first_insn) {
			if (finder->only_sources[at.block] == NO_INDEX)
				break;
			at.block = finder->only_sources[at.block];
			at.insn = block_last_index(&graph->blocks[at.block]) + 1;
		}
		const struct insn *before = &graph->insns[at.insn - 1];
		uint8_t source = before->writes & REG_BIT(at.reg) ? derived_from(before) : at.reg;
		if (source == REG_NONE) {
			at.is_renumbered = before->action == ACTION_RENUMBER;
			break;
		}
		at = (struct origin){ at.block, at.insn - 1, .reg = source };
	}
	return at;
}

static unsigned value_set_size(const struct value_set *set)
{
	unsigned size = 0;
	for (size_t i = 0; i < COUNT_OF(set->words); i++)
		size += __builtin_popcountll(set->words[i]);
	return size;
}

static void follow_value(struct finder *finder, struct origin asked)
{
	struct origin origin = find_origin(finder, asked);
	struct trail trail = { 0 };
	size_t first = arrlenu(finder->found);
	trail.forms[origin.reg] =
		(struct formula){ sizeof(uint64_t), NO_INDEX, .kept = UINT32_MAX };
	finder->starts = (struct value_set){ 0 };
	value_set_add(&finder->starts, 0);
	value_set_add(&finder->starts, BYTE_VALUES / 2); /* From here on, it may be negative. */
	finder->steps_left = FARTHEST_ON;
	follow(finder, trail, origin.block, origin.insn);
	unsigned count = value_set_size(&finder->starts);
	if (count > MOST_BINS || origin.is_renumbered)
		arrtruncate(finder->found, first);
	for (size_t i = first; i < arrlenu(finder->found); i++) {
		finder->found[i].starts = finder->starts;
		finder->found[i].bin_count = count;
	}
}

static uint32_t *find_only_sources(const struct graph *graph)
{
	uint32_t count = arrlenu(graph->blocks), *sources = xcalloc(count, sizeof(*sources));
	AUTO(free) bool *is_entered = xcalloc(count, sizeof(*is_entered));
	memset(sources, 0xff, count * sizeof(*sources));
	FOR_EACH(edge, graph->edges) {
		if (edge->to == OUTSIDE)
			continue;
		sources[edge->to] =
			is_entered[edge->to] || edge->kind == EDGE_CASE ? NO_INDEX : edge->from;
		is_entered[edge->to] = true;
	}
	return sources;
}

/* A quick look, since few comparisons stand for several. */
static bool may_stand_for_several(const struct graph *graph, const struct block *block, uint32_t at)
{
	const struct insn *insn = &graph->insns[at];
	if (!compares_with_constant(insn))
		return index_of(graph, block, at) != REG_NONE;
	if (table_after(graph, block))
		return true;
	for (uint8_t reg = insn->destination; reg != REG_NONE && at-- > block->first_insn;) {
		const struct insn *earlier = &graph->insns[at];
		if (!(earlier->writes & REG_BIT(reg)))
			continue;
		reg = derived_from(earlier);
		if (reg != REG_NONE && earlier->action != ACTION_MOVE &&
		    earlier->action != ACTION_MOVE_SIGNED)
			return true;
	}
	return false;
}

static int compare_insns(const void *a, const void *b)
{
	return COMPARE(((const struct histogram *)a)->insn, ((const struct histogram *)b)->insn);
}

struct histogram *histograms_find(const struct image *image, const struct graph *graph)
{
	AUTO(free) uint32_t *only_sources = find_only_sources(graph);
	AUTO(free) bool *is_seen = xcalloc(arrlenu(graph->insns), sizeof(*is_seen));
	struct finder finder = { image, graph, only_sources, .is_seen = is_seen };
	FOR_EACH(block, graph->blocks)
		for (uint32_t at = block->first_insn; at <= block_last_index(block); at++)
			if (!is_seen[at] && may_stand_for_several(graph, block, at))
				follow_value(&finder, (struct origin){ block - graph->blocks, at,
								       .reg = subject_of(
									       graph, block, at) });
	ARRAY_SORT(finder.found, compare_insns);
	for (size_t i = 1; i < arrlenu(finder.found); i++)
		finder.found[i].first_bin =
			finder.found[i - 1].first_bin + finder.found[i - 1].bin_count;
	return arrtrim(finder.found);
}

const struct histogram *histograms_at(const struct histogram *histograms, uint32_t insn)
{
	size_t count = COUNT_UP_TO(histograms, &(struct histogram){ .insn = insn }, compare_insns);
	return count && histograms[count - 1].insn == insn ? &histograms[count - 1] : NULL;
}
