/*
 * A hardware event is opened once for each PMU of the cores, since one that names no PMU counts on
 * a hybrid CPU's P-cores alone. Each is asked for the most exact addresses that it will give.
 */
#include "linux/perf.h"

#include "linux/features.h"
#include "linux/pmu.h"
#include "shared/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Primes, so that samples do not fall in step with a loop. */
enum {
	FREQUENT = 2500009,
	OCCASIONAL = 100003,
	RARE = 10007,
	NANOSECONDS = 1000003,
	FAULTS = 13
};

#define HARDWARE(name, id, period)                                                                 \
	{                                                                                          \
		name, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id, period                               \
	}
#define SOFTWARE(name, id, period)                                                                 \
	{                                                                                          \
		name, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id, period                               \
	}
#define READS_OF(name, cache, result, period)                                                      \
	{                                                                                          \
		name, PERF_TYPE_HW_CACHE,                                                          \
			PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_RESULT_##result << 16,   \
			period                                                                     \
	}

static const struct named_event {
	const char *name;
	uint32_t type;
	uint64_t config;
	uint64_t period;
} named_events[] = {
	HARDWARE("cycles", CPU_CYCLES, FREQUENT),
	HARDWARE("cpu-cycles", CPU_CYCLES, FREQUENT),
	HARDWARE("ref-cycles", REF_CPU_CYCLES, FREQUENT),
	HARDWARE("instructions", INSTRUCTIONS, FREQUENT),
	HARDWARE("branches", BRANCH_INSTRUCTIONS, FREQUENT),
	HARDWARE("branch-instructions", BRANCH_INSTRUCTIONS, FREQUENT),
	HARDWARE("branch-misses", BRANCH_MISSES, RARE),
	HARDWARE("cache-references", CACHE_REFERENCES, OCCASIONAL),
	HARDWARE("cache-misses", CACHE_MISSES, RARE),
	HARDWARE("stalled-cycles-frontend", STALLED_CYCLES_FRONTEND, FREQUENT),
	HARDWARE("stalled-cycles-backend", STALLED_CYCLES_BACKEND, FREQUENT),
	READS_OF("L1-dcache-loads", L1D, ACCESS, FREQUENT),
	READS_OF("L1-dcache-load-misses", L1D, MISS, OCCASIONAL),
	READS_OF("L1-icache-load-misses", L1I, MISS, OCCASIONAL),
	READS_OF("LLC-loads", LL, ACCESS, RARE),
	READS_OF("LLC-load-misses", LL, MISS, RARE),
	READS_OF("dTLB-load-misses", DTLB, MISS, RARE),
	READS_OF("iTLB-load-misses", ITLB, MISS, RARE),
	SOFTWARE("task-clock", TASK_CLOCK, NANOSECONDS),
	SOFTWARE("cpu-clock", CPU_CLOCK, NANOSECONDS),
	SOFTWARE("page-faults", PAGE_FAULTS, FAULTS),
	SOFTWARE("faults", PAGE_FAULTS, FAULTS),
	SOFTWARE("minor-faults", PAGE_FAULTS_MIN, FAULTS),
	SOFTWARE("major-faults", PAGE_FAULTS_MAJ, 1),
	SOFTWARE("context-switches", CONTEXT_SWITCHES, 1),
	SOFTWARE("cs", CONTEXT_SWITCHES, 1),
	SOFTWARE("cpu-migrations", CPU_MIGRATIONS, 1),
};

/*
 * No skid. Level 3 would also claim the one counter that has it, and so multiplex a second event.
 */
enum {
	WANTED_PRECISION = 2
};

static struct perf_event_attr attributes_of(const struct perf_event *event,
					    struct perf_source source)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = source.type,
		.config = source.config,
		.precise_ip = source.precise_ip,
		/* Or precise samples would come in batches, long after their contexts have gone. */
		.wakeup_events = source.precise_ip > 0,
		.sample_period = event->period,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.disabled = true,
		.exclude_user = event->excludes_user,
		.exclude_kernel = event->excludes_kernel,
		.exclude_hv = true,
		.exclude_guest = true,
	};
}

static int open_with(struct perf_event_attr attr, int tid)
{
	return (int)syscall(SYS_perf_event_open, &attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static int open_event(const struct perf_event *event, struct perf_source source, int tid,
		      bool from_exec)
{
	struct perf_event_attr attr = attributes_of(event, source);
	attr.inherit = true;
	attr.enable_on_exec = from_exec;
	return open_with(attr, tid);
}

bool perf_await_overflow(int fd)
{
	return !ioctl(fd, PERF_EVENT_IOC_REFRESH, 1);
}

bool perf_set_period(int fd, uint64_t period)
{
	return !ioctl(fd, PERF_EVENT_IOC_PERIOD, &period);
}

int perf_open_with_signal(const struct perf_event *event, struct perf_source source, int tid,
			  int signal)
{
	source.precise_ip = 0; /* The thread is looked at where the signal finds it. */
	int fd = open_with(attributes_of(event, source), tid);
	if (fd >= 0 && (fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){ F_OWNER_TID, tid }) ||
			fcntl(fd, F_SETSIG, signal) || fcntl(fd, F_SETFL, O_ASYNC) ||
			!perf_await_overflow(fd))) {
		close(fd);
		return -1;
	}
	return fd;
}

/* 0, or an errno. Lowers the source's precision until the event opens. */
static int try_source(const struct perf_event *event, struct perf_source *source)
{
	for (;; source->precise_ip--) {
		AUTO(close) int fd = open_event(event, *source, 0, false);
		if (fd >= 0 || !source->precise_ip)
			return fd < 0 ? errno : 0;
	}
}

static struct perf_source source_on(const struct perf_event *event, const struct pmu *pmu,
				    bool is_hybrid)
{
	struct perf_source source = { event->type, MIN(pmu->max_precise, WANTED_PRECISION),
				      event->config };
	if (is_hybrid && event->type == PERF_TYPE_RAW)
		source.type = pmu->type;
	else if (is_hybrid)
		source.config |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
	return source;
}

/* Finds the event's sources. 0 if it has any, or else an errno. */
static int find_sources(struct perf_event *event)
{
	AUTO(arrfree) struct pmu *pmus = event->type == PERF_TYPE_SOFTWARE ? NULL : pmus_of_cores();
	if (!pmus)
		arrput(pmus, (struct pmu){ 0 });
	int os_error = 0;
	FOR_EACH(pmu, pmus) {
		struct perf_source source = source_on(event, pmu, arrlenu(pmus) > 1);
		int refusal = try_source(event, &source);
		if (!refusal) {
			arrput(event->sources, source);
		} else if (!os_error) {
			os_error = refusal;
			event->missing_on = xstrdup(pmu->name);
		}
	}
	return event->sources ? 0 : os_error;
}

/* 0, or an errno. */
static int try_event(const struct perf_event *event)
{
	struct perf_event trial = *event;
	int os_error = find_sources(&trial);
	arrfree(trial.sources);
	free(trial.missing_on);
	return os_error;
}

/* Whether it happens only while the kernel runs. */
static bool is_kernels(const struct perf_event *event)
{
	return event->excludes_user || (event->type == PERF_TYPE_SOFTWARE &&
					(event->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
					 event->config == PERF_COUNT_SW_CPU_MIGRATIONS));
}

static bool find_event(const char *name, struct perf_event *event)
{
	for (const struct named_event *known = named_events;
	     known < named_events + COUNT_OF(named_events); known++) {
		if (!strcmp(name, known->name)) {
			*event = (struct perf_event){ .type = known->type,
						      .config = known->config,
						      .period = known->period };
			return true;
		}
	}
	if (name[0] != 'r' || !name[1] || name[1 + strspn(name + 1, "0123456789abcdefABCDEF")])
		return false;
	*event = (struct perf_event){ .type = PERF_TYPE_RAW,
				      .config = strtoull(name + 1, NULL, 16),
				      .period = OCCASIONAL };
	return true;
}

/* 0, or an errno. */
static int try_named(const char *name, bool in_kernel)
{
	struct perf_event event;
	if (!find_event(name, &event) || (!in_kernel && is_kernels(&event)))
		return ENOENT;
	event.excludes_kernel = !in_kernel;
	return try_event(&event);
}

int perf_try_clock(void)
{
	return try_named("task-clock", true);
}

int perf_try_user_clock(void)
{
	return try_named("task-clock", false);
}

static struct error *refuse(const char *text, bool in_kernel, const char *cause)
{
	AUTO(free) char *available = xstrdup("none");
	for (size_t i = 0; i < COUNT_OF(named_events); i++) {
		if (try_named(named_events[i].name, in_kernel))
			continue;
		AUTO(free) char *before = available;
		available = xasprintf("%s, %s", before, named_events[i].name);
	}
	return error_new("cannot sample '%s': %s; available here: %s", text, cause, available);
}

/* NAME[/period=N/][:u|:k] */
static bool parse_event(const char *text, struct perf_event *event)
{
	AUTO(free) char *name = xasprintf("%.*s", (int)strcspn(text, "/:"), text);
	char *rest = (char *)text + strlen(name);
	if (!find_event(name, event))
		return false;
	if (!strncmp(rest, "/period=", strlen("/period="))) {
		event->period = strtoull(rest + strlen("/period="), &rest, 10);
		if (!event->period || event->period > INT64_MAX || *rest++ != '/')
			return false;
	}
	event->excludes_kernel = !strcmp(rest, ":u");
	event->excludes_user = !strcmp(rest, ":k");
	if (*rest && !event->excludes_kernel && !event->excludes_user)
		return false;
	event->name = xasprintf("%s%s", name, rest);
	return true;
}

static bool is_clock(const struct perf_event *event)
{
	return event->type == PERF_TYPE_SOFTWARE && (event->config == PERF_COUNT_SW_TASK_CLOCK ||
						     event->config == PERF_COUNT_SW_CPU_CLOCK);
}

/* A timer cannot tell the kernel's time from the program's. */
static bool can_be_timer(const struct perf_event *event)
{
	timer_t timer;
	return is_clock(event) && !event->excludes_kernel && !event->excludes_user &&
	       !timer_create(CLOCK_THREAD_CPUTIME_ID,
			     &(struct sigevent){ .sigev_notify = SIGEV_NONE }, &timer) &&
	       !timer_delete(timer);
}

/* Where each sample stops the thread, events that never pause are sampled less often. */
static uint64_t period_with_stops(const struct perf_event *event, bool is_chosen)
{
	const uint64_t sparing = 4, shortest_of_clock = 10000; /* The kernel's. */
	if (!is_chosen && event->period >= NANOSECONDS)
		return sparing * event->period;
	return is_clock(event) ? MAX(event->period, shortest_of_clock) : event->period;
}

static struct error *add_event(const char *text, enum perf_reach reach, struct perf_event **events)
{
	const bool in_kernel = reach == PERF_WITH_KERNEL;
	struct perf_event event;
	if (!parse_event(text, &event))
		return refuse(text, in_kernel, "there is no such event");
	FOR_EACH(known, *events) {
		if (!strcmp(known->name, event.name)) {
			free(event.name);
			return NULL;
		}
	}
	event.is_timer =
		reach == PERF_USER_OR_TIMERS && perf_try_user_clock() && can_be_timer(&event);
	if (!in_kernel && !event.is_timer)
		event.period = period_with_stops(&event, strchr(text, '/'));
	event.excludes_kernel |= !in_kernel;
	arrput(*events, event);
	if (!in_kernel && is_kernels(&event))
		return refuse(text, in_kernel,
			      "it happens in the kernel, which only the BPF backend samples");
	if (arrlenu(*events) > MAX_EVENTS)
		return error_new("cannot sample more than %d events; leave some out", MAX_EVENTS);
	int os_error = event.is_timer ? 0 : find_sources(&arrlast(*events));
	if (feature_is_denied(os_error))
		return error_new("no permission to sample '%s'; %s", text,
				 in_kernel ? PERF_PERMIT : PERF_PERMIT_USER);
	if (feature_is_undecided(os_error))
		return error_new("cannot sample '%s': %s", text, strerror(os_error));
	return os_error ? refuse(text, in_kernel, "this machine does not count it") : NULL;
}

struct error *perf_events_choose(const char *const *lists, enum perf_reach reach,
				 struct perf_event **out)
{
	const bool in_kernel = reach == PERF_WITH_KERNEL;
	if (!lists)
		return add_event(try_named("cycles", in_kernel) ? "task-clock" : "cycles", reach,
				 out);
	FOR_EACH(list, lists) {
		AUTO(free) char *copy = xstrdup(*list);
		for (char *rest = copy, *text; (text = strsep(&rest, ","));)
			if (strcmp(text, "none") != 0)
				TRY(add_event(text, reach, out));
	}
	return NULL;
}

void perf_events_free(struct perf_event *events)
{
	FOR_EACH(event, events) {
		FOR_EACH(fd, event->fds)
			close(*fd);
		arrfree(event->fds);
		arrfree(event->sources);
		free(event->missing_on);
		free(event->name);
	}
	arrfree(events);
}

struct error *perf_event_open_on(struct perf_event *event, int tid, bool from_exec)
{
	FOR_EACH(source, event->sources) {
		int fd = open_event(event, *source, tid, from_exec);
		if (fd < 0)
			return errno == ESRCH ? NULL
					      : error_from_errno("cannot sample '%s'", event->name);
		arrput(event->fds, fd);
	}
	return NULL;
}

bool perf_event_is_precise(const struct perf_event *event)
{
	return event->type == PERF_TYPE_SOFTWARE && !is_clock(event);
}

struct perf_totals perf_event_totals(const struct perf_event *event)
{
	struct perf_totals sum = { 0 }, one;
	FOR_EACH(fd, event->fds) {
		if (read(*fd, &one, sizeof(one)) != sizeof(one))
			continue;
		sum.count += one.count;
		sum.time_enabled += one.time_enabled;
		sum.time_running += one.time_running;
	}
	/* Every source is enabled all the time, and runs while the task is on its kind of core. */
	sum.time_enabled /= MAX(arrlenu(event->sources), 1);
	return sum;
}
