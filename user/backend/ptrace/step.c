/*
 * Takes a task over the instruction that a breakpoint covers. The breakpoint stays, or other
 * threads would slip past. Jumps, calls, returns and pushes are emulated. Anything else, and
 * whatever faults, is single-stepped in a slot while the loader waits, so a process needs only one.
 */
#include "backend/ptrace/internal.h"

#include "arch/x86_64/displace.h"
#include "arch/x86_64/machine.h"
#include "linux/procfs.h"

#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

/* Unlike /proc/PID/mem, these two fail where the task itself would fault. */
static bool load(const struct task *task, uint64_t address, uint64_t *word)
{
	return process_vm_readv(task->tid, &(struct iovec){ word, sizeof(*word) }, 1,
				&(struct iovec){ remote(address), sizeof(*word) }, 1,
				0) == sizeof(*word);
}

static bool push(const struct task *task, struct registers *regs, uint64_t word)
{
	uint64_t sp = registers_sp(regs) - sizeof(word);
	if (process_vm_writev(task->tid, &(struct iovec){ &word, sizeof(word) }, 1,
			      &(struct iovec){ remote(sp), sizeof(word) }, 1, 0) != sizeof(word))
		return false;
	registers_set_sp(regs, sp);
	return true;
}

static bool pop(const struct task *task, struct registers *regs, uint64_t *word)
{
	if (!load(task, registers_sp(regs), word))
		return false;
	registers_set_sp(regs, registers_sp(regs) + sizeof(*word));
	return true;
}

/* False if it has to be stepped. */
static bool emulate(const struct task *task, const struct insn *insn, struct registers *regs)
{
	uint64_t pc = insn->vaddr + insn->size;
	bool is_done = true;
	if (insn->flow == FLOW_CALL)
		is_done = push(task, regs, pc);
	else if (insn->flow == FLOW_RETURN)
		is_done = insn->size == 1 && pop(task, regs, &pc);
	else if (insn->action == ACTION_PUSH)
		is_done = insn->probe_cost == PROBE_EMULATED &&
			  push(task, regs, registers_get(regs, insn->source));
	else if (insn->flow != FLOW_JUMP && insn->flow != FLOW_BRANCH)
		is_done = insn->is_padding;
	bool jumps = insn->flow == FLOW_CALL || insn->flow == FLOW_JUMP ||
		     (insn->flow == FLOW_BRANCH &&
		      condition_holds(registers_flags(regs), insn->condition));
	if (is_done)
		registers_set_pc(regs, jumps ? insn->target : pc);
	return is_done;
}

static bool was_sent(const struct task *task)
{
	siginfo_t info;
	return !ptrace(PTRACE_GETSIGINFO, task->tid, 0, &info) && info.si_code <= 0;
}

static bool has_left(const struct task *task, uint64_t slot)
{
	struct registers regs;
	return !task_registers(task, &regs) || registers_pc(&regs) != slot;
}

/*
 * A fault or a death is queued. Whatever else comes between is put off until after the step.
 * A task that has been killed is not resumed, since only its last stop tells where it was.
 */
static void single_step(struct tracer *tracer, struct task *task)
{
	AUTO(arrfree) int *put_off = NULL;
	bool was_interrupted = task->was_interrupted;
	int status;
	while (!task_is_at_exit(task) && task_resume(task, PTRACE_SINGLESTEP, 0) &&
	       wait_for_status(task->tid, 0, &status) > 0) {
		int signal = is_signal_stop(status) ? WSTOPSIG(status) : 0;
		if (signal == SIGSTOP || (signal && was_sent(task))) {
			arrput(put_off, signal);
		} else if (WIFSTOPPED(status) && stop_event(status) == PTRACE_EVENT_STOP) {
			was_interrupted = true;
		} else if (signal != SIGTRAP) {
			task_queue_status(tracer, task, status);
			break;
		}
		if (signal == SIGTRAP &&
		    (!was_sent(task) || has_left(task, slot_of(task->process))))
			break;
	}
	FOR_EACH(signal, put_off)
		tgkill(task->process->pid, task->tid, *signal);
	if (was_interrupted)
		task_interrupt(task);
}

/* A fault that found its signal blocked would take the handler away. */
static void step_without_signals(struct tracer *tracer, struct task *task)
{
	const uint64_t faults = SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) |
				SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE);
	uint64_t mask = task_signal_mask(task);
	task_set_signal_mask(task, mask | ~faults);
	task_die_with_tracer(task, true);
	single_step(tracer, task);
	task_set_signal_mask(task, (task_signal_mask(task) & faults) | (mask & ~faults));
}

static void step_in_slot(struct tracer *tracer, struct task *task, const struct insn *insn,
			 uint8_t *code, struct registers *regs)
{
	const struct space *space = task->process->space;
	uint64_t slot = slot_of(task->process), next = insn->vaddr + insn->size;
	enum reg base = insn_displace(insn, code);
	struct registers moved = *regs;
	space_write_or_warn(space, slot, code, insn->size, "an instruction");
	registers_set_pc(&moved, slot);
	if (base != REG_NONE)
		registers_set(&moved, base, next);
	task_set_registers(task, &moved);
	step_without_signals(tracer, task);
	if (!task_registers(task, &moved))
		task_collect_status(tracer, task);
	if (!task_registers(task, &moved) || registers_pc(&moved) == slot)
		return;
	if (base != REG_NONE)
		registers_set(&moved, base, registers_get(regs, base));
	if (insn->flow == FLOW_NEXT || insn->flow == FLOW_CALL)
		registers_set_pc(&moved, insn->flow == FLOW_CALL ? insn->target : next);
	if (insn_is_call(insn))
		space_write_or_warn(space, registers_sp(&moved), &next, sizeof(next),
				    "a return address");
	*regs = moved;
}

void step_over(struct tracer *tracer, struct task *task, uint8_t *code, struct registers *regs)
{
	struct insn insn;
	TASK_ASSERT(task, insn_decode(code, LONGEST_INSN, registers_pc(regs), &insn));
	if (!emulate(task, &insn, regs))
		step_in_slot(tracer, task, &insn, code, regs);
}
