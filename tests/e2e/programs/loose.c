/* Code whose frames cannot be followed: on stacks that move, and in an interpreter's handlers. */
#include "common.h"

#include <signal.h>
#include <sys/time.h>

enum {
	GUARD = 4096,
	PATTERN = 0x5a,
	FIRST_SIZE = 512,
};

struct machine {
	char *limit;
	char *c_stack;
	long handler;
	long size;
};

void run_managed(struct machine *machine, char *top, long depth);
void like_a_sequence(void);
long interpret(const char *code);

LEAF(on_the_way_up)
LEAF(after_return)
LEAF(after_raise)
LEAF(helper)

KEEP char *new_stack(long size)
{
	char *guard = aligned_alloc(GUARD, GUARD + size);
	return (char *)memset(guard, PATTERN, GUARD + size) + GUARD;
}

KEEP void free_stack(char *limit)
{
	for (int i = 1; i <= GUARD; i++)
		CHECK(limit[-i] == PATTERN);
	free(limit - GUARD);
}

/* Returns the new stack pointer. */
KEEP char *move_stack(struct machine *machine, const char *sp)
{
	long used = machine->limit + machine->size - sp;
	char *limit = new_stack(2 * machine->size);
	char *new_sp = memcpy(limit + 2 * machine->size - used, sp, used);
	free_stack(machine->limit);
	machine->limit = limit;
	machine->handler += machine->size;
	machine->size *= 2;
	return new_sp;
}

KEEP void manage(long depth)
{
	struct machine machine = { new_stack(FIRST_SIZE), .size = FIRST_SIZE };
	run_managed(&machine, machine.limit + machine.size, depth);
	free_stack(machine.limit);
	printf("%ld\n", machine.size);
}

#define FOURFOLD(name, callee)                                                                     \
	KEEP void name(void)                                                                       \
	{                                                                                          \
		callee();                                                                          \
		callee();                                                                          \
		callee();                                                                          \
		callee();                                                                          \
		sink++;                                                                            \
	}

FOURFOLD(fan_1, helper)
FOURFOLD(fan_2, fan_1)
FOURFOLD(fan_3, fan_2)
FOURFOLD(fan_4, fan_3)
FOURFOLD(fan_5, fan_4)
FOURFOLD(fan_6, fan_5)
FOURFOLD(fan_7, fan_6)

static volatile int ticks;

/* Once it has often simply returned, it makes so many contexts that the runtime needs memory. */
KEEP void on_tick(int signal)
{
	if (++ticks == 100)
		fan_7();
}

KEEP void await_ticks(void)
{
	static char stack[1 << 18];
	struct sigaction action = { .sa_handler = on_tick, .sa_flags = SA_ONSTACK };
	long rounds = 0;
	CHECK(!sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL));
	CHECK(!sigaction(SIGALRM, &action, NULL));
	CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 2000 }, { 0, 2000 } }, NULL));
	for (; ticks < 100; rounds++)
		after_return();
	CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){}, NULL));
	printf("%ld\n", rounds);
}

int main(int argc, char **argv)
{
	if (SCENARIO("moving"))
		manage(atol(argv[2]));
	if (SCENARIO("ticks"))
		await_ticks();
	if (SCENARIO("tables"))
		like_a_sequence();
	if (SCENARIO("interpreter"))
		REPEAT(3)
	printf("%ld\n", interpret("\4\1\3\2\5\3\7\1\6\3\4\5"));
	return 0;
}
