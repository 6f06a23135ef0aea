/*
 * What happens when a function on probes hits one. Besides what shared/contexts.h asks of it, a
 * host defines PROBE_REGISTERS as the type of its registers, REGS_PC, REGS_SP and REGS_FLAGS.
 */
#pragma once

#include "shared/caller.h"
#include "shared/contexts.h"

/* By its offset in the registers; 0 for NO_REGISTER. */
static __u64 register_at(const PROBE_REGISTERS *regs, __u8 offset);
static struct counter_line *line_at(const struct counter_key *key); /* Or NULL. */
static int store_line(const struct counter_key *key); /* Of zeros. False if it did not. */
/* Made, all 0, if need be. NULL if there is no room. */
static struct frame_record *frame_record(struct thread_state *thread, __u64 frame);
static void trap_to_loader(struct thread_state *thread, enum trap_reason reason, __u64 address);

/* 0 if the probe has no rule for it. */
static __always_inline __u64 frame_of(const PROBE_REGISTERS *regs, const struct probe *probe)
{
	if (probe->frame_register == NO_REGISTER)
		return 0;
	__u64 address = register_at(regs, probe->frame_register) + probe->frame_offset;
	return (probe->flags & PROBE_FRAME_INDIRECT ? peek(address) : address) - 8;
}

static __always_inline __u64 target_of(const PROBE_REGISTERS *regs, const struct probe *probe)
{
	if (probe->target_kind == TARGET_UNKNOWN)
		return 0;
	__u64 address = register_at(regs, probe->base) +
			register_at(regs, probe->index) * probe->scale + probe->displacement;
	if (probe->target_kind == TARGET_MEMORY)
		return peek(address);
	return address | (__u64)(probe->target_kind == TARGET_GOT) << TARGET_IN_GOT_BIT;
}

static __always_inline struct counter_line *counter_line(const struct counter_key *key,
							 __u32 function_id)
{
	struct counter_line *line = line_at(key);
	if (line)
		return line;
	if (store_line(key)) {
		__sync_fetch_and_add(&TOTALS.counter_lines, 1);
		charge_entry(sizeof(*key) + sizeof(*line));
	}
	line = line_at(key);
	if (!line)
		lose_function(function_id);
	return line;
}

/* Each of these returns the counter's new value. */
RULE __u64 count(__u32 context, __u32 counter, __u32 function_id)
{
	struct counter_key key = { .context = context, .line = counter / LINE_COUNTERS };
	struct counter_line *line = counter_line(&key, function_id);
	return line ? __sync_add_and_fetch(&line->counts[counter % LINE_COUNTERS], 1) : 0;
}

RULE __u64 count_jump(__u32 context, __u32 jump, __s32 target, __u32 function_id)
{
	struct counter_key key = { context, jump, target, 1 };
	struct counter_line *line = counter_line(&key, function_id);
	return line ? __sync_add_and_fetch(&line->counts[0], 1) : 0;
}

static __always_inline void run_in(struct thread_state *thread, __u64 frame, __u32 context,
				   __u32 function_id)
{
	thread->flow.last_frame = frame;
	thread->flow.last_context = context;
	thread->flow.last_function_id = function_id;
}

RULE int begin_frame(struct thread_state *thread, __u64 call, __u64 frame,
		     const struct shape *shape)
{
	if (!thread || !shape)
		return 0;
	struct link_record *link = follow_link(thread, call, shape);
	if (link)
		__sync_fetch_and_add(&link->count, 1);
	__u32 context = link ? link->context : 0;
	struct context_record *entered = record_at(context);
	if (entered && context)
		note_depth(&entered->depths, thread, frame);
	run_in(thread, frame, context, shape->function_id);
	struct frame_record *record = frame ? frame_record(thread, frame) : NULL;
	if (record)
		*record = (struct frame_record){ thread->flow.open_call, context,
						 shape->function_id, 0 };
	return 0;
}

/* Another return address shows that the stack has been swapped for another coroutine's. */
static __always_inline void check_return_address(struct thread_state *thread, __u64 frame,
						 struct frame_record *record)
{
	if (record->return_address && frame == thread->flow.last_frame)
		return;
	__u64 address = peek(frame);
	if (record->return_address && record->return_address != address)
		thread->shares_stack = 1;
	record->return_address = address;
}

/* Any hit shows that the frame's calls have returned. Returns the context. */
RULE __u32 resume_frame(struct thread_state *thread, __u64 frame, const struct shape *shape)
{
	if (!thread || !shape)
		return 0;
	__u32 context =
		thread->flow.last_function_id == shape->function_id ? thread->flow.last_context : 0;
	struct frame_record *record = frame ? frame_record(thread, frame) : NULL;
	if (record && record->function_id == shape->function_id) {
		check_return_address(thread, frame, record);
		if (thread->moves_frames && frame != thread->flow.last_frame)
			record->context = adopt_frame(thread, record->context, shape);
		context = record->context;
		thread->flow.open_call = record->outer_call;
	} else if (!context) {
		context = adopt_frame(thread, 0, shape);
	}
	run_in(thread, frame, context, shape->function_id);
	return context;
}

RULE __u64 find_caller(struct thread_state *thread, const struct callee_entry *entry)
{
	return thread && entry ? resolve_caller(thread, entry) : UNKNOWN_CALL;
}

static __always_inline void enter_function(struct thread_state *thread, const struct probe *probe,
					   __u64 frame, const struct shape *shape)
{
	__u64 ip = thread->flow.last_ip;
	__u64 continuing = thread->flow.continuing_frame;
	thread->flow.continuing_frame = 0;
	if (continuing && (continuing == frame || !frame || continuing == 1))
		return;
	struct callee_entry entry = { frame, ip + probe->entry_offset, ip + probe->own_start,
				      ip + probe->own_end, 0 };
	begin_frame(thread, find_caller(thread, &entry), frame, shape);
}

static __always_inline void call_directly(struct thread_state *thread, const PROBE_REGISTERS *regs,
					  const struct probe *probe, __u64 call)
{
	struct shape callee = {
		.function_id = probe->callee,
		.is_transparent = !!(probe->flags & PROBE_CALLEE_TRANSPARENT),
	};
	__u64 frame = REGS_SP(regs) - (probe->flags & PROBE_IS_TAIL ? 0 : 8);
	begin_frame(thread, call, frame, &callee);
	if (probe->flags & PROBE_CALLEE_ENTERS)
		thread->flow.continuing_frame = frame;
}

/* A direct call to a promoted function is recorded alike, so that entering it closes it. */
static __always_inline void leave_by_tail_call(struct thread_state *thread,
					       const PROBE_REGISTERS *regs,
					       const struct probe *probe, __u64 call)
{
	struct thread_flow *flow = &thread->flow;
	__u64 target = target_of(regs, probe);
	__u64 offset = target - (REGS_PC(regs) + probe->entry_offset);
	if (offset && offset < probe->body_size) {
		if (!(probe->flags & PROBE_MAY_STAY))
			lose_function(probe->function_id);
		return;
	}
	__u64 frame = flow->last_frame ? flow->last_frame : REGS_SP(regs);
	if (!(probe->flags & PROBE_IS_TAIL))
		frame = REGS_SP(regs) - 8;
	flow->tail = (struct tail_call){ call | CALL_IS_TAIL, flow->open_call, frame, peek(frame),
					 target };
	flow->open_call = call | CALL_IS_TAIL;
}

static __always_inline __u64 count_switch(const PROBE_REGISTERS *regs, const struct probe *probe,
					  __u32 context)
{
	__s32 target = target_of(regs, probe) - (REGS_PC(regs) + probe->entry_offset);
	return count_jump(context, probe->site, target, probe->function_id);
}

static __always_inline void act(struct thread_state *thread, const PROBE_REGISTERS *regs,
				const struct probe *probe, __u32 context)
{
	__u64 call = CALL_WORD(context, probe->site);
	switch (probe->action) {
	case DO_DIRECT_CALL:
		call_directly(thread, regs, probe, call);
		break;
	case DO_OPEN_CALL:
		if (probe->flags & PROBE_IS_TAIL || probe->target_kind != TARGET_UNKNOWN)
			leave_by_tail_call(thread, regs, probe, call);
		else
			thread->flow.open_call = call;
		break;
	case DO_LOOP:
		thread->flow.continuing_frame =
			thread->flow.last_frame ? thread->flow.last_frame : 1;
		break;
	case DO_SWITCH:
		count_switch(regs, probe, context);
		break;
	case DO_SELECT:
		count(context, probe->site, probe->function_id);
		break;
	default:
		break;
	}
}

static __always_inline void count_hit(struct thread_state *thread, const PROBE_REGISTERS *regs,
				      const struct probe *probe)
{
	struct shape shape = {
		.function_id = probe->function_id,
		.is_transparent = !!(probe->flags & PROBE_IS_TRANSPARENT),
	};
	__u64 frame = frame_of(regs, probe);
	if (probe->flags & PROBE_ENTERS)
		enter_function(thread, probe, frame, &shape);
	__u32 context = resume_frame(thread, frame, &shape);
	__u32 taken = condition_holds(REGS_FLAGS(regs), probe->condition);
	if (probe->counter != NO_COUNTER)
		count(context, probe->counter, probe->function_id);
	if (probe->arm_counter != NO_COUNTER)
		count(context, probe->arm_counter + taken, probe->function_id);
	if (taken)
		act(thread, regs, probe, context);
}

static __always_inline int was_counted(__u32 context, __u32 counter)
{
	struct counter_key key = { .context = context, .line = counter / LINE_COUNTERS };
	const struct counter_line *line = line_at(&key);
	return line && line->counts[counter % LINE_COUNTERS];
}

/* With --once. The probe is removed when every arm that needs it has been seen. */
static __always_inline void mark_hit(struct thread_state *thread, const PROBE_REGISTERS *regs,
				     const struct probe *probe)
{
	__u32 function_id = probe->function_id;
	__u64 hits = count(function_id, probe->counter, function_id);
	int waiting = probe->action == DO_SWITCH;
	if (waiting)
		count_switch(regs, probe, function_id);
	if (probe->arm_counter != NO_COUNTER) {
		count(function_id,
		      probe->arm_counter + condition_holds(REGS_FLAGS(regs), probe->condition),
		      function_id);
		waiting =
			(probe->wanted_arms & 1 && !was_counted(function_id, probe->arm_counter)) ||
			(probe->wanted_arms & 2 &&
			 !was_counted(function_id, probe->arm_counter + 1));
	}
	if (!waiting || hits >= ONCE_PATIENCE)
		trap_to_loader(thread, TRAP_PROBE_DONE, REGS_PC(regs));
}

/* `thread` is NULL for one that has no state. */
static __always_inline void tally_hit(const struct probe *probe)
{
	struct trap_leader *leader = &TOTALS.traps.leaders[probe->function_id % TRAP_LEADERS];
	__u32 cost = probe->flags & PROBE_IS_STEPPED ? STEPPED_PRICE : 1;
	TOTALS.traps.cost += cost;
	if (leader->function_id == probe->function_id)
		leader->lead += cost;
	else if (leader->lead > cost)
		leader->lead -= cost;
	else
		*leader = (struct trap_leader){ probe->function_id, cost };
}

static __always_inline void serve_probe(struct thread_state *thread, const PROBE_REGISTERS *regs,
					const struct probe *probe)
{
	if (!thread) {
		lose_function(probe->function_id);
		if (probe->action == DO_DIRECT_CALL) /* The callee may have no probe of its own. */
			lose_function(probe->callee);
		return;
	}
	thread->flow.last_ip = REGS_PC(regs);
	if (SETTINGS.once)
		mark_hit(thread, regs, probe);
	else
		count_hit(thread, regs, probe);
	if (SETTINGS.tallies_traps)
		tally_hit(probe);
}
