/* The user who started covtrace through sudo. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

struct invoker {
	uid_t user; /* 0 if there is none. */
	gid_t group;
};

/* An error if sudo's variables are there and make no sense: nothing may stay root by mistake. */
struct error *invoker_find(struct invoker *invoker);
/* Takes the user's ids and groups for good, and sets HOME, USER and LOGNAME. 0, or an errno. */
int invoker_become(struct invoker invoker);

/*
 * Lets this thread use files only as the user could, until rights_restore is given *own. Nothing
 * changes for user 0.
 */
struct rights;
struct error *rights_borrow(struct invoker user, struct rights **own);
void rights_restore(struct rights *own); /* NULL is fine. */
DEFINE_AUTO(rights_restore, struct rights *)
