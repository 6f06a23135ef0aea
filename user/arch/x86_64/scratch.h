/* Borrowing registers and stack from the program, and calling the runtime's routines. */
#pragma once

#include "arch/x86_64/assembler.h"
#include "shared/runtime.h"

/*
 * From sp: below the arguments and the return address of a routine, which leaves this part alone.
 */
#define FIRST_SPILL (-40)
#define FREE_SPILL (FIRST_SPILL - 24) /* Below two registers and the flags. */

/* Registers for covtrace's use. Those that the program needs are put aside on the stack. */
struct scratch {
	enum reg first;
	enum reg second;
	enum reg spare;	      /* A further one that happens to be dead, or REG_NONE. */
	regset saved;	      /* With the flags, if its user asks for that. */
	uint16_t stack_depth; /* When they were put aside. */
};

/* One register or two, and never `avoid`. The first is `preferred` if that is not live. */
struct scratch scratch_pick(enum reg preferred, int count, regset live, regset avoid);
/* No register, but those of the flags that are live. Another scratch may be taken meanwhile. */
static inline struct scratch scratch_of_flags(regset live)
{
	return (struct scratch){ REG_SP, REG_SP, REG_NONE, .saved = live & REGSET_FLAGS };
}

void emit_save_scratch(struct assembler *as, struct scratch *scratch);
void emit_restore_scratch(struct assembler *as, const struct scratch *scratch);

/* Moves the stack pointer to this far below the program's own, and keeps the flags. */
void emit_stack_depth(struct assembler *as, uint16_t depth);
/* Pushes a register. */
void emit_stack_word(struct assembler *as, enum reg reg);
/*
 * The same, for a return address. The processor is shown a call, or it would mispredict not just
 * that return but those of all the frames above.
 */
void emit_stack_as_call(struct assembler *as, enum reg reg);

struct argument {
	enum {
		ARGUMENT_CONSTANT,
		ARGUMENT_REGISTER,
		ARGUMENT_DISTANCE, /* Of a label from the return address. Only constants and
				      distances may precede it. */
		ARGUMENT_IN_PLACE, /* It has been stored where it would be pushed. */
	} kind;
	int32_t value;
};

#define CONSTANT(number) ((struct argument){ ARGUMENT_CONSTANT, (int32_t)(number) })
#define REGISTER(reg) ((struct argument){ ARGUMENT_REGISTER, reg })
#define DISTANCE_TO(label) ((struct argument){ ARGUMENT_DISTANCE, (int32_t)(label) })

/* Calls one of the routines that take three arguments; shared/runtime.h lists them. */
void emit_routine(struct assembler *as, enum routine routine, struct argument first,
		  struct argument second, struct argument third);
/* Calls one that takes none, from below the red zone. */
void emit_plain_routine(struct assembler *as, enum routine routine);
/* Hands the jump to the target in the first register over to the runtime. */
void emit_stray_jump(struct assembler *as, const struct scratch *scratch);
