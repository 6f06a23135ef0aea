/*
 * Installs a seccomp filter that kills it for any system call that a tracer might inject, and then
 * needs many new contexts. With a scenario, it runs a program under a milder filter instead.
 */
#include "common.h"

#include <errno.h>
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

void level16(void);

#define LOAD(field)                                                                                \
	BPF_STMT(BPF_LD | BPF_W | BPF_ABS, __builtin_offsetof(struct seccomp_data, field))
#define UNLESS(value, skip) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, skip)
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_##action)
#define ON(name, action) UNLESS(SYS_##name, 1), RETURN(action)
#define INSTALL(...)                                                                               \
	do {                                                                                       \
		struct sock_filter rules[] = { LOAD(nr), __VA_ARGS__ };                            \
		struct sock_fprog filter = { sizeof(rules) / sizeof(rules[0]), rules };            \
		CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);                                \
		CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);                   \
	} while (0)

int main(int argc, char **argv)
{
	if (SCENARIO("exec"))
		INSTALL(ON(recvmsg, KILL_PROCESS), ON(socketpair, KILL_PROCESS),
			ON(socket, KILL_PROCESS), ON(memfd_create, KILL_PROCESS), RETURN(ALLOW));
	if (SCENARIO("old_kernel")) /* One that does not know the kind of link. */
		INSTALL(UNLESS(SYS_bpf, 3), LOAD(args[0]), UNLESS(BPF_LINK_CREATE, 1),
			RETURN(ERRNO | EINVAL), RETURN(ALLOW));
	if (SCENARIO("no_ptrace"))
		INSTALL(ON(ptrace, ERRNO | EPERM), RETURN(ALLOW));
	if (argc > 2)
		return execv(argv[2], argv + 2);
	INSTALL(ON(write, ALLOW), ON(exit_group, ALLOW), RETURN(KILL_PROCESS));
	level16();
	_exit(write(1, "alive\n", 6) != 6);
}
