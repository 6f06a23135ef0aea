/*
 * A sample needs the thread's context at that very moment, so each overflow of a perf event sends
 * the thread a signal, at which the loader reads it. Events count only while the process's own code
 * runs, so no system call is interrupted. The C libraries keep the signal for themselves, and let
 * no program block it. An event waits after each overflow, so that no two of its signals queue up.
 * Where perf events are forbidden, the timers of timers.c send the same signal.
 */
#include "backend/ptrace/internal.h"

#include "linux/procfs.h"
#include "process/syscalls/restart.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

struct error *sampler_enable(struct backend *backend, struct perf_event *events, int tid,
			     bool from_exec)
{
	(void)events, (void)tid, (void)from_exec;
	ptrace_of(backend)->is_sampling = true;
	return NULL;
}

static bool lacks_samples(struct tracer *tracer, struct task *task)
{
	return ptrace_of(tracer->backend)->is_sampling && task->process->space->has_traced_code &&
	       !ptrace_task_of(task)->is_sampled && !task->is_ending;
}

/* Perf events are allowed or forbidden as a whole. */
static bool uses_timers(const struct tracer *tracer)
{
	return tracer->observed.events[0].is_timer;
}

static void open_events(struct tracer *tracer, struct task *task)
{
	struct ptrace_task *own = ptrace_task_of(task);
	own->is_sampled = true;
	FOR_EACH(event, tracer->observed.events) {
		FOR_EACH(source, event->sources) {
			int fd = perf_open_with_signal(event, *source, task->tid, SAMPLE_SIGNAL);
			if (fd >= 0)
				arrput(own->samplers,
				       ((struct sampler){ .fd = fd,
							  .event = event - tracer->observed.events,
							  .periods = 1 }));
			else if (errno != ESRCH)
				tracer_warn(tracer, "some threads have no costs of %s: %s",
					    event->name, strerror(errno));
		}
	}
}

void sampler_start(struct tracer *tracer, struct task *task, int signal)
{
	if (!lacks_samples(tracer, task))
		return;
	if (uses_timers(tracer))
		timers_start(tracer, task, signal);
	else
		open_events(tracer, task);
}

void sampler_start_process(struct tracer *tracer, const struct process *process)
{
	for (size_t i = 0; i < hmlenu(tracer->tasks.by_id) && process->tasks > 1; i++) {
		struct task *task = tracer->tasks.by_id[i].value;
		if (task->process == process && lacks_samples(tracer, task) && !uses_timers(tracer))
			open_events(tracer, task);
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
		signal_action_set(tracer, task, SAMPLE_SIGNAL, IGNORING);
}

static uint32_t context_at(const struct space *space, uint64_t address)
{
	return address - ARENA_ADDRESS < space->mapped.arena
		       ? CALL_CONTEXT(space_word(space, address + CONTEXT_CALL))
		       : 0;
}

static void add_sample(struct tracer *tracer, const struct task *task, const struct registers *regs,
		       uint32_t event, uint64_t periods)
{
	const struct thread_state *state = thread_state_of(tracer, task);
	const struct space *space = task->process->space;
	uint64_t cost = periods * tracer->observed.events[event].period;
	tracer->backend->totals->sampled[event] += cost;
	if (!state || tracer->backend->settings->is_paused)
		return;
	struct sample sample = {
		.ip = registers_pc(regs),
		.period = cost,
		.open_call = open_call_at(&state->flow, registers_sp(regs)),
		.task = task->tid,
		.promoted_context =
			context_at(space, space_word(space, registers_area(regs) + AREA_CONTEXT)),
		.leaf_context = context_at(space, registers_get(regs, REG_CALL_SCRATCH)),
		.probed_context = state->flow.last_context,
		.event = event,
		.is_near_probe = registers_pc(regs) - state->flow.last_ip <= LONGEST_INSN,
	};
	arrput(ptrace_of(tracer->backend)->samples, sample);
}

/*
 * The kernel may give up a page fault when a signal is pending, and count it anew at the next
 * attempt. So while a thread stands still, samples are spread out until an attempt has none.
 */
static void ensure_progress(struct sampler *sampler, const struct perf_event *event,
			    const struct registers *regs)
{
	const uint64_t longest = 2UL * MAX_EVENTS;
	if (!perf_event_is_precise(event) || event->period >= longest)
		return;
	bool stands_still = !memcmp(&sampler->last, regs, sizeof(*regs));
	uint64_t periods = stands_still ? MIN(2 * sampler->periods, longest) : 1;
	if (periods != sampler->periods && perf_set_period(sampler->fd, periods * event->period))
		sampler->periods = periods;
	sampler->last = *regs;
}

/* Of all system calls, only io_uring's looks at the timers before it waits, and so is woken. */
static bool take_timer_signal(struct tracer *tracer, struct task *task, const siginfo_t *info,
			      const struct registers *regs)
{
	uint32_t event = info->si_value.sival_int;
	if (info->si_code != SI_TIMER || event >= arrlenu(tracer->observed.events))
		return false;
	add_sample(tracer, task, regs, event, 1 + (uint64_t)MAX(info->si_overrun, 0));
	if (registers_syscall_number(regs) == SYS_io_uring_enter)
		restart_call(tracer, task);
	return true;
}

bool sampler_take(struct tracer *tracer, struct task *task, const siginfo_t *info,
		  const struct registers *regs)
{
	if (!ptrace_of(tracer->backend)->is_sampling)
		return false;
	if (uses_timers(tracer))
		return take_timer_signal(tracer, task, info, regs);
	if (info->si_code <= 0)
		return false;
	FOR_EACH(sampler, ptrace_task_of(task)->samplers) {
		if (sampler->fd != info->si_fd)
			continue;
		add_sample(tracer, task, regs, sampler->event, sampler->periods);
		ensure_progress(sampler, &tracer->observed.events[sampler->event], regs);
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
