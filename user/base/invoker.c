#include "base/invoker.h"

#include <ctype.h>
#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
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
