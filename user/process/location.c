/*
 * A stopped task may be in the runtime, in a copy, in a relay between patch and copy, or in the
 * original code. This file turns each of those into a function, an instruction and a context. It
 * also goes the other way, when a signal handler or a stray jump sends a task to an original
 * address that must be found in the copy.
 */
#include "process/location.h"

#include "arch/x86_64/machine.h"
#include "inject/copies.h"
#include "inject/hooks.h"
#include "inject/mappings.h"
#include "inject/memory.h"
#include "inject/thread_areas.h"
#include "job/files.h"
#include "shared/runtime.h"
#include "tracee/ptrace.h"

enum {
	FEW_CALLERS = 1000
};

uint64_t frame_address(const struct space *space, const struct frame_rule *rule,
		       const struct registers *regs)
{
	if (rule->reg == REG_NONE)
		return 0;
	uint64_t address = registers_get(regs, rule->reg) + rule->offset;
	return (rule->indirect ? space_word(space, address) : address) - RETURN_ADDRESS_SIZE;
}

/* `pointer` is the process's, and may be anything. */
static uint32_t context_number(const struct tracer *tracer, uint64_t pointer)
{
	const struct live_context *context =
		pointer % ARENA_UNIT ? NULL
				     : arena_at(tracer->backend->arena, pointer - ARENA_ADDRESS,
						sizeof(*context));
	return context ? CALL_CONTEXT(context->call) : 0;
}

/* A task in a routine is taken to be at the call of it. */
static void leave_runtime(const struct space *space, struct code_location *location, uint64_t area)
{
	uint64_t offset = location->ip - space->runtime;
	if (!space->runtime || offset >= runtime_size())
		return;
	if (offset >= runtime_symbol(SYMBOL_SIGACTION) &&
	    offset < runtime_symbol(SYMBOL_SIGACTION_END)) {
		location->ip = space->sigaction_call - JUMP_SIZE;
		return;
	}
	bool has_anchor = offset < runtime_symbol(SYMBOL_LIBRARY_TRAP) ||
			  offset > runtime_symbol(SYMBOL_SYSCALL);
	for (unsigned int routine = 0; routine < ROUTINE_COUNT; routine++)
		has_anchor &= offset != runtime_symbol(routine);
	uint64_t anchor = has_anchor ? space_word(space, area + AREA_ANCHOR) : location->sp;
	location->ip = space_word(space, anchor) - 1;
	location->sp = anchor + RETURN_ADDRESS_SIZE;
	if (!has_anchor && location->ip - space->runtime < runtime_size()) {
		anchor = space_word(space, area + AREA_ANCHOR); /* A routine wants memory. */
		location->ip = space_word(space, anchor) - 1;
		location->sp = anchor + RETURN_ADDRESS_SIZE;
	}
}

bool location_is_in_routines_trap(const struct space *space, const struct registers *regs)
{
	uint64_t offset = registers_pc(regs) - space->runtime;
	return space->runtime && offset >= runtime_symbol(SYMBOL_LIBRARY_TRAP) &&
	       offset < runtime_symbol(ROUTINE_START_SAMPLING) &&
	       space_word(space, registers_sp(regs)) - space->runtime < runtime_size();
}

static void find_in_copy(const struct tracer *tracer, const struct space *space,
			 const struct mapping *mapping, const struct registers *regs,
			 struct code_location *location)
{
	const struct position *position =
		promotion_locate(mapping->plan->promotion, location->ip - mapping->copy.start);
	if (!position)
		return;
	location->plan = mapping->plan;
	location->function_index = position->function_index;
	location->insn = position->insn;
	location->is_inside = position->is_inside;
	location->was_counted = position->was_counted;
	bool is_in_register = location_is_in_leaf(location) && position->context_reg != REG_NONE;
	location->context = context_number(
		tracer, is_in_register ? registers_get(regs, position->context_reg)
				       : space_word(space, registers_area(regs) + AREA_CONTEXT));
	const struct insn *insn = &location_graph(location)->insns[location->insn];
	location->ip = mapping->bias + insn->vaddr + (position->has_returned ? insn->size : 0);
	location->sp += position->stack_depth;
}

static bool find_in_original(const struct mapping *mapping, struct code_location *location)
{
	const struct program *program = mapping->plan->file->program;
	uint64_t vaddr = location->ip - mapping->bias;
	location->function_index = program_graph_at(program, vaddr);
	location->insn = location->function_index == NO_INDEX
				 ? NO_INDEX
				 : graph_insn_at(program_graph(program, location->function_index,
							       WITH_INSNS),
						 vaddr);
	location->plan = location->insn == NO_INDEX ? NULL : mapping->plan;
	return location->plan;
}

struct code_location location_at(const struct space *space, uint64_t ip)
{
	const struct mapping *mapping = mapping_at(space, ip);
	struct code_location location = { .ip = ip, .bias = mapping ? mapping->bias : 0 };
	if (mapping)
		find_in_original(mapping, &location);
	return location;
}

static uint32_t probed_context(const struct tracer *tracer, const struct task *task,
			       const struct code_location *location, uint64_t frame)
{
	const struct thread_flow *flow = &thread_state_of(tracer, task)->flow;
	struct frame_record record =
		tracer->backend->ops->get_frame(tracer->backend, task->process->space->id, frame);
	if (record.function_id == location_function_id(location))
		return record.context;
	return flow->last_function_id == location_function_id(location) ? flow->last_context : 0;
}

/*
 * The probe on a direct call has begun a frame of a function that is on uprobes in the same file.
 */
static bool move_to_callee(struct code_location *location, const struct thread_flow *flow)
{
	const struct graph *graphs = location->plan->file->program->graphs;
	uint32_t callee = flow->last_function_id - location->plan->request.first_function_id;
	if (callee >= arrlenu(graphs) || graphs[callee].unreadable ||
	    plan_promotes(location->plan, callee))
		return false;
	location->function_index = callee;
	location->insn = 0;
	location->context = flow->last_context;
	location->is_inside = location->began_call = true;
	location->was_counted = false;
	return true;
}

static void find_on_uprobes(const struct tracer *tracer, const struct task *task,
			    const struct registers *regs, enum interruption interruption,
			    struct code_location *location)
{
	const struct thread_flow *flow = &thread_state_of(tracer, task)->flow;
	const struct graph *graph = location_graph(location);
	const struct insn *insn = &graph->insns[location->insn];
	bool may_be_unfinished = interruption == BY_FAULT ||
				 (interruption == BY_DEATH && insn->probe_cost == PROBE_STEPPED);
	location->was_counted = may_be_unfinished && flow->last_ip == registers_pc(regs);
	if (location->was_counted && insn->flow == FLOW_CALL &&
	    flow->last_frame == registers_sp(regs) - RETURN_ADDRESS_SIZE &&
	    move_to_callee(location, flow))
		return;
	uint32_t entry = location->plan->probes.functions[location->function_index].entry_insn;
	location->is_inside = entry == NO_INDEX || location->insn > entry ||
			      location->was_counted || flow->continuing_frame;
	location->context = probed_context(
		tracer, task, location,
		frame_address(task->process->space, &graph->frames[location->insn], regs));
}

static struct code_location locate_task(struct tracer *tracer, const struct task *task,
					const struct registers *regs,
					enum interruption interruption)
{
	const struct space *space = task->process->space;
	struct code_location location = { .ip = registers_pc(regs), .sp = registers_sp(regs) };
	leave_runtime(space, &location, registers_area(regs));
	hooks_leave_stub(space, &location.ip, &location.sp);
	const struct mapping *mapping = mapping_at(space, location.ip);
	if (!mapping)
		return location;
	location.bias = mapping->bias;
	location.ip = copy_skip_relay(space, mapping, location.ip);
	if (range_holds(mapping->copy, location.ip)) {
		find_in_copy(tracer, space, mapping, regs, &location);
		return location;
	}
	const struct landing *landing =
		mapping->copy.end ? promotion_landing_through(mapping->plan->promotion,
							      location.ip - location.bias)
				  : NULL;
	if (landing)
		location.ip = location.bias + landing->vaddr;
	if (find_in_original(mapping, &location) &&
	    !plan_promotes(location.plan, location.function_index) && thread_state_of(tracer, task))
		find_on_uprobes(tracer, task, regs, interruption, &location);
	return location;
}

/* Each word that points just above itself stands for one function of one byte. */
static void undo_slide(const struct space *space, struct code_location *location)
{
	for (; space_word(space, location->sp) == location->sp + sizeof(uint64_t); location->ip--)
		location->sp += sizeof(uint64_t);
}

struct code_location location_of_task(struct tracer *tracer, const struct task *task,
				      const struct registers *regs, enum interruption interruption)
{
	struct code_location location = locate_task(tracer, task, regs, interruption);
	if (location.plan && !location.is_inside && !location.insn &&
	    plan_promotes(location.plan, location.function_index) &&
	    promotion_slides_into(location.plan->promotion, location.function_index))
		undo_slide(task->process->space, &location);
	return location;
}

uint32_t location_running_context(const struct tracer *tracer, const struct code_location *location)
{
	const struct backend *backend = tracer->backend;
	uint32_t id = location->context < backend_context_count(backend) ? location->context : 0;
	while (id && backend_context(backend, id)->function_id != location_function_id(location))
		id = backend_context(backend, id)->parent;
	return id;
}

void location_add_break(struct tracer *tracer, const struct code_location *location, int count,
			bool faulted)
{
	if (!location->is_inside)
		return;
	uint32_t owner = tracer->job.strategy->has_contexts ? location->context
							    : location_function_id(location);
	struct break_key key = { owner, location_function_id(location), location->insn,
				 location->was_counted, faulted && !location->began_call };
	int64_t total = hmget(tracer->observed.breaks, key) + count;
	if (total)
		hmput(tracer->observed.breaks, key, total);
	else
		(void)hmdel(tracer->observed.breaks, key);
}

static bool is_landing(const struct code_location *location)
{
	const struct graph *graph = location_graph(location);
	const struct block *block =
		&graph->blocks[graph_block_at(graph, location->ip - location->bias)];
	return block->first_insn == location->insn &&
	       (location->insn == 0 || block->follows_call || block->is_landing_pad);
}

static void move_into_copy(struct tracer *tracer, const struct task *task,
			   const struct code_location *left, struct code_location *location,
			   struct registers *regs)
{
	const struct space *space = task->process->space;
	const struct position *start = promotion_find_start(
		location->plan->promotion, location->function_index, location->insn);
	uint64_t frame =
		frame_address(space, &location_graph(location)->frames[location->insn], regs);
	bool stays = left->is_inside && left->plan == location->plan &&
		     left->function_index == location->function_index;
	bool is_leaf = location_is_in_leaf(location);
	uint64_t context = !stays ? area_frame_context(task, frame, location_function_id(location))
			   : is_leaf ? registers_get(regs, start->context_reg)
				     : space_word(space, registers_area(regs) + AREA_CONTEXT);
	if (!context && tracer->job.strategy->has_contexts) {
		context = SINK_ADDRESS;
		tracer->backend->ops->lose_function(tracer->backend,
						    location_function_id(location));
	}
	if (!is_leaf)
		space_write_or_warn(space, registers_area(regs) + AREA_CONTEXT, &context,
				    sizeof(context), "a thread's context");
	if (start->context_reg != REG_NONE)
		registers_set(regs, start->context_reg, context);
	registers_set_pc(regs, mapping_at(space, location->ip)->copy.start + start->offset);
	location->context = context_number(tracer, context);
	location->is_inside = true;
}

void location_jump(struct tracer *tracer, const struct task *task, const struct code_location *left,
		   struct registers *regs)
{
	uint64_t ip = registers_pc(regs);
	struct code_location location = location_of_task(tracer, task, regs, BY_SIGNAL);
	if (!location.plan)
		return;
	if (plan_promotes(location.plan, location.function_index) && !location.is_inside) {
		location = location_at(task->process->space, ip);
		bool restarts = location.insn == 0 && left->plan == location.plan &&
				left->function_index == location.function_index;
		if (!location.plan || (is_landing(&location) && !restarts))
			return;
		move_into_copy(tracer, task, left, &location, regs);
	}
	location_add_break(tracer, &location, -1, false);
}

static bool lose_context(struct tracer *tracer, uint64_t pointer)
{
	uint32_t id = context_number(tracer, pointer);
	if (!id || id >= backend_context_count(tracer->backend))
		return false;
	tracer->backend->ops->lose_function(tracer->backend,
					    backend_context(tracer->backend, id)->function_id);
	return true;
}

void location_disown_call(struct tracer *tracer, uint64_t caller, struct registers *regs)
{
	lose_context(tracer, caller);
	if (lose_context(tracer, registers_get(regs, REG_CALL_SCRATCH)))
		registers_set(regs, REG_CALL_SCRATCH, SINK_ADDRESS);
}

/* False if there are more than `most`. */
static bool walk_callers(const struct task *task, const struct code_location *location,
			 const struct registers *regs, bool restores, size_t most)
{
	const struct space *space = task->process->space;
	if (!location->plan || !plan_promotes(location->plan, location->function_index))
		return true;
	struct promotion *promotion = location->plan->promotion;
	const struct program *program = location->plan->file->program;
	const struct graph *graph = location_graph(location);
	struct range copy = mapping_at(space, location->ip)->copy;
	struct registers frame_regs = *regs;
	registers_set_sp(&frame_regs, location->sp);
	for (uint32_t insn = location->insn; promotion->functions[graph->index].is_self_contained ||
					     promotion->functions[graph->index].is_leaf;) {
		uint64_t frame = frame_address(space, &graph->frames[insn], &frame_regs);
		uint64_t caller = space_word(space, frame);
		const struct position *call =
			range_holds(copy, caller)
				? promotion_locate(promotion, caller - 1 - copy.start)
				: NULL;
		if (!call)
			return true;
		if (!most--)
			return false;
		graph = program_graph(program, call->function_index, WITH_INSNS);
		insn = call->insn;
		caller = location->bias + graph->insns[insn].vaddr + graph->insns[insn].size;
		if (restores && !space_write(space, frame, &caller, sizeof(caller)))
			return true;
		registers_set_sp(&frame_regs, frame + RETURN_ADDRESS_SIZE);
	}
	return true;
}

void location_restore_callers(const struct task *task, const struct code_location *location,
			      const struct registers *regs)
{
	walk_callers(task, location, regs, true, SIZE_MAX);
}

bool location_has_few_callers(const struct task *task, const struct code_location *location,
			      const struct registers *regs)
{
	return walk_callers(task, location, regs, false, FEW_CALLERS);
}
