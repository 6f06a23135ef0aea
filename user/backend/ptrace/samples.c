/*
 * A sample needs the thread's context at that very moment, so each overflow of a perf event sends
 * the thread a signal, at which the loader reads it. Events count only while the process's own code
 * runs, so no system call is interrupted. The C libraries keep the signal for themselves, and let
 * no program block it. An event waits after each overflow, so that no two of its signals queue up.
 */
#include "backend/ptrace/internal.h"

#include "linux/procfs.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

struct error *sampler_enable(struct backend *backend, struct perf_event *events, int tid,
			     bool from_exec)
{
	(void)events, (void)tid, (void)from_exec;
	ptrace_of(backend)->is_sampling = true;
	return NULL;
}

void sampler_start(struct tracer *tracer, struct task *task)
{
	if (!ptrace_of(tracer->backend)->is_sampling || !task->process->space->has_traced_code ||
	    ptrace_task_of(task)->is_sampled || task->is_ending)
		return;
	struct ptrace_task *own = ptrace_task_of(task);
	own->is_sampled = true;
	FOR_EACH(event, tracer->observed.events) {
		FOR_EACH(source, event->sources) {
			int fd = perf_open_with_signal(event, *source, task->tid, SAMPLE_SIGNAL);
			if (fd >= 0)
				arrput(own->samplers,
				       ((struct sampler){ fd, event - tracer->observed.events }));
			else if (errno != ESRCH)
				tracer_warn(tracer, "some threads have no costs of %s: %s",
					    event->name, strerror(errno));
		}
	}
}

void sampler_stop(struct task *task)
{
	struct ptrace_task *own = task->backend_data;
	if (!own)
		return;
	FOR_EACH(sampler, own->samplers)
		close(sampler->fd);
	arrfree(own->samplers);
}

/* If covtrace dies, a last signal must do no harm. The C library's own handler passes over it. */
static void make_signal_harmless(struct tracer *tracer, struct task *task)
{
	struct ptrace_process *process = ptrace_process_of(task->process);
	if (process->survives_samples)
		return;
	process->survives_samples = true;
	struct task_status status = procfs_status(task->tid);
	if (!((status.caught | status.ignored) & SIGNAL_BIT(SAMPLE_SIGNAL)) &&
	    status.seccomp_filters <= tracer->job.own_filters)
		signal_action_swap(tracer, task, SAMPLE_SIGNAL,
				   &(struct signal_action){ .handler = (uintptr_t)SIG_IGN }, NULL);
}

static uint32_t promoted_context(const struct space *space, const struct registers *regs)
{
	uint64_t context =
		space->private_memory ? space_word(space, registers_area(regs) + AREA_CONTEXT) : 0;
	return context ? CALL_CONTEXT(space_word(space, context + CONTEXT_CALL)) : 0;
}

static void add_sample(struct tracer *tracer, const struct task *task, const struct registers *regs,
		       uint32_t event)
{
	const struct thread_state *state = thread_state_of(tracer, task);
	const struct perf_event *sampled = &tracer->observed.events[event];
	tracer->backend->totals->sampled[event] += sampled->period;
	if (!state || tracer->backend->settings->is_paused)
		return;
	struct sample sample = {
		.ip = registers_pc(regs),
		.period = sampled->period,
		.open_call = open_call_at(&state->flow, registers_sp(regs)),
		.task = task->tid,
		.promoted_context = promoted_context(task->process->space, regs),
		.probed_context = state->flow.last_context,
		.event = event,
		.is_near_probe = registers_pc(regs) - state->flow.last_ip <= LONGEST_INSN,
	};
	arrput(ptrace_of(tracer->backend)->samples, sample);
}

bool sampler_take(struct tracer *tracer, struct task *task, const siginfo_t *info,
		  const struct registers *regs)
{
	if (!ptrace_of(tracer->backend)->is_sampling)
		return false;
	FOR_EACH(sampler, ptrace_task_of(task)->samplers) {
		if (sampler->fd != info->si_fd)
			continue;
		add_sample(tracer, task, regs, sampler->event);
		make_signal_harmless(tracer, task);
		perf_await_overflow(sampler->fd);
	}
	return true;
}

/* This comes before each stop is handled, so the loader knows the contexts that it may meet. */
void sampler_collect(struct backend *backend, sample_handler *handler, void *argument)
{
	struct ptrace_backend *own = ptrace_of(backend);
	ledger_import_new(own);
	FOR_EACH(sample, own->samples)
		handler(argument, sample);
	arrclear(own->samples);
}
