/*
 * Some interpreters go from handler to handler by tail calls through pointers. As an open call,
 * each would cost ten times the handler's own work. So the caller looks for a link by the target's
 * address, and enters the callee's copy as a direct call does. Only if it finds none does it leave
 * an open call, which asks the runtime for such a link if the target is in the same file.
 */
#pragma once

#include "promote/writer.h"

bool site_has_tail_links(const struct writer *writer, const struct site *site);
/* The jump as it is without a link goes in the detour that this begins. */
struct detour write_tail_link(struct writer *writer, const struct site *site);
/* For the open call's target, which is in the first register. */
void write_wish_for_link(struct writer *writer, const struct scratch *scratch);
