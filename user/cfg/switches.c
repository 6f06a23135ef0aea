/*
 * Finds the tables behind indirect jumps. A switch's table holds distances from itself or, at a
 * fixed address, plain addresses. A computed goto may go through a table too, which the source
 * wrote out and whose entries may be copied anywhere: its targets become labels, not cases.
 * Each table that is found opens new paths, along which the next one's address may come. Paths that
 * are certain are tried first: a guessed one may bring the table of another switch.
 *
 * Nothing depends on a proof. A jump whose table is not found is taken for a computed goto, and a
 * copy looks up the target of every jump as it runs.
 */
#include "base/search.h"
#include "binary/linkage.h"
#include "cfg/bounds.h"
#include "cfg/references.h"
#include "cfg/values.h"

#include <string.h>

/* A table that this many jumps share, for this many arms in all, is an interpreter's. */
enum {
	SHARED_JUMPS = 3,
	SHARED_ARMS = 256,
};

/* Tables may overlap, so that a few bytes could make many cases. This is for one function. */
enum {
	MAX_ENTRIES = 1 << 20
};

struct table {
	struct range range;
	uint32_t *targets; /* Instructions, with repeats. */
	uint32_t *users;   /* Dispatches. */
	bool is_absolute;
	bool is_checked;
	bool holds_labels;
	bool is_only_one; /* No jump that uses it may use another. */
};

struct finder {
	struct listing *listing;
	const struct references *references;
	struct tracker tracker;
	struct table *tables;
	bool *is_solved;    /* For each dispatch. */
	size_t entry_count; /* Of the tables that were kept. */
};

static bool read_entry(const struct image *image, const struct value *table, uint64_t vaddr,
		       uint64_t *target)
{
	const uint8_t *bytes = image_bytes(image, vaddr, table->scale);
	if (!bytes)
		return false;
	uint64_t entry = 0;
	uint64_t sign = table->is_signed ? 1ULL << (8 * table->scale - 1) : 0;
	memcpy(&entry, bytes, table->scale);
	*target = table->offset ? table->offset + ((entry ^ sign) - sign)
				: image_pointer_at(image, vaddr).value;
	return true;
}

/* A case may be in a cold part that passes for a function; the cases after it still count. */
static bool may_leave_for(const struct listing *listing, const struct value *table,
			  struct bound bound, uint64_t vaddr)
{
	const struct function *function = image_function_at(listing->program->image, vaddr);
	return function && function != listing->graph->function &&
	       (bound.is_checked || (table->offset == table->table && function->entry == vaddr));
}

/* Reads entries up to the first that is none, or the bound; says whether it was the bound. */
static bool read_entries(const struct finder *finder, const struct value *value, struct bound bound,
			 struct table *table)
{
	const struct listing *listing = finder->listing;
	table->range = (struct range){ value->table, value->table };
	arrclear(table->targets);
	for (uint64_t i = 0; i < bound.count; i++, table->range.end += value->scale) {
		uint64_t vaddr;
		if (i > 0 && !bound.is_checked &&
		    references_start_object(finder->references, table->range.end))
			return false;
		if (!read_entry(listing->program->image, value, table->range.end, &vaddr))
			return false;
		uint32_t target = listing_insn_at(listing, vaddr);
		if (target != NO_INDEX)
			arrput(table->targets, target);
		else if (!function_ends_at(listing->program->image, listing->graph->function,
					   vaddr) &&
			 !may_leave_for(listing, value, bound, vaddr))
			return false;
	}
	return true;
}

static bool is_writable(const struct image *image, uint64_t vaddr)
{
	const struct segment *segment = LAST_UP_TO(image->segments, memory.start, vaddr);
	return segment && segment->writable;
}

/* A table of functions may hold this one's address, but none from its middle. */
static bool leads_only_to_entry(const struct table *table)
{
	FOR_EACH(target, table->targets)
		if (*target != 0)
			return false;
	return true;
}

static struct table read_table(const struct finder *finder, const struct value *value)
{
	const struct listing *listing = finder->listing;
	struct table table = { .is_only_one = true,
			       .is_absolute =
				       value->offset == 0 && value->scale == sizeof(uint64_t) };
	bool is_from_label = listing_insn_at(listing, value->offset) != NO_INDEX;
	bool is_from_table = value->offset == value->table || (value->is_single && value->offset);
	if (!table.is_absolute && !is_from_table && !is_from_label)
		return table;
	struct bound bound =
		value->is_single ? (struct bound){ .count = 1 }
				 : listing_find_bound(listing, value->index_reg, value->index_insn);
	table.is_checked = bound.is_checked && read_entries(finder, value, bound, &table);
	bound.is_checked = false;
	if (!table.is_checked)
		read_entries(finder, value, bound, &table);
	if (leads_only_to_entry(&table))
		arrfree(table.targets);
	table.holds_labels = is_from_label || is_writable(listing->program->image, value->table);
	return table;
}

/* NULL unless the value is an entry of a table that leads into the function. */
static struct table *find_table(struct finder *finder, const struct value *value)
{
	if (value->kind != VALUE_ENTRY)
		return NULL;
	struct table *known = NULL;
	FOR_EACH(table, finder->tables)
		if (table->range.start == value->table)
			known = table;
	if (known && known->holds_labels)
		return known;
	if (finder->entry_count > MAX_ENTRIES) {
		listing_set_irregular(finder->listing,
				      "its switch tables are over the limit of 2^20 entries");
		return NULL;
	}
	struct table table = read_table(finder, value);
	if (arrlenu(table.targets) > (known ? arrlenu(known->targets) : 0)) {
		finder->entry_count += arrlenu(table.targets);
		if (!known)
			known = memset(arraddnptr(finder->tables, 1), 0, sizeof(table));
		table.users = known->users;
		table.is_only_one = !known->users || known->is_only_one;
		arrfree(known->targets);
		*known = table;
	} else {
		arrfree(table.targets);
	}
	return known;
}

static void use_table(struct finder *finder, struct table *table, uint32_t dispatch)
{
	arrput(table->users, dispatch);
	finder->is_solved[dispatch] = true;
	size_t users = arrlenu(table->users);
	table->holds_labels |=
		users >= SHARED_JUMPS && users * arrlenu(table->targets) >= SHARED_ARMS;
	finder->listing->dispatches[dispatch].is_resolved = !table->holds_labels;
	FOR_EACH(target, table->targets) {
		if (!table->holds_labels || !finder->listing->infos[*target].is_label)
			tracker_forget(&finder->tracker);
		if (table->holds_labels)
			finder->listing->infos[*target].is_label = true;
		else
			listing_add_predecessor(finder->listing,
						finder->listing->dispatches[dispatch].insn,
						*target);
	}
}

/* A table of distances that another jump uses, and so came here by a path that does not exist. */
static bool is_taken(const struct finder *finder, const struct value *value)
{
	FOR_EACH(table, finder->tables)
		if (table->range.start == value->table && value->offset == value->table)
			return table->users;
	return false;
}

/* Leaves out the sums of one table's entry and another's address, and what is taken. */
static void drop_unlikely(const struct finder *finder, struct values *values)
{
	struct values likely = { 0 };
	for (size_t i = 0; i < values->count; i++) {
		const struct value *value = &values->items[i];
		if (value->kind == VALUE_ENTRY && value->offset == value->table &&
		    !is_taken(finder, value))
			likely.items[likely.count++] = *value;
	}
	if (likely.count)
		*values = likely;
}

static bool solve(struct finder *finder, uint32_t dispatch)
{
	uint32_t insn = finder->listing->dispatches[dispatch].insn;
	if (finder->is_solved[dispatch] ||
	    finder->listing->graph->insns[insn].flow != FLOW_INDIRECT_JUMP)
		return false;
	struct values values = tracker_jump_targets(&finder->tracker, insn);
	if (finder->tracker.is_strict &&
	    (values.count > 1 || values.items[0].offset != values.items[0].table))
		return false;
	drop_unlikely(finder, &values);
	for (size_t i = 0; i < values.count; i++) {
		struct table *table = find_table(finder, &values.items[i]);
		if (!table)
			continue;
		/* A switch's jump has one source; gcc merges all of a function's computed gotos. */
		table->holds_labels |= table->is_absolute && values.count > 1 && !table->is_checked;
		table->is_only_one &= values.count == 1;
		use_table(finder, table, dispatch);
	}
	return finder->is_solved[dispatch];
}

static bool solve_all(struct finder *finder, bool is_strict)
{
	bool found_more = false;
	finder->tracker.is_strict = is_strict;
	for (uint32_t i = 0; i < arrlenu(finder->listing->dispatches); i++)
		found_more |= solve(finder, i);
	return found_more;
}

/*
 * For the jumps that are left: any other table of distances that the function mentions has labels.
 */
static void guess_tables(struct finder *finder)
{
	struct listing *listing = finder->listing;
	if (!memchr(finder->is_solved, false, arrlenu(listing->dispatches)))
		return;
	FOR_EACH(insn, listing->graph->insns) {
		struct value value = { VALUE_ENTRY,	insn->target,	   insn->target,
				       sizeof(int32_t), .is_signed = true, .index_reg = REG_NONE };
		if (insn->action != ACTION_ADDRESS || insn->operand.base != REG_IP ||
		    image_is_code(listing->program->image, insn->target) ||
		    is_taken(finder, &value))
			continue;
		struct table *table = find_table(finder, &value);
		if (table)
			table->holds_labels = true;
	}
}

static bool has_unexplained_goto(const struct finder *finder)
{
	const struct listing *listing = finder->listing;
	for (size_t i = 0; i < arrlenu(listing->dispatches); i++) {
		struct frame_rule rule = listing->graph->frames[listing->dispatches[i].insn];
		if (!finder->is_solved[i] &&
		    (rule.reg != REG_SP || rule.offset != sizeof(uint64_t)))
			return true;
	}
	return false;
}

static void apply_labels(struct listing *listing, const struct table *table)
{
	FOR_EACH(target, table->targets)
		listing->infos[*target].is_label = true;
	FOR_EACH(user, table->users)
		listing->dispatches[*user].is_goto = true;
}

static void apply_cases(struct listing *listing, const struct table *table)
{
	arrput(listing->switch_tables, table->range);
	FOR_EACH(user, table->users) {
		struct dispatch *dispatch = &listing->dispatches[*user];
		struct switch_table known = { listing->graph->insns[dispatch->insn].vaddr,
					      table->range.start,
					      table->range.end - table->range.start,
					      table->is_absolute };
		if (!dispatch->is_goto && table->is_only_one)
			arrput(listing->graph->switch_tables, known);
		FOR_EACH(target, table->targets) {
			if (dispatch->is_goto)
				listing->infos[*target].is_label = true;
			else
				arrput(dispatch->cases, *target);
		}
	}
}

static void sort_cases(const struct listing *listing, struct dispatch *dispatch)
{
	AUTO(arrfree) uint64_t *addresses = NULL;
	FOR_EACH(target, dispatch->cases)
		arrput(addresses, listing->graph->insns[*target].vaddr);
	ARRAY_SORT(addresses, compare_leading_address);
	arrclear(dispatch->cases);
	for (size_t i = 0; i < arrlenu(addresses); i++)
		if (i == 0 || addresses[i] != addresses[i - 1])
			arrput(dispatch->cases, listing_insn_at(listing, addresses[i]));
}

static void apply_tables(struct finder *finder)
{
	bool has_goto = has_unexplained_goto(finder);
	FOR_EACH(table, finder->tables) {
		table->holds_labels |= has_goto && table->is_absolute && !table->is_checked;
		if (table->holds_labels)
			apply_labels(finder->listing, table);
	}
	FOR_EACH(table, finder->tables)
		if (!table->holds_labels)
			apply_cases(finder->listing, table);
	FOR_EACH(dispatch, finder->listing->dispatches)
		sort_cases(finder->listing, dispatch);
	ARRAY_SORT(finder->listing->graph->switch_tables, compare_leading_address);
}

void listing_find_switches(struct listing *listing, const struct references *references)
{
	if (!listing->dispatches)
		return;
	listing_read_frames(listing);
	struct finder finder = {
		.listing = listing,
		.references = references,
		.tracker = tracker_new(listing),
		.is_solved = xcalloc(arrlenu(listing->dispatches), sizeof(bool)),
	};
	while (solve_all(&finder, true) || solve_all(&finder, false))
		;
	guess_tables(&finder);
	apply_tables(&finder);
	FOR_EACH(table, finder.tables) {
		arrfree(table->targets);
		arrfree(table->users);
	}
	arrfree(finder.tables);
	free(finder.is_solved);
	tracker_free(&finder.tracker);
}

const struct switch_table *block_switch_table(const struct graph *graph, const struct block *block)
{
	uint64_t vaddr = block_last_insn(graph, block)->vaddr;
	const struct switch_table *table = LAST_UP_TO(graph->switch_tables, jump_vaddr, vaddr);
	return table && table->jump_vaddr == vaddr ? table : NULL;
}

uint64_t switch_table_target(const struct image *image, const struct switch_table *table,
			     uint32_t entry)
{
	int32_t distance;
	if (table->is_absolute)
		return image_pointer_at(image, table->vaddr + entry * sizeof(uint64_t)).value;
	memcpy(&distance,
	       image_bytes(image, table->vaddr + entry * sizeof(distance), sizeof(distance)),
	       sizeof(distance));
	return table->vaddr + distance;
}
