#include "arch/x86_64/open_entry.h"

#include "arch/x86_64/encoding.h"

static struct location last_link(const struct open_entry *entry, enum reg tables)
{
	return at_offset(tables,
			 (int32_t)(LAST_LINKS_OFFSET + entry->function_id % LAST_LINKS * 8));
}

/* Until its context is loaded, the link is in that register. */
static void check_link(struct assembler *as, const struct open_entry *entry, label other)
{
	emit(as, OP_COMPARE, entry->call, at_offset(entry->context, LINK_CALL));
	emit_branch(as, IF_NOT_EQUAL, other);
	emit_compare_32(as, at_offset(entry->context, LINK_FUNCTION), (int32_t)entry->function_id);
	emit_branch(as, IF_NOT_EQUAL, other);
}

/* It binds `found`, for a link that has been found in another way. */
static void follow_last_link(struct assembler *as, const struct open_entry *entry, label other,
			     label found)
{
	emit(as, OP_LOAD, entry->context, in_gs(AREA_TABLES));
	emit(as, OP_ADD, entry->context, last_link(entry, entry->context));
	check_link(as, entry, other);
	label_bind(as, found);
	emit_increment(as, at_offset(entry->context, LINK_COUNT));
	emit(as, OP_LOAD, entry->context, at_offset(entry->context, LINK_CONTEXT));
}

/* entry.S fills the table of recent links, and finds its place in it in the same way. */
static void find_recent_link(struct assembler *as, const struct open_entry *entry)
{
	enum reg link = entry->context;
	emit_load_constant(as, link, entry->function_id * LINK_HASH_FACTOR);
	emit_crc32(as, link, entry->call);
	emit_narrow(as, OP_AND, link, in_gs(AREA_RECENT_MASK));
	emit(as, OP_ADD, link, in_gs(AREA_TABLES));
	emit(as, OP_LOAD, link, at_offset(link, RECENT_LINKS_OFFSET));
	emit(as, OP_TEST, link, in_register(link));
	emit_branch(as, IF_EQUAL, entry->missing);
	check_link(as, entry, entry->missing);
}

static void make_last_link(struct assembler *as, const struct open_entry *entry)
{
	enum reg link = entry->context, tables = entry->call;
	emit(as, OP_LOAD, tables, in_gs(AREA_TABLES));
	emit(as, OP_SUB, link, in_register(tables));
	emit(as, OP_STORE, link, last_link(entry, tables));
	emit(as, OP_ADD, link, in_register(tables));
	if (entry->call != entry->depth)
		emit(as, OP_LOAD, entry->call, at_offset(link, LINK_CALL));
}

/* A frame in either window is one of the thread that the area is meant for. */
static void check_stack(struct assembler *as, const struct open_entry *entry, bool is_aside,
			label otherwise)
{
	if (is_aside) {
		emit_move(as, entry->context, entry->depth);
		emit_check_side_window(as, entry->context,
				       entry->home == HOME_BELOW_WINDOW ? SLOT_READ : SLOT_UNUSED,
				       otherwise);
		return;
	}
	emit(as, OP_COMPARE, entry->depth, in_gs(AREA_ENTRY_FLOOR));
	emit_branch(as, IF_BELOW, otherwise);
}

void emit_other_stack(struct assembler *as, const struct open_entry *entry)
{
	check_stack(as, entry, entry->home == HOME_IN_WINDOW, entry->missing);
	emit_jump(as, entry->inside);
}

/*
 * The function's last link is tried first, because its place does not depend on the call. The
 * processor can then go on with the context, and need not wait for a hash.
 */
void emit_open_entry(struct assembler *as, const struct open_entry *entry)
{
	label other = label_new(as), found = label_new(as);
	label_bind(as, other);
	emit_test_bits(as, entry->call, CALL_IS_TAIL);
	emit_branch(as, IF_NOT_EQUAL, entry->tail_call);
	find_recent_link(as, entry);
	make_last_link(as, entry);
	emit_jump(as, found);
	emit_align(as, CODE_ALIGNMENT);

	label_bind(as, entry->start);
	emit_save_scratch(as, entry->scratch);
	emit_depth(as, entry->depth, (struct frame_base){ REG_SP, 8, false });
	check_stack(as, entry, entry->home != HOME_IN_WINDOW, entry->outside);
	label_bind(as, entry->inside);
	emit_load_open_call(as, entry->call);
	follow_last_link(as, entry, other, found);
}

/* It leaves the call's word in its register, as that of an ordinary call. */
static void check_tail_call(struct assembler *as, const struct open_entry *entry, label function)
{
	enum reg thread = entry->context, call = entry->call;
	emit(as, OP_LOAD, thread, in_gs(AREA_THREAD));
	emit(as, OP_COMPARE, call, at_offset(thread, THREAD_TAIL_CALL));
	emit_branch(as, IF_NOT_EQUAL, entry->missing);
	emit(as, OP_COMPARE, REG_SP, at_offset(thread, THREAD_TAIL_SP));
	emit_branch(as, IF_NOT_EQUAL, entry->missing);
	emit_address_of(as, call, function);
	emit(as, OP_COMPARE, call, at_offset(thread, THREAD_TAIL_TARGET));
	emit_branch(as, IF_NOT_EQUAL, entry->missing);
	emit(as, OP_LOAD, call, at_offset(thread, THREAD_TAIL_CALL));
	emit_add_constant(as, call, -CALL_IS_TAIL);
}

void emit_tail_entry(struct assembler *as, const struct open_entry *entry, label function,
		     label then)
{
	enum reg thread = entry->context, call = entry->call;
	struct location spill = at_offset(REG_SP, FREE_SPILL);
	label other = label_new(as), found = label_new(as);
	check_tail_call(as, entry, function);
	follow_last_link(as, entry, other, found);
	emit(as, OP_STORE, entry->context, spill);
	emit(as, OP_LOAD, thread, in_gs(AREA_THREAD));
	emit(as, OP_LOAD, call, at_offset(thread, THREAD_TAIL_OUTER));
	emit(as, OP_STORE, call, at_offset(thread, THREAD_OPEN_CALL));
	emit(as, OP_LOAD, entry->context, spill);
	emit_jump(as, then);

	label_bind(as, other);
	find_recent_link(as, entry);
	make_last_link(as, entry);
	emit_jump(as, found);
}
