#include "base/invoker.h"

#include <ctype.h>
#include <errno.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The largest id means "no change" to the kernel. */
static struct error *read_id(const char *variable, uint32_t *id)
{
	const char *text = getenv(variable) ?: "";
	char *end;
	unsigned long long number = strtoull(text, &end, 10);
	if (!isdigit((unsigned char)*text) || *end || number >= UINT32_MAX)
		return error_new("%s is '%s', which is no id; unset SUDO_UID to run as root",
				 variable, text);
	*id = number;
	return NULL;
}

struct error *invoker_find(struct invoker *invoker)
{
	*invoker = (struct invoker){ 0 };
	if (geteuid() != 0 || !getenv("SUDO_UID"))
		return NULL;
	TRY(read_id("SUDO_UID", &invoker->user));
	return read_id("SUDO_GID", &invoker->group);
}

/* A user with no account has no name or home, and root's would be wrong. */
static bool set_environment(const struct passwd *account)
{
	if (!account)
		return !unsetenv("HOME") && !unsetenv("USER") && !unsetenv("LOGNAME");
	return !setenv("HOME", account->pw_dir, true) && !setenv("USER", account->pw_name, true) &&
	       !setenv("LOGNAME", account->pw_name, true);
}

int invoker_become(struct invoker invoker)
{
	const struct passwd *account = getpwuid(invoker.user);
	if (!set_environment(account) ||
	    (account ? initgroups(account->pw_name, invoker.group) : setgroups(0, NULL)) ||
	    setgid(invoker.group) || setuid(invoker.user))
		return errno;
	return 0;
}

struct rights {
	uid_t user;
	gid_t group;
	int group_count;
	gid_t groups[NGROUPS_MAX];
};

/* The C library's setgroups would change every thread. The other two calls report no failure. */
static bool take_rights(const struct rights *rights)
{
	if (syscall(SYS_setgroups, rights->group_count, rights->groups))
		return false;
	setfsgid(rights->group);
	setfsuid(rights->user);
	return (gid_t)setfsgid(-1) == rights->group && (uid_t)setfsuid(-1) == rights->user;
}

struct error *rights_borrow(struct invoker user, struct rights **own)
{
	if (!user.user)
		return NULL;
	*own = xmalloc(sizeof(**own));
	(*own)->user = setfsuid(-1);
	(*own)->group = setfsgid(-1);
	(*own)->group_count = getgroups(NGROUPS_MAX, (*own)->groups);

	AUTO(free) struct rights *theirs = xmalloc(sizeof(*theirs));
	const struct passwd *account = getpwuid(user.user);
	theirs->user = user.user;
	theirs->group = user.group;
	theirs->group_count = account ? NGROUPS_MAX : 0;
	if (account)
		getgrouplist(account->pw_name, user.group, theirs->groups, &theirs->group_count);
	if (take_rights(theirs))
		return NULL;
	return error_new("cannot act as user %u; that needs CAP_SETUID and CAP_SETGID", user.user);
}

void rights_restore(struct rights *own)
{
	if (!own)
		return;
	take_rights(own);
	prctl(PR_SET_DUMPABLE, 1); /* The kernel clears this at any change of ids. */
	free(own);
}
