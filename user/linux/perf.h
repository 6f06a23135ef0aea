/* perf events, by the names that perf gives them. */
#pragma once

#include "base/array.h"
#include "base/error.h"

/* Above 2, the kernels of Debian and Ubuntu want CAP_SYS_ADMIN. */
#define PERF_PERMIT                                                                                \
	"it needs root's CAP_SYS_ADMIN, or CAP_PERFMON and kernel.perf_event_paranoid at 2 or "    \
	"less"

#define PERF_PERMIT_USER                                                                           \
	"it needs kernel.perf_event_paranoid at 2 or less, and a seccomp profile that allows "     \
	"perf_event_open"

/* An event as one PMU takes it. */
struct perf_source {
	uint32_t type;
	uint32_t precise_ip;
	uint64_t config;
};

struct perf_event {
	char *name; /* Without its period. */
	uint32_t type;
	uint64_t config;
	uint64_t period;
	bool excludes_user;
	bool excludes_kernel;
	bool is_timer;		     /* A clock that a POSIX timer samples, and so has no source. */
	struct perf_source *sources; /* One; or on a hybrid CPU, one for each kind of core. */
	char *missing_on; /* The PMU of a kind of core that does not count it, or NULL. */
	int *fds;	  /* For each source, on each task that it was opened on. */
};

/* What a backend can sample. */
enum perf_reach {
	PERF_WITH_KERNEL,
	PERF_USER_ONLY,	     /* Events count only while the process's own code runs. */
	PERF_USER_OR_TIMERS, /* The same; and where they are forbidden, clocks are timers. */
};

/*
 * From lists such as "cycles,page-faults/period=1/", or "none". With no list, the best clock that
 * works here. Fails if an event cannot be opened. The caller frees them with perf_events_free.
 */
struct error *perf_events_choose(const char *const *lists, enum perf_reach reach,
				 struct perf_event **out);
void perf_events_free(struct perf_event *events);

/* 0 if the clock that every kernel has can be sampled, or an errno. */
int perf_try_clock(void);
int perf_try_user_clock(void);

/*
 * Opens it, disabled, on the task and its descendants. With `from_exec`, the task's next exec
 * enables it. The new descriptors are added to `fds`; a task that has been killed meanwhile adds
 * none.
 */
struct error *perf_event_open_on(struct perf_event *event, int tid, bool from_exec);

/*
 * Opens it on the task alone, which gets the signal at the next overflow. It then stands still
 * until perf_await_overflow. Returns a descriptor that the caller owns, or -1.
 */
int perf_open_with_signal(const struct perf_event *event, struct perf_source source, int tid,
			  int signal);
bool perf_await_overflow(int fd);
bool perf_set_period(int fd, uint64_t period);

/* Whether its samples come from the very instruction, and not from an interrupt. */
bool perf_event_is_precise(const struct perf_event *event);

struct perf_totals {
	uint64_t count;
	uint64_t time_enabled;
	uint64_t time_running; /* On any kind of core. */
};

struct perf_totals perf_event_totals(const struct perf_event *event);
