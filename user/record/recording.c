#include "record/recording.h"

#include "arch/x86_64/machine.h"
#include "base/parallel.h"
#include "base/ticker.h"
#include "drain/drain.h"
#include "heap/limit.h"
#include "inject/probes.h"
#include "job/files.h"
#include "linux/procfs.h"
#include "process/attach.h"
#include "process/sampling.h"
#include "process/stop_world.h"
#include "process/tasks.h"
#include "record/advice.h"
#include "record/choices.h"
#include "record/event_loop.h"
#include "record/launch.h"
#include "record/limits.h"
#include "tracee/ptrace.h"
#include "tracee/space.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* The backend loads on another thread while the program is analysed. */
struct loading {
	struct tracer *tracer;
	bool promote;
	struct error *error;
	struct error *arena_error;
};

static void load_backend(void *argument)
{
	struct loading *loading = argument;
	struct tracer *tracer = loading->tracer;
	const struct trace_options *options = tracer->job.options;
	bool has_contexts = tracer->job.strategy->has_contexts;
	struct memory_budget budget = limits_fit_memory(options->max_memory);
	struct backend_options wanted = { budget.max_memory,
					  budget.arena_size,
					  loading->promote && options->promote,
					  has_contexts,
					  options->pid != 0,
					  options->events ? arrlenu(tracer->observed.events)
							  : has_contexts };
	struct error *error = tracer->backend->ops->load(tracer->backend, &wanted);
	if (error)
		loading->error = error_wrap(error, "cannot trace %s", tracer->job.program_path);
	else if (loading->promote)
		loading->arena_error = backend_open_arena(tracer->backend);
}

/*
 * The kernel may sleep for many milliseconds before it opens the first event. The backend is loaded
 * for one meanwhile, and if there is none, that is only a warning.
 */
static void choose_default_event(void *argument)
{
	struct tracer *tracer = ((struct loading *)argument)->tracer;
	if (!tracer->job.options->events)
		error_free(tracer->job.strategy->choose_events(tracer));
}

static void *load(void *loading)
{
	parallel_both(load_backend, choose_default_event, loading);
	return NULL;
}

/* *out stays NULL for a script. */
static struct error *analyse_program(struct tracer *tracer, const char *path, bool promote,
				     struct file **out)
{
	char magic[SELFMAG] = "";
	AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &tracer->job.program))
		return error_from_errno("cannot read %s", tracer->job.program_path);
	if (pread(fd, magic, sizeof(magic), 0) >= 2 && !memcmp(magic, "#!", 2))
		return NULL;
	TRY(files_find(&tracer->files, fd, tracer->job.program_path, out));
	if ((*out)->image)
		file_plan(&tracer->files, *out, promote ? ENGINE_PROMOTION : ENGINE_UPROBES);
	return NULL;
}

static struct error *prepare(struct tracer *tracer, const char *path, bool promote,
			     struct file **program)
{
	struct ticker *ticker =
		tracer->job.options->shows_progress ? ticker_start("analysing the program") : NULL;
	struct loading loading = { tracer, promote, NULL, NULL };
	pthread_t loader;
	bool is_parallel = !pthread_create(&loader, NULL, load, &loading);
	AUTO(error_free) struct error *error = analyse_program(tracer, path, promote, program);
	if (is_parallel)
		pthread_join(loader, NULL);
	else
		load(&loading);
	ticker_stop(ticker);
	if (loading.arena_error)
		tracer_warn(tracer, "everything ran on %s, which is slow: %s",
			    tracer->backend->ops->probes_name, loading.arena_error->message);
	error_free(loading.arena_error);
	if (!error)
		return loading.error;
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
	struct tree tree = { .root = backend_add_root(tracer->backend),
			     .label = task->process->label };
	arrput(tracer->observed.trees, tree);
	tracer->backend->settings->shared_root = tree.root;
	tracer->backend->ops->reserve_contexts(tracer->backend, UNSUPERVISED_CONTEXTS);
	/* Without a stop, there is no telling where the program's code is. */
	perf_events_free(TAKE(tracer->observed.events));
	struct process *process = task->process;
	task_keep_detached(tracer, task);
	if (!program || !program->image)
		return NULL;
	return probes_try_plan(tracer, process, file_plan(&tracer->files, program, ENGINE_UPROBES));
}

static struct error *start_program(struct tracer *tracer, const char *path, struct launch *launch)
{
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	int refusal = task_seize(launch->pid) ? 0 : errno;
	if (refusal && tracer->backend->ops->needs_ptrace)
		return error_new("cannot trace %s: ptrace was refused (%s); " NEEDS_PTRACE, path,
				 strerror(refusal));
	struct file *program = NULL;
	tracer->tasks.first.pid = launch->pid;
	tracer->job.counting = tracer->job.strategy->choose_counting(tracer->job.options, !refusal);
	bool promote = (tracer->job.options->promote || tracer->job.heap_gib) && !refusal;
	if (promote && !machine_has_area_register()) {
		tracer_warn(tracer,
			    "everything ran on uprobes, which is slow: " AREA_REGISTER_FEATURE
			    " is not enabled");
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
	tracer->tasks.first.pid = pid;
	tracer->job.counting = tracer->job.strategy->choose_counting(tracer->job.options, true);
	tracer->job.program_path = procfs_program_path(pid);
	if (!tracer->job.program_path && kill(pid, 0) && errno == ESRCH)
		return error_new("there is no process %d; check the id", pid);
	if (!tracer->job.program_path)
		return error_new("cannot read process %d; that needs root's CAP_SYS_PTRACE", pid);
	TRY(prepare(tracer, path, false, &program));
	TRY(attach_process(tracer, pid));
	return sampling_begin(tracer, false);
}

static struct error *check_measured(const struct tracer *tracer)
{
	FOR_EACH(file, tracer->files.all)
		if ((*file)->has_run)
			return NULL;
	if (tracer->observed.warnings)
		return error_new("found nothing to measure: %s", tracer->observed.warnings[0]);
	if (tracer->files.left_out)
		return error_new(
			"found nothing to measure: %s was left out as a tool, and no program "
			"of the project had line tables; build with -g, or name it with --object",
			arrlast(tracer->files.left_out));
	if (tracer->job.options->selection.functions)
		return error_new("found nothing to measure: no function of %s matches --function",
				 tracer->job.program_path);
	return error_new(
		"found nothing to measure: %s ran no program or library with line tables outside "
		"the system's folders; build with -g, or name a file with --object",
		tracer->job.program_path);
}

static void explain_lowered_cap(struct tracer *tracer)
{
	uint64_t cap = tracer->backend->settings->max_memory;
	if (tracer->backend->totals->overflows && cap < tracer->job.options->max_memory)
		tracer_warn(
			tracer,
			"the limit on address space (ulimit -v) lowered the memory cap to %" PRIu64
			" MiB",
			cap >> 20);
}

static struct error *create_backend(struct tracer *tracer)
{
	const struct trace_options *options = tracer->job.options;
	const struct backend_ops *chosen;
	struct error *error = choose_backend(options->backend, &chosen);
	if (error)
		return options->argv
			       ? error_wrap(error, "cannot trace %s", tracer->job.program_path)
			       : error_wrap(error, "cannot trace process %d", options->pid);
	tracer->observed.backend = tracer->backend = chosen->create();
	return NULL;
}

static struct error *record(struct tracer *tracer, struct launch *launch,
			    struct recording_result *result)
{
	const struct trace_options *options = tracer->job.options;
	AUTO(free) char *path = NULL;
	if (!procfs_is_ours())
		return error_new("/proc is not that of this PID namespace; mount it, as with "
				 "unshare --mount-proc");
	if (options->argv) {
		TRY(launch_find_program(options->argv[0], &path, &result->exit_status));
		tracer->job.program_path = realpath(path, NULL);
		if (!tracer->job.program_path)
			return error_from_errno("cannot find %s", path);
		siginfo_t child;
		tracer->job.has_foreign_children =
			!waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT);
		TRY(launch_prepare(path, options->argv, options->user, launch));
	}
	limits_raise();
	event_loop_block_signals();
	TRY(create_backend(tracer));
	if (options->events)
		TRY(tracer->job.strategy->choose_events(tracer));
	TRY(options->argv ? start_program(tracer, path, launch)
			  : join_process(tracer, options->pid));
	if (options->pid)
		TRY(check_measured(tracer));
	event_loop_run(tracer);

	struct error *error = options->argv ? launch_error(launch, path) : NULL;
	if (error) {
		result->exit_status = WEXITSTATUS(tracer->tasks.first.status);
		return error;
	}
	TRY(check_measured(tracer));
	world_stop(tracer);
	explain_lowered_cap(tracer);
	if (tracer->backend->arena && !hmlenu(tracer->tasks.by_id))
		tracer->backend->ops->stop_serving_runtime(tracer->backend);
	tracer->observed.is_over = !hmlenu(tracer->tasks.by_id) && !arrlenu(tracer->tasks.detached);
	AUTO(free) double *trap_costs = NULL;
	TRY(drain(&tracer->observed, &result->profile, &trap_costs));
	result->advice = advise_on_traps(tracer, trap_costs);
	result->left_out = TAKE(tracer->files.left_out);
	int status = options->argv ? tracer->tasks.first.status : 0;
	result->exit_status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	return NULL;
}

static void tracer_free(struct tracer *tracer)
{
	tasks_free(tracer);
	observations_free(&tracer->observed);
	backend_close(tracer->backend);
	files_free(&tracer->files);
	free(tracer->job.program_path);
}

static void *finish_profile(void *profile)
{
	if (profile)
		drain_finish(profile);
	return NULL;
}

struct error *recording_run(const struct trace_options *options, struct recording_result *result)
{
	struct tracer tracer = {
		.job = { .options = options,
			 .strategy = choose_strategy(options),
			 .tunes_eagerly = getenv("COVTRACE_DEBUG_TUNING"),
			 .heap_gib = options->allocations ? heap_limit_gib() : 0,
			 .own_filters = procfs_status(getpid()).seccomp_filters },
		.files = { .job = &tracer.job, .next_function_id = NO_FUNCTION + 1 },
		.observed = { .job = &tracer.job, .files = &tracer.files },
	};
	struct launch launch = { .socket = -1 };
	*result = (struct recording_result){ .exit_status = EXIT_FAILED };
	struct error *error = record(&tracer, &launch, result);
	auto_close(&launch.socket);
	pthread_t finisher;
	bool is_parallel = !pthread_create(&finisher, NULL, finish_profile, result->profile);
	world_detach(&tracer);
	tracer_free(&tracer);
	if (is_parallel)
		pthread_join(finisher, NULL);
	else
		finish_profile(result->profile);
	return error;
}

void recording_settle(void)
{
	for (const struct backend_ops *const *backend = backends; *backend; backend++)
		if ((*backend)->settle)
			(*backend)->settle();
}
