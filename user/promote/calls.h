/* How a copy calls: it hands on the context, and then transfers control. */
#pragma once

#include "promote/writer.h"

/* Tells the callee its context, or how to find it. */
void announce_call(struct writer *writer, const struct site *site);
/* Any site but a tail call through a pointer. */
void write_call(struct writer *writer, const struct site *site);
/* That one, with the target in a scratch register, which it releases. */
void write_indirect_tail_call(struct writer *writer, const struct site *site,
			      const struct scratch *scratch);
/* Leaves below sp what a return to the original block would have. */
void write_popped_address(struct writer *writer, const struct block *block);
