/*
 * A case that lasts from one hook to another gets a tree of contexts to itself, as a forked child
 * does, and the functions on the stack go on in stand-ins there. The hook itself stays where it
 * was, so no function changes its context other than at a return, and all counts stay exact.
 *
 * A case that is the hook's own function needs no end. Its context is noted as the case's, and the
 * thread gets a new tree, so that no later call finds that context again.
 */
#include "cases/hooks.h"

#include "cases/owners.h"
#include "inject/thread_areas.h"
#include "job/test_hooks.h"
#include "profile/tests.h"
#include "shared/runtime.h"
#include "tracee/ptrace.h"
#include "tracee/trees.h"

static bool is_mark(const struct profile *names, uint32_t test)
{
	return test_role(names, test) == ROLE_CASE &&
	       framework_named(names->tests[test].framework) == &mark_framework;
}

/* The case to hang a new one under, or else the program. */
static uint32_t parent_for_case(struct tracer *tracer, const struct task *task)
{
	const struct profile *names = tracer->observed.tests.names;
	uint32_t test = owners_current_test(tracer, task);
	if (is_mark(names, test))
		test = names->tests[test].parent;
	return test_role(names, test) == ROLE_CASE ? test : task->tests.program;
}

static uint32_t add_case(struct tracer *tracer, const struct test_hook *hook, const char *name,
			 uint32_t parent)
{
	return test_log_add(&tracer->observed.tests,
			    (struct test){ .role = ROLE_CASE,
					   .name = name,
					   .framework = hook->framework->name,
					   .parent = parent });
}

/* Makes this the task's open case. With ROOT_TEST, it goes back to its own tree. */
static void open_case(struct tracer *tracer, struct task *task, uint32_t test)
{
	struct task_tests *tests = &task->tests;
	struct tree left = task->tree;
	if (test == tests->open_case)
		return;
	struct tree tree =
		test ? tree_take(tracer, left.label, test, window_size(task)) : tests->outer_tree;
	/* The hook is still counting in it. */
	if (tests->open_case)
		tree_give_back(tracer, task, left, left.test == tests->open_case);
	else
		tests->outer_tree = left;
	tests->open_case = test;
	owners_use_tree(tracer, task, tree, true);
}

/* A framework within a case, as in a death test's child, is a part of that case. */
static void serve_listener(struct tracer *tracer, struct task *task, const struct hook_call *call)
{
	const struct framework *framework = call->hook->framework;
	AUTO(free) char *name = call->hook->kind == HOOK_BEGINS ? framework->read_name(call) : NULL;
	if (test_role(tracer->observed.tests.names, task->tests.owner) == ROLE_CASE)
		return;
	if (call->hook->kind == HOOK_BEGINS && !name)
		tracer_warn(tracer, "this version of %s is not known, and its cases have no names",
			    framework->name);
	open_case(tracer, task,
		  name ? add_case(tracer, call->hook, name, task->tests.program) : ROOT_TEST);
	task->tests.listened_case = task->tests.open_case;
}

static void serve_mark(struct tracer *tracer, struct task *task, const struct hook_call *call)
{
	AUTO(free) char *name = mark_framework.read_name(call);
	open_case(tracer, task,
		  name && *name ? add_case(tracer, call->hook, name, parent_for_case(tracer, task))
				: task->tests.listened_case);
}

static void renew_tree(struct tracer *tracer, struct task *task, uint32_t test)
{
	struct tree tree = task->tree;
	tree_give_back(tracer, task, tree, true);
	owners_use_tree(tracer, task, tree_take(tracer, tree.label, test, window_size(task)),
			false);
}

static void serve_function(struct tracer *tracer, struct task *task, const struct hook_call *call,
			   uint32_t function_id, bool has_context)
{
	struct test_log *log = &tracer->observed.tests;
	if (task->tests.open_case || test_role(log->names, task->tests.owner) == ROLE_CASE)
		return;
	AUTO(free) char *name = call->hook->framework->read_name(call);
	if (!name)
		return;
	uint32_t test = add_case(tracer, call->hook, name, task->tests.program);
	if (trees_are_full(tracer)) {
		task->tests.merged_case = test;
		if (task->tree.test != test_log_merge(log, test))
			renew_tree(tracer, task, test);
		return;
	}
	struct logged_call_key key = { task->tree.root, function_id };
	renew_tree(tracer, task, task->tests.owner);
	if (!has_context)
		key.root = task->tree.root;
	hmput(log->calls, key, test);
}

/* A function on probes gets its context at its entry probe, which may be still to come. */
static bool has_context(const struct plan *plan, uint32_t function_index)
{
	if (plan_promotes(plan, function_index))
		return true;
	uint32_t entry = plan->probes.functions[function_index].entry_insn;
	return entry == NO_INDEX ||
	       entry <= hook_probe_insn(
				program_graph(plan->file->program, function_index, WITH_INSNS));
}

/* A runtime that stops by a signal has put the arguments aside; see signal_self. */
static uint64_t hook_argument(const struct task *task, const struct registers *regs, int index)
{
	enum {
		FIRST_PUT_ASIDE = 24 /* Bytes below the stack pointer. */
	};
	const struct space *space = task->process->space;
	if (!space->runtime ||
	    registers_pc(regs) != space->runtime + runtime_symbol(SYMBOL_HAS_SIGNALLED))
		return registers_argument(regs, index);
	return space_word(space, registers_sp(regs) - FIRST_PUT_ASIDE - index * sizeof(uint64_t));
}

void test_hook_serve(struct tracer *tracer, struct task *task, const struct mapping *mapping,
		     uint32_t function_index)
{
	const struct plan *plan = mapping->plan;
	struct test_hook *hook = file_hook_of(plan->file, function_index);
	struct registers regs;
	if (!hook || task->thread == NO_INDEX || task->lender || !task_registers(task, &regs))
		return;
	owners_note_files(tracer, task);
	struct hook_call call = { hook,
				  task->process->space->memory,
				  mapping->bias,
				  { hook_argument(task, &regs, 0), hook_argument(task, &regs, 1) },
				  registers_sp(&regs) };
	/* Whatever function on probes ran last is waiting for this call to return. */
	if (plan_promotes(plan, function_index) || !has_context(plan, function_index))
		thread_state_of(tracer, task)->flow.last_frame = 0;
	if (hook->kind == HOOK_RUNS)
		serve_function(tracer, task, &call,
			       plan->request.first_function_id + function_index,
			       has_context(plan, function_index));
	else if (hook->framework == &mark_framework)
		serve_mark(tracer, task, &call);
	else
		serve_listener(tracer, task, &call);
}
