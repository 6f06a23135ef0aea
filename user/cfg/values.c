/*
 * To evaluate a register at an instruction, it finds the instructions that may have written it last
 * (its reaching definitions), and evaluates their operands in turn. Only the few forms of which the
 * address of a table's entry is made are understood; everything else is an unknown number.
 */
#include "cfg/values.h"

enum {
	MAX_DEPTH = 10,
	MAX_SEARCHES = 200,
};

/* A path still to follow: what is in `location` just after the instruction? */
struct path {
	uint32_t insn;
	struct location location;
};

struct definitions {
	uint32_t insns[MAX_VALUES];
	size_t count;
	bool reaches_entry; /* Or it may: the search was given up. */
	bool follows_dispatches;
	struct location dispatched; /* If so, what the location is at the jumps. */
	bool follows_throws;
};

/* What a location may hold at any of the jumps whose targets are not known. */
struct dispatched {
	struct location location;
	struct definitions found;
};

struct tracker tracker_new(const struct listing *listing)
{
	return (struct tracker){ .listing = listing,
				 .visits = xcalloc(arrlenu(listing->infos), sizeof(uint32_t)) };
}

void tracker_free(struct tracker *tracker)
{
	free(tracker->visits);
	arrfree(tracker->paths);
	arrfree(tracker->dispatched);
}

void tracker_forget(struct tracker *tracker)
{
	arrclear(tracker->dispatched);
}

struct location location_of(const struct insn *insn, uint8_t which)
{
	struct location location = { .reg = which, .operand = insn->operand };
	if (insn->operand.base == REG_IP)
		location.operand.displacement = (int32_t)insn->target;
	return location;
}

bool location_equal(struct location a, struct location b)
{
	return a.reg == b.reg &&
	       (a.reg != IN_OPERAND ||
		(a.operand.base == b.operand.base && a.operand.index == b.operand.index &&
		 a.operand.scale == b.operand.scale &&
		 a.operand.displacement == b.operand.displacement));
}

static bool defines(const struct insn *insn, struct location location)
{
	if (location.reg == IN_OPERAND)
		return insn->stores && location_equal(location, location_of(insn, IN_OPERAND));
	/* gcc keeps values in any register that it knows the callee to leave alone. */
	return (insn->writes & REG_BIT(location.reg)) ||
	       (insn_is_call(insn) && location.reg == REG_RESULT);
}

/* Renames a place in memory from after an instruction to before it; false if it has no name. */
static bool rename_before(const struct insn *insn, struct location *location)
{
	if (location->reg != IN_OPERAND)
		return true;
	if (location->operand.base != REG_SP)
		return !(insn->writes & REG_BIT(location->operand.base));
	location->operand.displacement =
		(int32_t)((int64_t)location->operand.displacement + insn->sp_change);
	return !insn->sets_sp;
}

static void add_path(struct tracker *tracker, uint32_t insn, struct location location)
{
	if (tracker->visits[insn] == tracker->search)
		return;
	tracker->visits[insn] = tracker->search;
	arrput(tracker->paths, ((struct path){ insn, location }));
}

/* Padding or a jump's target after a call suggests that the call does not return. */
static bool may_not_fall_into(const struct listing *listing, uint32_t insn)
{
	const struct insn *insns = listing->graph->insns;
	return insn_is_call(&insns[insn - 1]) &&
	       (insns[insn].is_padding || listing->infos[insn].last_predecessor != NO_INDEX);
}

static void add_throwers(struct tracker *tracker, struct location location,
			 struct definitions *found)
{
	found->follows_throws = true;
	FOR_EACH(listed, tracker->listing->sites)
		if (!listed->site.is_tail)
			add_path(tracker, listed->insn, location);
}

static void add_predecessors(struct tracker *tracker, uint32_t insn, struct location location,
			     struct definitions *found)
{
	const struct listing *listing = tracker->listing;
	const struct insn_info *info = &listing->infos[insn];
	found->reaches_entry |= insn == 0;
	if (insn > 0 && listing_continues(listing, insn - 1) &&
	    !(tracker->is_strict && may_not_fall_into(listing, insn)))
		add_path(tracker, insn - 1, location);
	for (uint32_t i = info->last_predecessor; i != NO_INDEX;
	     i = listing->predecessors[i].previous)
		add_path(tracker, listing->predecessors[i].from, location);
	if (info->is_landing_pad && tracker->follows_throws && !found->follows_throws)
		add_throwers(tracker, location, found);
	if (tracker->is_strict || found->follows_dispatches ||
	    !(info->is_label || listing_is_orphan(listing, insn)))
		return;
	found->follows_dispatches = true;
	found->dispatched = location;
}

static void add_definition(const struct tracker *tracker, struct definitions *found, uint32_t insn)
{
	for (size_t i = 0; i < found->count; i++)
		if (found->insns[i] == insn)
			return;
	if (found->count < MAX_VALUES)
		found->insns[found->count++] = insn;
	else if (!tracker->follows_throws)
		found->reaches_entry = true;
	else if (found->follows_throws && tracker->listing->graph->insns[insn].source == REG_SP)
		found->insns[0] = insn;
}

static void follow_paths(struct tracker *tracker, struct definitions *found)
{
	while (arrlenu(tracker->paths)) {
		struct path path = arrpop(tracker->paths);
		const struct insn *insn = &tracker->listing->graph->insns[path.insn];
		if (found->count == MAX_VALUES && !tracker->follows_throws)
			found->reaches_entry = true;
		else if (defines(insn, path.location))
			add_definition(tracker, found, path.insn);
		else if (rename_before(insn, &path.location))
			add_predecessors(tracker, path.insn, path.location, found);
	}
}

/* In an interpreter, the search from each jump comes to this one, through the whole function. */
static struct definitions definitions_at_dispatches(struct tracker *tracker,
						    struct location location)
{
	FOR_EACH(known, tracker->dispatched)
		if (location_equal(known->location, location))
			return known->found;
	struct definitions found = { .follows_dispatches = true };
	tracker->search++;
	tracker->last_search++;
	FOR_EACH(dispatch, tracker->listing->dispatches)
		if (!dispatch->is_resolved)
			add_path(tracker, dispatch->insn, location);
	follow_paths(tracker, &found);
	arrput(tracker->dispatched, ((struct dispatched){ location, found }));
	return found;
}

/* The instructions that may have been the last to write to a location, before `user` runs. */
static struct definitions find_definitions(struct tracker *tracker, struct location location,
					   uint32_t user)
{
	struct definitions found = { 0 };
	if (tracker->search == tracker->last_search)
		return found;
	tracker->search++;
	add_predecessors(tracker, user, location, &found);
	follow_paths(tracker, &found);
	if (!found.follows_dispatches)
		return found;
	struct definitions further = definitions_at_dispatches(tracker, found.dispatched);
	found.reaches_entry |= further.reaches_entry;
	found.follows_throws |= further.follows_throws;
	for (size_t i = 0; i < further.count; i++)
		add_definition(tracker, &found, further.insns[i]);
	return found;
}

static struct value constant(uint64_t number)
{
	return (struct value){ .kind = VALUE_CONSTANT, .offset = number };
}

static struct value scaled(uint8_t reg, uint32_t insn, uint32_t scale)
{
	return (struct value){
		.kind = VALUE_SCALED, .scale = scale, .index_reg = reg, .index_insn = insn
	};
}

static struct value unknown(void)
{
	return scaled(REG_NONE, NO_INDEX, 1);
}

static struct values only(struct value value)
{
	return (struct values){ .items = { value }, .count = 1 };
}

static void add_value(struct values *values, struct value value)
{
	for (size_t i = 0; i < values->count; i++) {
		struct value *other = &values->items[i];
		if (other->kind != value.kind || other->offset != value.offset ||
		    other->table != value.table || other->scale != value.scale)
			continue;
		if (other->index_insn != value.index_insn)
			other->index_reg = REG_NONE;
		return;
	}
	if (values->count < MAX_VALUES)
		values->items[values->count++] = value;
}

static struct value sum(struct value a, struct value b)
{
	if (a.kind == VALUE_STACK || b.kind == VALUE_STACK)
		return (struct value){ .kind = VALUE_STACK };
	if (a.kind != VALUE_CONSTANT && b.kind != VALUE_CONSTANT)
		return unknown();
	struct value result = a.kind == VALUE_CONSTANT ? b : a;
	result.offset = a.offset + b.offset;
	return result;
}

static struct values sums(struct values a, struct values b)
{
	struct values results = { 0 };
	for (size_t i = 0; i < a.count; i++)
		for (size_t j = 0; j < b.count; j++)
			add_value(&results, sum(a.items[i], b.items[j]));
	return results;
}

static struct values results_of(struct tracker *tracker, uint32_t index, int depth);

static struct values defined_values(struct tracker *tracker, const struct definitions *found,
				    struct location location, int depth)
{
	struct values values = { 0 };
	for (size_t i = 0; i < found->count; i++) {
		const struct insn *insn = &tracker->listing->graph->insns[found->insns[i]];
		struct values results = insn->destination == location.reg
						? results_of(tracker, found->insns[i], depth + 1)
						: only(unknown());
		for (size_t j = 0; j < results.count; j++)
			add_value(&values, results.items[j]);
	}
	if (found->reaches_entry || found->count == 0)
		add_value(&values, unknown());
	return values;
}

static struct values register_values(struct tracker *tracker, uint8_t reg, uint32_t user, int depth)
{
	if (reg == REG_NONE)
		return only(constant(0));
	if (reg == REG_SP)
		return only((struct value){ .kind = VALUE_STACK });
	struct location location = { .reg = reg };
	struct definitions found = find_definitions(tracker, location, user);
	return defined_values(tracker, &found, location, depth);
}

static struct values addresses(struct tracker *tracker, uint32_t index, int depth)
{
	const struct insn *insn = &tracker->listing->graph->insns[index];
	const struct operand *operand = &insn->operand;
	if (operand->base == REG_IP)
		return only(constant(insn->target));
	struct values indexes = operand->scale > 1
					? only(scaled(operand->index, index, operand->scale))
					: register_values(tracker, operand->index, index, depth);
	return sums(sums(register_values(tracker, operand->base, index, depth), indexes),
		    only(constant(operand->displacement)));
}

/* What the function itself put in the operand's memory, or else entries of tables. */
static struct values loaded_values(struct tracker *tracker, uint32_t index, uint32_t size,
				   int depth)
{
	const struct insn *insn = &tracker->listing->graph->insns[index];
	if (insn->operand.index == REG_NONE && insn->operand.base != REG_IP) {
		struct location location = location_of(insn, IN_OPERAND);
		struct definitions found = find_definitions(tracker, location, index);
		if (found.count)
			return defined_values(tracker, &found, location, depth);
	}
	struct values places = addresses(tracker, index, depth);
	struct values values = { 0 };
	for (size_t i = 0; i < places.count; i++) {
		struct value entry = places.items[i];
		entry.is_single = entry.kind == VALUE_CONSTANT;
		bool is_entry =
			entry.offset && size > 1 &&
			(entry.is_single || (entry.kind == VALUE_SCALED && entry.scale == size));
		entry.scale = size;
		entry.kind = VALUE_ENTRY;
		entry.table = entry.offset;
		entry.offset = 0;
		add_value(&values, is_entry ? entry : unknown());
	}
	return values;
}

static struct values operand_values(struct tracker *tracker, uint32_t index, uint8_t which,
				    uint32_t size, int depth)
{
	if (which == REG_NONE)
		return only(unknown());
	if (which == IN_IMMEDIATE)
		return only(constant(tracker->listing->graph->insns[index].immediate));
	if (which == IN_OPERAND)
		return loaded_values(tracker, index, size, depth);
	return register_values(tracker, which, index, depth);
}

static struct values extend_signs(struct values values, uint32_t size)
{
	for (size_t i = 0; i < values.count; i++)
		values.items[i].is_signed |= values.items[i].scale == size;
	return values;
}

static struct values results_of(struct tracker *tracker, uint32_t index, int depth)
{
	const struct insn *insn = &tracker->listing->graph->insns[index];
	switch (depth < MAX_DEPTH ? insn->action : ACTION_OTHER) {
	case ACTION_MOVE:
		return operand_values(tracker, index, insn->source, insn->source_width, depth);
	case ACTION_MOVE_SIGNED:
		return extend_signs(
			operand_values(tracker, index, insn->source, insn->source_width, depth),
			insn->source_width);
	case ACTION_ADDRESS:
		return addresses(tracker, index, depth);
	case ACTION_ADD:
		return sums(
			operand_values(tracker, index, insn->destination, insn->width, depth),
			operand_values(tracker, index, insn->source, insn->source_width, depth));
	case ACTION_SUBTRACT:
	case ACTION_AND:
		return sums(operand_values(tracker, index, insn->destination, insn->width, depth),
			    only(unknown()));
	case ACTION_SHIFT_LEFT:
		if (insn->source == IN_IMMEDIATE && insn->destination < REG_IP &&
		    insn->immediate >= 1 && insn->immediate <= 3)
			return only(scaled(insn->destination, index, 1U << insn->immediate));
		return only(unknown());
	default:
		return only(unknown());
	}
}

struct values tracker_jump_targets(struct tracker *tracker, uint32_t insn)
{
	const struct operand *operand = &tracker->listing->graph->insns[insn].operand;
	tracker->last_search = tracker->search + MAX_SEARCHES;
	return operand_values(tracker, insn, operand->in_memory ? IN_OPERAND : operand->base,
			      sizeof(uint64_t), 0);
}

struct values tracker_register(struct tracker *tracker, enum reg reg, uint32_t insn)
{
	tracker->last_search = tracker->search + MAX_SEARCHES;
	return register_values(tracker, reg, insn, 0);
}

struct values tracker_results(struct tracker *tracker, uint32_t insn)
{
	tracker->last_search = tracker->search + MAX_SEARCHES;
	return results_of(tracker, insn, 0);
}
