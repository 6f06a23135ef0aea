#include "record/recording.h"

#include "backend/bpf/attachments.h"
#include "backend/bpf/rescuer.h"
#include "backend/bpf/uprobes.h"
#include "base/ticker.h"
#include "drain/drain.h"
#include "job/files.h"
#include "linux/features.h"
#include "linux/procfs.h"
#include "process/attach.h"
#include "process/sampling.h"
#include "process/stop_world.h"
#include "process/tasks.h"
#include "record/advice.h"
#include "record/event_loop.h"
#include "record/launch.h"
#include "tracee/ptrace.h"
#include "tracee/space.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static enum counting counting_for(const struct trace_options *options, bool sees_breaks)
{
	if (options->coverage == COVERAGE_ONCE)
		return COUNT_ONCE;
	if (options->points != POINTS_ALL)
		return options->points == POINTS_MARKERS ? COUNT_MARKERS : COUNT_CALLS;
	return sees_breaks ? COUNT_DERIVED : COUNT_DIRECT;
}

/* The kernel verifies the BPF programs while the program is analysed. */
struct loading {
	struct tracer *tracer;
	bool promote;
	int task_map;
	struct error *error;
	struct error *arena_error;
};

static void *load_kernel(void *argument)
{
	struct loading *loading = argument;
	struct tracer *tracer = loading->tracer;
	const struct trace_options *options = tracer->options;
	struct kernel_options kernel = {
		options->max_memory,	 arena_size_for(options->max_memory),
		!loading->promote,	 options->coverage == COVERAGE_ONCE,
		arrlenu(tracer->events), loading->task_map
	};
	loading->error = kernel_open(&kernel, &tracer->kernel);
	if (!loading->error && loading->promote)
		loading->arena_error = arena_open(tracer->kernel, &tracer->arena);
	return NULL;
}

/* *out stays NULL for a script. */
static struct error *analyse_program(struct tracer *tracer, const char *path, bool promote,
				     struct file **out)
{
	char magic[SELFMAG] = "";
	AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &tracer->program))
		return error_from_errno("cannot read %s", tracer->program_path);
	if (pread(fd, magic, sizeof(magic), 0) >= 2 && !memcmp(magic, "#!", 2))
		return NULL;
	TRY(files_find(tracer, fd, tracer->program_path, out));
	if ((*out)->image)
		file_plan(tracer, *out, promote ? ENGINE_PROMOTION : ENGINE_UPROBES);
	return NULL;
}

static struct error *prepare(struct tracer *tracer, const char *path, bool promote,
			     struct file **program)
{
	AUTO(close) int task_map = kernel_make_task_map();
	tracer->rescuer = rescuer_start(task_map);
	struct ticker *ticker =
		tracer->options->shows_progress ? ticker_start("analysing the program") : NULL;
	struct loading loading = { tracer, promote, task_map, NULL, NULL };
	pthread_t loader;
	bool is_parallel = !pthread_create(&loader, NULL, load_kernel, &loading);
	AUTO(error_free) struct error *error = analyse_program(tracer, path, promote, program);
	if (is_parallel)
		pthread_join(loader, NULL);
	else
		load_kernel(&loading);
	ticker_stop(ticker);
	if (loading.arena_error)
		tracer_warn(tracer, "everything ran on uprobes, which is slow: %s",
			    loading.arena_error->message);
	error_free(loading.arena_error);
	if (!error)
		return loading.error
			       ? error_wrap(loading.error, "cannot trace %s", tracer->program_path)
			       : NULL;
	error_free(loading.error);
	return TAKE(error);
}

/* Threads then take their own states, and nothing stops at a crash to show where flow broke. */
static struct error *probe_unsupervised(struct tracer *tracer, struct task *task,
					struct file *program, int os_error)
{
	tracer_warn(tracer,
		    "ptrace was refused (%s), so only the program's own file was measured, on "
		    "uprobes; handlers of signals hang under the latest call, and a crash counts "
		    "its whole block; no costs were measured",
		    strerror(os_error));
	struct tree tree = { kernel_add_root(tracer->kernel), task->process->label, 0, 0 };
	arrput(tracer->trees, tree);
	tracer->kernel->settings->shared_root = tree.root;
	/* Without a stop, there is no telling where the program's code is. */
	perf_events_free(TAKE(tracer->events));
	struct process *process = task->process;
	task_keep_detached(tracer, task);
	if (!program || !program->image)
		return NULL;
	return probing_try_plan(tracer, process, file_plan(tracer, program, ENGINE_UPROBES));
}

static struct error *start_program(struct tracer *tracer, const char *path, struct launch *launch)
{
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	int refusal = task_seize(launch->pid) ? 0 : errno;
	struct file *program = NULL;
	tracer->first_pid = launch->pid;
	tracer->counting = counting_for(tracer->options, !refusal);
	bool promote = tracer->options->promote && !refusal;
	if (promote && !can_switch_gs()) {
		tracer_warn(tracer,
			    "everything ran on uprobes, which is slow: FSGSBASE is not enabled");
		promote = false;
	}
	struct process *process = process_new(launch->pid, space_new(tracer, launch->pid),
					      label_of_process(tracer, launch->pid));
	struct task *task = task_add(tracer, launch->pid, process);
	TRY(prepare(tracer, path, promote, &program));
	TRY(sampling_begin(tracer, true));
	if (refusal)
		TRY(probe_unsupervised(tracer, task, program, refusal));
	launch_release(launch);
	return NULL;
}

static struct error *join_process(struct tracer *tracer, int pid)
{
	AUTO(free) char *path = xasprintf("/proc/%d/exe", pid);
	struct file *program = NULL;
	tracer->first_pid = pid;
	tracer->counting = counting_for(tracer->options, true);
	tracer->program_path = procfs_program_path(pid);
	if (!tracer->program_path && kill(pid, 0) && errno == ESRCH)
		return error_new("there is no process %d; check the id", pid);
	if (!tracer->program_path)
		return error_new("cannot read process %d; run as root, or with CAP_SYS_PTRACE",
				 pid);
	TRY(prepare(tracer, path, false, &program));
	TRY(attach_process(tracer, pid));
	return sampling_begin(tracer, false);
}

static struct error *check_measured(const struct tracer *tracer)
{
	FOR_EACH(file, tracer->files)
		if ((*file)->has_run)
			return NULL;
	if (tracer->warnings)
		return error_new("found nothing to measure: %s", tracer->warnings[0]);
	if (tracer->options->selection.functions)
		return error_new("found nothing to measure: no function of %s matches --function",
				 tracer->program_path);
	return error_new(
		"found nothing to measure: %s ran no program or library with line tables outside "
		"the system's folders; build with -g, or name a file with --object",
		tracer->program_path);
}

/* Links and maps take a descriptor each, and the program has its own limit by now. */
static void raise_file_limit(void)
{
	enum {
		PLENTY = 1 << 16
	};
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	if (limit.rlim_max >= PLENTY ||
	    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ PLENTY, PLENTY }))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

static struct error *record(struct tracer *tracer, struct launch *launch,
			    struct recording_result *result)
{
	const struct trace_options *options = tracer->options;
	AUTO(free) char *path = NULL;
	if (!procfs_is_ours())
		return error_new("/proc is not that of this PID namespace; mount it, as with "
				 "unshare --mount-proc");
	if (options->argv) {
		TRY(launch_find_program(options->argv[0], &path, &result->exit_status));
		tracer->program_path = realpath(path, NULL);
		if (!tracer->program_path)
			return error_from_errno("cannot find %s", path);
		siginfo_t child;
		tracer->has_foreign_children =
			!waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT);
		TRY(launch_prepare(path, options->argv, options->user, launch));
	}
	raise_file_limit();
	TRY(sampling_choose(tracer));
	event_loop_block_signals();
	TRY(options->argv ? start_program(tracer, path, launch)
			  : join_process(tracer, options->pid));
	if (options->pid)
		TRY(check_measured(tracer));
	event_loop_run(tracer);

	struct error *error = options->argv ? launch_error(launch, path) : NULL;
	if (error) {
		result->exit_status = WEXITSTATUS(tracer->first_status);
		return error;
	}
	TRY(check_measured(tracer));
	world_stop(tracer);
	if (tracer->arena && !hmlenu(tracer->tasks))
		arena_detach(tracer->arena);
	TRY(drain(tracer, &result->profile));
	int status = options->argv ? tracer->first_status : 0;
	result->exit_status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	return NULL;
}

struct error *recording_run(const struct trace_options *options, struct recording_result *result)
{
	struct tracer tracer = { .options = options,
				 .next_function_id = NO_FUNCTION + 1,
				 .own_filters = procfs_status(getpid()).seccomp_filters };
	struct launch launch = { .socket = -1 };
	*result = (struct recording_result){ .exit_status = EXIT_FAILED };
	struct error *error = record(&tracer, &launch, result);
	auto_close(&launch.socket);
	world_detach(&tracer);
	if (result->profile)
		result->advice = advise_on_traps(&tracer);
	rescuer_dismiss(tracer.rescuer);
	tracer_free(&tracer);
	return error;
}

void recording_settle(void)
{
	links_wait_until_closed();
}
