#include "trace/spot.h"

#include "arch/x86_64/machine.h"
#include "shared/runtime.h"
#include "trace/areas.h"
#include "trace/control.h"
#include "trace/copies.h"
#include "trace/files.h"
#include "trace/mappings.h"

uint64_t frame_address(const struct space *space, const struct frame_rule *rule,
		       const struct user_regs_struct *regs)
{
	if (rule->reg == REG_NONE)
		return 0;
	uint64_t address = register_value(regs, rule->reg) + rule->offset;
	return (rule->indirect ? space_word(space, address) : address) - 8;
}

/* `pointer` is the process's, and may be anything. */
static uint32_t context_number(const struct tracer *tracer, uint64_t pointer)
{
	const struct live_context *context =
		pointer % ARENA_UNIT
			? NULL
			: arena_at(tracer->arena, pointer - ARENA_ADDRESS, sizeof(*context));
	return context ? CALL_CONTEXT(context->call) : 0;
}

/* A task in a routine is taken to be at the call of it. */
static void leave_runtime(const struct space *space, struct spot *spot, uint64_t area)
{
	uint64_t offset = spot->ip - space->runtime;
	if (!space->runtime || offset >= runtime_size())
		return;
	bool has_anchor = offset < runtime_symbol(SYMBOL_LIBRARY_TRAP) ||
			  offset > runtime_symbol(SYMBOL_SYSCALL);
	for (unsigned int routine = 0; routine < ROUTINE_COUNT; routine++)
		has_anchor &= offset != runtime_symbol(routine);
	uint64_t anchor = has_anchor ? space_word(space, area + AREA_ANCHOR) : spot->sp;
	spot->ip = space_word(space, anchor) - 1;
	spot->sp = anchor + 8;
}

static void find_in_copy(const struct tracer *tracer, const struct space *space,
			 const struct mapping *mapping, uint64_t area, struct spot *spot)
{
	const struct position *position =
		promotion_locate(mapping->plan->promotion, spot->ip - mapping->copy.start);
	if (!position)
		return;
	spot->plan = mapping->plan;
	spot->function_index = position->function_index;
	spot->insn = position->insn;
	spot->is_inside = position->is_inside;
	spot->was_counted = position->was_counted;
	spot->context = context_number(tracer, space_word(space, area + AREA_CONTEXT));
	const struct insn *insn = &spot_graph(spot)->insns[spot->insn];
	spot->ip = mapping->bias + insn->vaddr + (position->has_returned ? insn->size : 0);
	spot->sp += position->stack_depth;
}

static bool find_in_original(const struct mapping *mapping, struct spot *spot)
{
	const struct program *program = mapping->plan->file->program;
	uint64_t vaddr = spot->ip - mapping->bias;
	spot->function_index = program_graph_at(program, vaddr);
	spot->insn = spot->function_index == NO_INDEX
			     ? NO_INDEX
			     : graph_insn_at(&program->graphs[spot->function_index], vaddr);
	spot->plan = spot->insn == NO_INDEX ? NULL : mapping->plan;
	return spot->plan;
}

struct spot spot_at(const struct space *space, uint64_t ip)
{
	const struct mapping *mapping = mapping_at(space, ip);
	struct spot spot = { .ip = ip, .bias = mapping ? mapping->bias : 0 };
	if (mapping)
		find_in_original(mapping, &spot);
	return spot;
}

static uint32_t probed_context(const struct tracer *tracer, const struct task *task,
			       const struct spot *spot, uint64_t frame)
{
	const struct thread_flow *flow = &task_state(tracer, task)->flow;
	struct frame_record record = kernel_frame(tracer->kernel, task->process->space->id, frame);
	if (record.function_id == spot_function_id(spot))
		return record.context;
	return flow->last_function_id == spot_function_id(spot) ? flow->last_context : 0;
}

/* The probe on a direct call has begun a frame of a function that is on uprobes in the same file.
 */
static bool move_to_callee(struct spot *spot, const struct thread_flow *flow)
{
	const struct graph *graphs = spot->plan->file->program->graphs;
	uint32_t callee = flow->last_function_id - spot->plan->request.first_function_id;
	if (callee >= arrlenu(graphs) || graphs[callee].unreadable ||
	    plan_promotes(spot->plan, callee))
		return false;
	spot->function_index = callee;
	spot->insn = 0;
	spot->context = flow->last_context;
	spot->is_inside = spot->began_call = true;
	spot->was_counted = false;
	return true;
}

static void find_on_uprobes(const struct tracer *tracer, const struct task *task,
			    const struct user_regs_struct *regs, enum interruption interruption,
			    struct spot *spot)
{
	const struct thread_flow *flow = &task_state(tracer, task)->flow;
	const struct graph *graph = spot_graph(spot);
	const struct insn *insn = &graph->insns[spot->insn];
	bool may_be_unfinished = interruption == BY_FAULT ||
				 (interruption == BY_DEATH && insn->probe_cost == PROBE_STEPPED);
	spot->was_counted = may_be_unfinished && flow->last_ip == regs->rip;
	if (spot->was_counted && insn->flow == FLOW_CALL && flow->last_frame == regs->rsp - 8 &&
	    move_to_callee(spot, flow))
		return;
	uint32_t entry = spot->plan->probes.functions[spot->function_index].entry_insn;
	spot->is_inside = entry == NO_INDEX || spot->insn > entry || spot->was_counted ||
			  flow->continuing_frame;
	spot->context = probed_context(
		tracer, task, spot,
		frame_address(task->process->space, &graph->frames[spot->insn], regs));
}

struct spot spot_find(struct tracer *tracer, const struct task *task,
		      const struct user_regs_struct *regs, enum interruption interruption)
{
	const struct space *space = task->process->space;
	struct spot spot = { .ip = regs->rip, .sp = regs->rsp };
	leave_runtime(space, &spot, regs->gs_base);
	const struct mapping *mapping = mapping_at(space, spot.ip);
	if (!mapping)
		return spot;
	spot.bias = mapping->bias;
	spot.ip = copy_skip_relay(space, mapping, spot.ip);
	if (range_holds(mapping->copy, spot.ip)) {
		find_in_copy(tracer, space, mapping, regs->gs_base, &spot);
		return spot;
	}
	const struct landing *landing =
		mapping->copy.end
			? promotion_landing_through(mapping->plan->promotion, spot.ip - spot.bias)
			: NULL;
	if (landing)
		spot.ip = spot.bias + landing->vaddr;
	if (find_in_original(mapping, &spot) && !plan_promotes(spot.plan, spot.function_index) &&
	    task_state(tracer, task))
		find_on_uprobes(tracer, task, regs, interruption, &spot);
	return spot;
}

uint32_t spot_running_context(const struct tracer *tracer, const struct spot *spot)
{
	const struct context_record *records = tracer->kernel->contexts;
	uint32_t id = spot->context < kernel_context_count(tracer->kernel) ? spot->context : 0;
	while (id && records[id].function_id != spot_function_id(spot))
		id = records[id].parent;
	return id;
}

void spot_break(struct tracer *tracer, const struct spot *spot, int count, bool faulted)
{
	if (!spot->is_inside)
		return;
	bool has_contexts = tracer->counting != COUNT_ONCE;
	struct break_key key = { has_contexts ? spot->context : 0, spot_function_id(spot),
				 spot->insn, spot->was_counted, faulted && !spot->began_call };
	int64_t total = hmget(tracer->breaks, key) + count;
	if (total)
		hmput(tracer->breaks, key, total);
	else
		(void)hmdel(tracer->breaks, key);
}

static bool is_landing(const struct spot *spot)
{
	const struct graph *graph = spot_graph(spot);
	const struct block *block = &graph->blocks[graph_block_at(graph, spot->ip - spot->bias)];
	return block->first_insn == spot->insn &&
	       (spot->insn == 0 || block->follows_call || block->is_landing_pad);
}

static void move_into_copy(struct tracer *tracer, const struct task *task, const struct spot *left,
			   struct spot *spot, struct user_regs_struct *regs)
{
	const struct space *space = task->process->space;
	const struct position *start =
		promotion_find_start(spot->plan->promotion, spot->function_index, spot->insn);
	uint64_t frame = frame_address(space, &spot_graph(spot)->frames[spot->insn], regs);
	bool stays = left->is_inside && left->plan == spot->plan &&
		     left->function_index == spot->function_index;
	uint64_t context = stays ? space_word(space, regs->gs_base + AREA_CONTEXT)
				 : area_frame_context(task, frame, spot_function_id(spot));
	if (!context && tracer->counting != COUNT_ONCE) {
		context = private_sink(space);
		kernel_lose_function(tracer->kernel, spot_function_id(spot));
	}
	space_write(space, regs->gs_base + AREA_CONTEXT, &context, sizeof(context));
	if (start->context_reg != REG_NONE)
		*register_in(regs, start->context_reg) = context;
	regs->rip = mapping_at(space, spot->ip)->copy.start + start->offset;
	spot->context = context_number(tracer, context);
	spot->is_inside = true;
}

void spot_move(struct tracer *tracer, const struct task *task, const struct spot *left,
	       struct user_regs_struct *regs)
{
	uint64_t ip = regs->rip;
	struct spot spot = spot_find(tracer, task, regs, BY_SIGNAL);
	if (!spot.plan)
		return;
	if (plan_promotes(spot.plan, spot.function_index) && !spot.is_inside) {
		spot = spot_at(task->process->space, ip);
		bool restarts = spot.insn == 0 && left->plan == spot.plan &&
				left->function_index == spot.function_index;
		if (!spot.plan || (is_landing(&spot) && !restarts))
			return;
		move_into_copy(tracer, task, left, &spot, regs);
	}
	spot_break(tracer, &spot, -1, false);
}

void spot_restore_callers(const struct task *task, const struct spot *spot,
			  const struct user_regs_struct *regs)
{
	const struct space *space = task->process->space;
	if (!spot->plan || !plan_promotes(spot->plan, spot->function_index))
		return;
	struct promotion *promotion = spot->plan->promotion;
	const struct graph *graphs = spot->plan->file->program->graphs;
	struct range copy = mapping_at(space, spot->ip)->copy;
	struct user_regs_struct frame_regs = *regs;
	frame_regs.rsp = spot->sp;
	for (uint32_t function_index = spot->function_index, insn = spot->insn;
	     promotion->functions[function_index].is_self_contained;) {
		uint64_t frame =
			frame_address(space, &graphs[function_index].frames[insn], &frame_regs);
		uint64_t caller = space_word(space, frame);
		const struct position *call =
			range_holds(copy, caller)
				? promotion_locate(promotion, caller - 1 - copy.start)
				: NULL;
		if (!call)
			return;
		function_index = call->function_index;
		insn = call->insn;
		caller = spot->bias + graphs[function_index].insns[insn].vaddr +
			 graphs[function_index].insns[insn].size;
		if (!space_write(space, frame, &caller, sizeof(caller)))
			return;
		frame_regs.rsp = frame + 8;
	}
}
