#include "tracee/task.h"

#include "base/clock.h"

#include <errno.h>
#include <stdio.h>

#define FROM(state) (1U << (state))

static const struct {
	const char *name;
	unsigned int sources; /* The states that can come before it. */
} states[] = {
	[TASK_RUNNING] = { "running", FROM(TASK_STOPPED) },
	[TASK_STOPPING] = { "stopping", FROM(TASK_RUNNING) | FROM(TASK_STOPPED) },
	[TASK_QUEUED] = { "queued", ~FROM(TASK_DETACHED) },
	[TASK_HELD] = { "held", FROM(TASK_STOPPED) | FROM(TASK_HELD) },
	[TASK_STOPPED] = { "stopped", ~(FROM(TASK_STOPPED) | FROM(TASK_DETACHED)) },
	[TASK_DETACHED] = { "detached", FROM(TASK_RUNNING) | FROM(TASK_STOPPED) },
};

static void print_task(const struct task *task, const char *text)
{
	fprintf(stderr,
		"covtrace: %.6f task %d of %d (%s%s%s%s, status %#x, %zu signal frames): %s\n",
		clock_now(), task->tid, task->process->pid, states[task->state].name,
		task->was_interrupted ? ", interrupted" : "", task->is_ending ? ", ending" : "",
		task->process->is_detaching ? ", detaching" : "", task->status,
		arrlenu(task->signal_frames), text);
}

void task_log(const struct task *task, const char *format, ...)
{
	static int is_on = -1;
	if (is_on < 0)
		is_on = getenv("COVTRACE_DEBUG_TASKS") != NULL;
	if (!is_on)
		return;
	int os_error = errno;
	va_list args;
	va_start(args, format);
	AUTO(free) char *text = xvasprintf(format, args);
	va_end(args);
	print_task(task, text);
	errno = os_error;
}

void task_assertion_fails(const struct task *task, const char *condition, const char *file,
			  int line)
{
	print_task(task, xasprintf("%s:%d: assertion failed: %s", file, line, condition));
	abort();
}

void task_set_state(struct task *task, enum task_state state)
{
	task_log(task, "becomes %s", states[state].name);
	TASK_ASSERT(task, states[state].sources & FROM(task->state));
	task->state = state;
}
