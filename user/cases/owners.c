/*
 * A thread or a process that a test starts is that test's guest, and the task that runs the test
 * is its host. A guest's work is the test's only if it ends while the host is still in the test.
 * Otherwise it may have served later tests too, as a pool of threads does.
 */
#include "cases/owners.h"

#include "inject/mappings.h"
#include "inject/thread_areas.h"
#include "job/test_hooks.h"
#include "linux/procfs.h"
#include "profile/tests.h"
#include "shared/runtime.h"
#include "tracee/ptrace.h"
#include "tracee/trees.h"

static enum test_role role_of(const struct tracer *tracer, uint32_t test)
{
	return test_role(tracer->observed.tests.names, test);
}

/* The task may be running, so this is where it was a moment ago. */
static uint32_t latest_context(const struct tracer *tracer, const struct task *task)
{
	if (!task->area.address)
		return thread_state_of(tracer, task)->flow.last_context;
	uint64_t pointer = space_word(task->process->space, task->area.address + AREA_CONTEXT);
	const struct live_context *context =
		pointer % ARENA_UNIT ? NULL
				     : arena_at(tracer->backend->arena, pointer - ARENA_ADDRESS,
						sizeof(*context));
	return context ? CALL_CONTEXT(context->call) : 0;
}

static const struct proc *find_proc(void *files, uint32_t function_id)
{
	const struct plan *plan = plan_of_function(files, function_id);
	return description_proc(file_description(plan->file),
				function_id - plan->request.first_function_id);
}

uint32_t owners_current_test(struct tracer *tracer, const struct task *task)
{
	const struct thread_state *state = thread_state_of(tracer, task);
	uint32_t test = task->tests.open_case ?: task->tests.owner;
	if (!state || role_of(tracer, test) != ROLE_PROGRAM)
		return test;
	struct owner_search *search = &tracer->tasks.owner_search;
	*search = (struct owner_search){ &tracer->observed, tracer->observed.tests.names, find_proc,
					 &tracer->files, search->verdicts };
	uint64_t call = state->flow.open_call;
	return owner_search_chain(search, CALL_CONTEXT(call), CALL_SITE(call))
		       ?: owner_search_chain(search, latest_context(tracer, task), NO_INDEX)
		       ?: task->tests.merged_case ?: test;
}

void owners_inherit(struct tracer *tracer, struct task *child, const struct task *parent)
{
	uint32_t test = owners_current_test(tracer, parent);
	child->tests = (struct task_tests){
		.owner = test,
		.run = parent->tests.run,
		.program = parent->tests.program,
		.host = test == parent->tests.owner ? parent->tests.host : parent->tid,
	};
}

void owners_note_exec(struct tracer *tracer, struct task *task)
{
	task->tests.listened_case = task->tests.merged_case = task->tests.program = ROOT_TEST;
	struct test_log *log = &tracer->observed.tests;
	if (!tracer->job.strategy->has_contexts || role_of(tracer, task->tests.owner) == ROLE_CASE)
		return;
	struct named_run run = commands_name_process(&tracer->tasks.command_lists, task->tid);
	if (!run.name)
		return;
	task->tests.run = task->tests.owner =
		test_log_add(log, (struct test){ .role = ROLE_RUN,
						 .name = run.name,
						 .framework = run.runner->name,
						 .parent = task->tests.run });
	task->tests.host = task->tid;
	free(run.name);
}

static bool has_cases(const struct tracer *tracer, struct space *space)
{
	for (; space->caseless_mappings < arrlenu(space->mappings); space->caseless_mappings++)
		if (file_has_cases(&tracer->job,
				   space->mappings[space->caseless_mappings].plan->file))
			return true;
	return false;
}

void owners_note_files(struct tracer *tracer, struct task *task)
{
	struct task_tests *tests = &task->tests;
	if (tests->program || task->thread == NO_INDEX || task->lender || tests->open_case ||
	    role_of(tracer, tests->owner) == ROLE_CASE || !has_cases(tracer, task->process->space))
		return;
	AUTO(free) char *path = procfs_program_path(task->tid);
	struct test program = { .role = ROLE_PROGRAM, .name = path ?: "" };
	uint32_t shared = test_log_add(&tracer->observed.tests, program);
	program.parent = tests->run;
	tests->program = test_log_add(&tracer->observed.tests, program);
	owners_give_back_trees(tracer, task);
	/* A function's case is placed by its tree alone, so that has to tell the runner's test. */
	tests->owner = tracer->job.options->test_functions ? tests->program : shared;
	tests->host = 0;
	owners_take_tree(tracer, task);
	owners_use_tree(tracer, task, task->tree, true);
}

static bool is_guest(const struct task *task)
{
	return task->tests.host && task->tests.host != task->tid &&
	       task->tree.test == task->tests.owner;
}

void owners_take_tree(struct tracer *tracer, struct task *task)
{
	task->tree = tree_take(tracer, task->process->label, task->tests.owner, window_size(task));
	struct logged_root *root = test_log_root(&tracer->observed.tests, task->tree.root);
	if (root && is_guest(task))
		root->outlives_test = true;
}

static bool host_runs_test(struct tracer *tracer, const struct task *guest)
{
	const struct task *host = hmget(tracer->tasks.by_id, guest->tests.host);
	if (role_of(tracer, guest->tests.owner) == ROLE_RUN)
		return host || guest->process->pid == guest->tests.host;
	return host && !host->is_ending &&
	       test_is_within(tracer->observed.tests.names, owners_current_test(tracer, host),
			      guest->tests.owner);
}

void owners_give_back_trees(struct tracer *tracer, struct task *task)
{
	if (task->tests.open_case) {
		tree_give_back(tracer, task, task->tree, false);
		task->tree = task->tests.outer_tree;
		task->tests.open_case = ROOT_TEST;
	}
	struct logged_root *root = test_log_root(&tracer->observed.tests, task->tree.root);
	if (root && is_guest(task) && host_runs_test(tracer, task))
		root->outlives_test = false;
	tree_give_back(tracer, task, task->tree, root && root->outlives_test);
}

void owners_use_tree(struct tracer *tracer, struct task *task, struct tree tree, bool moves_frames)
{
	struct thread_state *state = thread_state_of(tracer, task);
	struct registers regs;
	task->tree = tree;
	state->root = tree.root;
	state->moves_frames |= moves_frames;
	if (!task->area.address || !task_registers(task, &regs))
		return;
	if (tree.arena_end > task->process->space->mapped.arena) {
		struct injection injection = { .tracer = tracer, .task = task };
		mappings_keep_up(&injection);
		injection_end(&injection);
	}
	area_change_tree(task, &regs, moves_frames);
}
