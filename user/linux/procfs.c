#include "linux/procfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	SECCOMP_STRICT = 1,
	MANY_FILTERS = 1 << 20,
	LAST_SIGNAL_IN_STAT = 31,
};

enum {
	STAT_USER_TIME = 14,
	STAT_CHILDREN_USER_TIME = 16,
	STAT_IGNORED = 33, /* The caught signals follow. */
	STAT_ENVIRONMENT_START = 50,
	STAT_ENVIRONMENT_END = 51,
};

int procfs_open(int tid, const char *name, int flags)
{
	AUTO(free) char *path = xasprintf("/proc/%d/%s", tid, name);
	return open(path, flags | O_CLOEXEC);
}

bool procfs_is_ours(void)
{
	char self[16] = "";
	return readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	       strtol(self, NULL, 10) == getpid();
}

/* With a 0 at the end. The caller frees the array. */
static char *read_to_end(int fd)
{
	enum {
		CHUNK = 1 << 14
	};
	char *text = NULL;
	for (ssize_t size = fd >= 0; size > 0;) {
		size_t known = arrlenu(text);
		size = read(fd, arraddnptr(text, CHUNK), CHUNK);
		arrsetlen(text, known + (size > 0 ? size : 0));
	}
	arrput(text, 0);
	return text;
}

static char *read_whole(int tid, const char *name)
{
	AUTO(close) int fd = procfs_open(tid, name, O_RDONLY);
	return read_to_end(fd);
}

bool procfs_cpu_has(const char *flag)
{
	AUTO(close) int fd = open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC);
	AUTO(arrfree) char *text = read_to_end(fd);
	for (char *rest = text, *word; (word = strsep(&rest, " \n"));)
		if (!strcmp(word, flag))
			return true;
	return false;
}

static uint64_t field(const char *status, const char *name, int base)
{
	const char *at = strstr(status, name);
	return at ? strtoull(at + strlen(name), NULL, base) : 0;
}

static uint32_t second_field(const char *status, const char *name)
{
	const char *at = strstr(status, name);
	return at ? field(at + strlen(name) + 1, "\t", 10) : 0;
}

static int last_field(const char *status, const char *name)
{
	const char *at = strstr(status, name);
	const char *tab = at ? memrchr(at, '\t', 1 + strcspn(at + 1, "\n")) : NULL;
	return tab ? (int)strtol(tab, NULL, 10) : 0;
}

uint64_t procfs_pid_namespace(int tid)
{
	AUTO(free) char *path = xasprintf("/proc/%d/ns/pid", tid);
	struct stat namespace;
	return stat(path, &namespace) ? 0 : namespace.st_ino;
}

struct task_status procfs_status(int tid)
{
	AUTO(arrfree) char *text = read_whole(tid, "status");
	bool is_strict = field(text, "\nSeccomp:", 10) == SECCOMP_STRICT;
	return (struct task_status){
		.pending = field(text, "\nSigPnd:", 16),
		.blocked = field(text, "\nSigBlk:", 16),
		.caught = field(text, "\nSigCgt:", 16),
		.ignored = field(text, "\nSigIgn:", 16),
		.seccomp_filters =
			is_strict ? MANY_FILTERS : (int)field(text, "\nSeccomp_filters:", 10),
		.own_id = last_field(text, "\nNSpid:"),
		.process = (int)field(text, "\nTgid:", 10),
		.parent = (int)field(text, "\nPPid:", 10),
		.tracer = (int)field(text, "\nTracerPid:", 10),
		.real_user = field(text, "\nUid:", 10),
		.effective_user = second_field(text, "\nUid:"),
		.real_group = field(text, "\nGid:", 10),
		.effective_group = second_field(text, "\nGid:"),
		.threads = field(text, "\nThreads:", 10),
		.switches = field(text, "\nvoluntary_ctxt_switches:", 10) +
			    field(text, "\nnonvoluntary_ctxt_switches:", 10),
		.is_asleep = strstr(text, "\nState:\tS"),
		.has_shadow_stack = strstr(text, "\nx86_Thread_features:\tshstk"),
		.is_dead = !*text || strstr(text, "\nState:\tZ") || strstr(text, "\nState:\tX"),
	};
}

/* The call's number, its arguments, the stack pointer and the pc; or "running". */
bool procfs_sleep(int tid, struct sleep *sleep)
{
	AUTO(arrfree) char *text = read_whole(tid, "syscall");
	char *at;
	sleep->call = strtol(text, &at, 10);
	for (size_t i = 0; i < COUNT_OF(sleep->arguments); i++)
		sleep->arguments[i] = strtoull(at, &at, 16);
	uint64_t sp = strtoull(at, &at, 16);
	sleep->pc = strtoull(at, NULL, 16);
	return sp && sleep->call >= 0;
}

/* In the text of a `stat` file, by its number in proc(5), from 3 on; empty if it is not there. */
static char *stat_field_text(char *text, int number)
{
	char *at = strrchr(text, ')') ?: strchr(text, 0);
	for (int field = 2; field < number && *at; at++)
		field += *at == ' ';
	return at;
}

static uint64_t stat_field(char *text, int number)
{
	return strtoull(stat_field_text(text, number), NULL, 10);
}

void procfs_dispositions_close(struct dispositions_file *file)
{
	if (file->tid)
		auto_close(&file->fd);
	file->tid = 0;
}

struct dispositions procfs_dispositions(struct dispositions_file *file, int tid, int signal)
{
	if (file->tid != tid) {
		AUTO(free) char *name = xasprintf("task/%d/stat", tid);
		procfs_dispositions_close(file);
		*file = (struct dispositions_file){ tid, procfs_open(tid, name, O_RDONLY) };
	}
	char text[2048];
	ssize_t size =
		signal > LAST_SIGNAL_IN_STAT ? 0 : pread(file->fd, text, sizeof(text) - 1, 0);
	if (size > 0) {
		text[size] = 0;
		char *at = stat_field_text(text, STAT_IGNORED);
		uint64_t ignored = strtoull(at, &at, 10);
		return (struct dispositions){ .ignored = ignored,
					      .caught = strtoull(at, NULL, 10) };
	}
	if (size < 0)
		procfs_dispositions_close(file);
	struct task_status status = procfs_status(tid);
	return (struct dispositions){ status.caught, status.ignored };
}

double procfs_user_seconds(int pid)
{
	AUTO(arrfree) char *text = read_whole(pid, "stat");
	uint64_t ticks =
		stat_field(text, STAT_USER_TIME) + stat_field(text, STAT_CHILDREN_USER_TIME);
	return (double)ticks / (double)sysconf(_SC_CLK_TCK);
}

bool procfs_own_environment(char **start, char **end)
{
	AUTO(arrfree) char *text = read_whole(getpid(), "stat");
	*start = (char *)(uintptr_t)stat_field(text, STAT_ENVIRONMENT_START);
	*end = (char *)(uintptr_t)stat_field(text, STAT_ENVIRONMENT_END);
	return *start;
}

char *procfs_program_path(int tid)
{
	AUTO(free) char *link = xasprintf("/proc/%d/exe", tid);
	char path[PATH_MAX] = "";
	return readlink(link, path, sizeof(path) - 1) > 0 ? xstrdup(path) : NULL;
}

int procfs_status_file_owner(int tid, int fd)
{
	AUTO(free) char *link = xasprintf("/proc/%d/fd/%d", tid, fd);
	char path[PATH_MAX] = "";
	if (readlink(link, path, sizeof(path) - 1) <= 0 || fnmatch("/proc/[1-9]*/status", path, 0))
		return 0;
	return (int)strtol(path + strlen("/proc/"), NULL, 10);
}

char *procfs_variable(int tid, const char *name)
{
	AUTO(arrfree) char *environment = read_whole(tid, "environ");
	size_t length = strlen(name);
	for (char *entry = environment; entry < &arrlast(environment); entry += strlen(entry) + 1)
		if (!strncmp(entry, name, length) && entry[length] == '=')
			return xstrdup(entry + length + 1);
	return NULL;
}

uint64_t procfs_auxiliary(int tid, uint64_t type)
{
	AUTO(arrfree) char *vector = read_whole(tid, "auxv");
	uint64_t entry[2];
	for (size_t at = 0; at + sizeof(entry) <= arrlenu(vector); at += sizeof(entry)) {
		memcpy(entry, vector + at, sizeof(entry));
		if (entry[0] == type)
			return entry[1];
	}
	return 0;
}

char **procfs_strings(int tid, const char *name)
{
	AUTO(arrfree) char *text = read_whole(tid, name);
	char **strings = NULL;
	for (const char *string = text; string < &arrlast(text); string += strlen(string) + 1)
		arrput(strings, xstrdup(string));
	return strings;
}

char **procfs_open_paths(int tid)
{
	AUTO(free) char *name = xasprintf("/proc/%d/fd", tid);
	DIR *folder = opendir(name);
	if (!folder)
		return NULL;
	char **paths = NULL, path[PATH_MAX];
	for (const struct dirent *entry; (entry = readdir(folder));) {
		ssize_t size = readlinkat(dirfd(folder), entry->d_name, path, sizeof(path));
		if (size > 0)
			arrput(paths, xasprintf("%.*s", (int)size, path));
	}
	closedir(folder);
	return paths;
}

int *procfs_threads(int pid)
{
	AUTO(free) char *path = xasprintf("/proc/%d/task", pid);
	DIR *folder = opendir(path);
	if (!folder)
		return NULL;
	int *tids = NULL;
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (entry->d_name[0] != '.')
			arrput(tids, (int)strtol(entry->d_name, NULL, 10));
	closedir(folder);
	return tids;
}
