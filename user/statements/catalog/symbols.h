/* What the name of a procedure or an inlined scope says about its code. */
#pragma once

#include "profile/profile.h"

/* What the compiler has split off a function; see pieces.c. */
bool symbol_is_later_piece(const char *symbol);
bool symbol_is_thunk(const char *symbol);
bool symbol_is_destructor(const char *symbol);
bool symbol_has_name(const char *symbol, const char *name);
bool symbol_is_outlined(const char *symbol); /* By OpenMP. */
bool symbol_is_compilers(const char *symbol);

/* gcc splits a function, and calls or inlines the second part; that is no call of its own. */
bool proc_is_split_part(const struct proc *proc);
bool scope_is_split_part(const struct proc *proc, const struct scope *scope);
