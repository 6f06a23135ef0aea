/* Puts a file's promoted code into a process, and patches the original to lead there. */
#pragma once

#include "inject/syscalls.h"

/* Sets the mapping's copy. After an error the file's code is as it was. */
struct error *copy_install(struct injection *injection, struct mapping *mapping);
/* For a copy that is there already. No task may be running, or be in the middle of a patch. */
void copy_renew(const struct space *space, struct mapping *mapping);
/* Takes the patches out of the original code. */
void copy_disconnect(const struct space *space, struct mapping *mapping);
/* Nothing may lead to it yet. False, with errno, if it could not be written. */
bool copy_write_piece(const struct space *space, const struct mapping *mapping,
		      struct piece *piece);
/*
 * For a file that has gone. A program often opens the same one again, and at the same address, so
 * the latest such copy stays until another is needed. The others are unmapped.
 */
void copy_retire(struct injection *injection, const struct mapping *mapping);
/* Whether that copy will do, so that no call has to be injected. The plan may be NULL. */
bool copy_is_waiting(const struct space *space, const struct plan *plan, uint64_t bias);

/* Where the relay at `ip` leads; any other address is returned as it is. */
uint64_t copy_skip_relay(const struct space *space, const struct mapping *mapping, uint64_t ip);
/* It frees them. False if some jump has no relay to go by. */
bool copy_write_relays(const struct space *space, struct mapping *mapping, struct relays *relays);
