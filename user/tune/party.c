/*
 * A task that is busy traps when it is summoned, and stays at that stop since the loader is here.
 * One that sleeps in untraced code stays asleep if only the others or the loader could wake it; a
 * signal would stop it first. One that may wake by itself is stopped once all others stand, if the
 * kernel takes its sleep up again with the same deadline. Any other sleep puts the tuning off.
 */
#include "tune/party.h"

#include "base/clock.h"
#include "inject/mappings.h"
#include "inject/memory.h"
#include "job/files.h"
#include "process/signals.h"
#include "process/syscalls/restart.h"
#include "tracee/ptrace.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	MICROSECONDS_BETWEEN_LOOKS = 50
};

/* From the best to the worst. */
enum stance {
	STANDS,
	DOZES,
	RUNS,
	IS_STOPPED_ELSEWHERE,
	IS_UNFIT,
};

static bool maps_plan(const struct space *space, const struct plan *plan)
{
	FOR_EACH(mapping, space->mappings)
		if (mapping->plan == plan)
			return true;
	return false;
}

struct member *party_of(const struct tracer *tracer, const struct plan *plan)
{
	struct member *party = NULL;
	for (size_t i = 0; i < hmlenu(tracer->tasks.by_id); i++) {
		struct task *task = tracer->tasks.by_id[i].value;
		if (maps_plan(task->process->space, plan))
			arrput(party, ((struct member){ .task = task }));
	}
	return party;
}

/* In the function's latest copy. */
static uint64_t saved_address(const struct member *member)
{
	const struct code_location *location = &member->location;
	uint32_t symbol = function_symbol(location->function_index, LABEL_SAVED);
	return mapping_at(member->task->process->space, location->ip)->copy.start +
	       location->plan->promotion->symbols[symbol];
}

static bool has_trapped_at_entry(struct tracer *tracer, struct member *member)
{
	const struct space *space = member->task->process->space;
	const struct code_location *location = &member->location;
	if (!location_is_in_routines_trap(space, &member->regs))
		return false;
	member->location = location_of_task(tracer, member->task, &member->regs, BY_SIGNAL);
	member->anchor = space_word(space, registers_area(&member->regs) + AREA_ANCHOR);
	return location->plan && plan_promotes(location->plan, location->function_index) &&
	       space_word(space, member->anchor) == saved_address(member) &&
	       location_has_few_callers(member->task, location, &member->regs);
}

static bool waits_for_own_threads(const struct task *task, const struct sleep *sleep)
{
	int operation = (int)sleep->arguments[1], command = operation & FUTEX_CMD_MASK;
	return (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) &&
	       (operation & FUTEX_PRIVATE_FLAG ||
		procfs_is_private(task->tid, sleep->arguments[0]));
}

static bool is_any_task_ending(const struct tracer *tracer)
{
	for (size_t i = 0; i < hmlenu(tracer->tasks.by_id); i++)
		if (tracer->tasks.by_id[i].value->is_ending)
			return true;
	return false;
}

/*
 * A parent learns of a child's end only once the loader has. But a process that is past its last
 * stop hands its zombies to a subreaper with no further one.
 */
static bool waits_for_loader(const struct tracer *tracer, const struct sleep *sleep)
{
	return !((int)sleep->arguments[2] & (WUNTRACED | WCONTINUED)) &&
	       !is_any_task_ending(tracer);
}

static bool keeps_deadline(long call)
{
	return call == SYS_futex || call == SYS_nanosleep || call == SYS_clock_nanosleep ||
	       call == SYS_poll || call == SYS_ppoll || call == SYS_select ||
	       call == SYS_pselect6 || call == SYS_restart_syscall;
}

static enum stance stance_in(const struct tracer *tracer, const struct task *task,
			     const struct sleep *sleep)
{
	switch (sleep->call) {
	case SYS_futex:
		if (!waits_for_own_threads(task, sleep))
			return IS_UNFIT;
		return sleep->arguments[3] ? DOZES : STANDS; /* That is its time-out. */
	case SYS_wait4:
		return waits_for_loader(tracer, sleep) ? STANDS : IS_UNFIT;
	case SYS_pause:
	case SYS_rt_sigsuspend:
		return STANDS;
	default:
		return keeps_deadline(sleep->call) ? DOZES : IS_UNFIT;
	}
}

static bool is_untraced(const struct space *space, uint64_t pc)
{
	return !mapping_at(space, pc) && pc - space->runtime >= runtime_size();
}

static bool has_stopped_dozing(const struct member *member)
{
	return restart_is_due(&member->regs) &&
	       keeps_deadline(registers_syscall_number(&member->regs)) &&
	       is_untraced(member->task->process->space, registers_pc(&member->regs));
}

/* The loader lets go of a thread just before its end, at which it wakes whoever joins it. */
static enum stance look_at_sleeper(const struct tracer *tracer, struct member *member)
{
	const struct task *task = member->task;
	const struct space *space = task->process->space;
	struct task_status status = procfs_status(task->tid);
	struct sleep sleep;
	member->switches = status.switches;
	if (!status.is_asleep || status.threads != task->process->tasks ||
	    !procfs_sleep(task->tid, &sleep))
		return RUNS;
	enum stance stance =
		is_untraced(space, sleep.pc) ? stance_in(tracer, task, &sleep) : IS_UNFIT;
	member->dozes = stance == DOZES;
	/* It would go on by restart_syscall, which a filter may not expect. */
	return member->dozes && task_forbids_injection(tracer, task) ? IS_UNFIT : stance;
}

static enum stance look_at(struct tracer *tracer, struct member *member)
{
	const struct task *task = member->task;
	const struct thread_state *state = thread_state_of(tracer, task);
	if (!state || task->lender || task->borrower || signal_is_being_handled(task, state))
		return IS_UNFIT;
	member->is_at_entry = member->dozes = false;
	member->is_asleep = !task_registers(task, &member->regs);
	if (member->is_asleep)
		return look_at_sleeper(tracer, member);
	member->is_at_entry = has_trapped_at_entry(tracer, member);
	return member->is_at_entry || has_stopped_dozing(member) ? STANDS : IS_STOPPED_ELSEWHERE;
}

static enum stance look_at_all(struct tracer *tracer, struct member *party)
{
	enum stance worst = STANDS;
	for (size_t i = 0; i < arrlenu(party) && worst != IS_UNFIT; i++) {
		enum stance stance = look_at(tracer, &party[i]);
		worst = stance > worst ? stance : worst;
	}
	return worst;
}

bool party_may_stand(struct tracer *tracer, struct member *party)
{
	return look_at_all(tracer, party) != IS_UNFIT;
}

/*
 * Then there was a moment at which all stood, and after it nobody was left to wake another. A task
 * that has run shows as asleep before its switch is counted, but in a call only afterwards.
 */
static bool have_slept_on(const struct member *party)
{
	FOR_EACH(member, party) {
		int tid = member->task->tid;
		if (member->is_asleep && (!procfs_sleep(tid, &(struct sleep){ 0 }) ||
					  procfs_status(tid).switches != member->switches))
			return false;
	}
	return true;
}

bool party_gather(struct tracer *tracer, struct member *party, double seconds)
{
	double deadline = clock_now() + seconds;
	for (enum stance stance;
	     (stance = look_at_all(tracer, party)) != STANDS || !have_slept_on(party);) {
		if (stance > RUNS || clock_now() > deadline)
			return false;
		FOR_EACH(member, party)
			if (stance == DOZES && member->dozes)
				task_interrupt(member->task);
		usleep(MICROSECONDS_BETWEEN_LOOKS);
	}
	FOR_EACH(member, party)
		if (member->is_at_entry)
			location_restore_callers(member->task, &member->location, &member->regs);
	return true;
}

void party_move_on(const struct member *party, const struct mapping *mapping)
{
	FOR_EACH(member, party) {
		const struct space *space = member->task->process->space;
		if (member->is_at_entry && mapping_at(space, member->location.ip) == mapping)
			space_write_or_warn(space, member->anchor,
					    &(uint64_t){ saved_address(member) }, sizeof(uint64_t),
					    "a return address");
	}
}
