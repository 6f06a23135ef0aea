/* covtrace [OPTION...] PROGRAM: records a run and writes its profile. */
#include "base/output.h"
#include "base/terminal.h"
#include "baseline/baseline.h"
#include "cli/input.h"
#include "cli/settings.h"
#include "profile/deep.h"
#include "profile/packed.h"
#include "record/capabilities.h"
#include "record/recording.h"
#include "report/text/crash.h"
#include "source/content.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

static const uint64_t DEFAULT_MAX_MEMORY = 1 << 30;

/* Where a profile goes, and whose it is. */
struct destination {
	const char *path;
	struct invoker owner;
	struct invoker writer; /* Whose rights write it, if not covtrace's own. */
	struct output *output; /* Opened before the program runs, and used last. */
};

struct record_arguments {
	struct arguments common;
	struct trace_options trace; /* The parts that need no interpreting. */
	const char **baselines;
	const char *backend;
	const char *engine;
	uint64_t pid;
	bool is_static;
	bool no_coverage;
	bool markers;
	bool once;
	bool no_wait;
	bool keep_root;
	bool verbose;
};

#define RECORD(field) offsetof(struct record_arguments, field)

static const struct command_option record_options[] = {
	{ 'o', "output", "FILE", OPTION_TEXT, ARGUMENT(output),
	  "write here, not to Deep.data; %p is covtrace's process id" },
	{ 0, "static", NULL, OPTION_FLAG, RECORD(is_static),
	  "one count for each point, summed over contexts" },
	{ 0, "no-coverage", NULL, OPTION_FLAG, RECORD(no_coverage), "calls and contexts only" },
	{ 0, "markers", NULL, OPTION_FLAG, RECORD(markers), "calls, contexts and markers only" },
	{ 0, "once", NULL, OPTION_FLAG, RECORD(once), "reached or not, with no contexts" },
	{ 0, "points", "GLOB", OPTION_LIST, RECORD(trace.selection.points),
	  "take these code symbols as markers" },
	{ 0, "object", "GLOB", OPTION_LIST, RECORD(trace.objects),
	  "trace these programs and libraries too" },
	{ 0, "baseline", "PATH", OPTION_LIST, RECORD(baselines),
	  "also list, as never run, this file's or folder's code" },
	{ 0, "function", "GLOB", OPTION_LIST, RECORD(trace.selection.functions),
	  "trace only these functions" },
	{ 0, "skip-function", "GLOB", OPTION_LIST, RECORD(trace.selection.skipped),
	  "do not trace these functions" },
	{ 0, "transparent", "GLOB", OPTION_LIST, RECORD(trace.selection.transparent),
	  "hang these functions' callees under their callers" },
	{ 0, "test-function", "GLOB", OPTION_LIST, RECORD(trace.test_functions),
	  "take these functions as test cases" },
	{ 0, "backend", "auto|bpf|ptrace", OPTION_TEXT, RECORD(backend),
	  "ptrace needs no privilege; auto prefers bpf" },
	{ 0, "engine", "auto|uprobe|breakpoint", OPTION_TEXT, RECORD(engine),
	  "the last two move no code, and are far slower" },
	{ 'e', "event", "LIST", OPTION_LIST, RECORD(trace.events),
	  "perf events to sample, or none (cycles, or else task-clock)" },
	{ 0, "allocations", NULL, OPTION_FLAG, RECORD(trace.allocations),
	  "count heap use, as the events allocations and bytes" },
	{ 0, "paused", NULL, OPTION_FLAG, RECORD(trace.paused),
	  "sample only between COVTRACE_START() and COVTRACE_STOP()" },
	{ 0, "label", "NAME", OPTION_TEXT, RECORD(trace.label),
	  "tag the run, as COVTRACE_LABEL does" },
	{ 'p', "pid", "PID", OPTION_POSITIVE, RECORD(pid), "attach to a running process" },
	{ 0, "duration", "SECONDS", OPTION_SECONDS, RECORD(trace.duration),
	  "with --pid, detach after this long" },
	{ 0, "interval", "SECONDS", OPTION_SECONDS, RECORD(trace.interval),
	  "also write the profile this often; SIGUSR1 writes it now" },
	{ 0, "no-wait", NULL, OPTION_FLAG, RECORD(no_wait),
	  "end with PROGRAM, and leave its daemons running" },
	{ 0, "keep-root", NULL, OPTION_FLAG, RECORD(keep_root),
	  "under sudo, run PROGRAM as root, not as you" },
	{ 0, "max-memory", "SIZE", OPTION_SIZE, RECORD(trace.max_memory),
	  "the cap on contexts and counters (1G)" },
	{ 'q', "quiet", NULL, OPTION_FLAG, ARGUMENT(quiet),
	  "print no summary; warnings still show" },
	{ 'v', "verbose", NULL, OPTION_FLAG, RECORD(verbose),
	  "list the functions that are not promoted" },
	{ 0 },
};

static bool is_automatic(const char *choice)
{
	return !choice || !strcmp(choice, "auto");
}

/* The one that has the engine's probes; NULL if any will do, or there is no such engine. */
static const char *backend_of_engine(const char *engine)
{
	if (is_automatic(engine))
		return NULL;
	return !strcmp(engine, "uprobe") ? "bpf" : !strcmp(engine, "breakpoint") ? "ptrace" : NULL;
}

static struct error *check_backend(const struct record_arguments *record)
{
	const char *needed = backend_of_engine(record->engine);
	if (!needed && !is_automatic(record->engine))
		return error_new("--engine needs auto, uprobe or breakpoint, not '%s'",
				 record->engine);
	if (is_automatic(record->backend))
		return NULL;
	if (strcmp(record->backend, "bpf") != 0 && strcmp(record->backend, "ptrace") != 0)
		return error_new("--backend needs auto, bpf or ptrace, not '%s'", record->backend);
	if (needed && strcmp(needed, record->backend) != 0)
		return error_new(
			"--engine %s needs --backend %s; with %s, --engine %s moves no code",
			record->engine, needed, record->backend,
			strcmp(needed, "bpf") ? "uprobe" : "breakpoint");
	return NULL;
}

static struct error *check_arguments(const struct record_arguments *record)
{
	if (!record->common.operands == !record->pid)
		return error_new("%s; see `covtrace --help`",
				 record->pid ? "give a program or --pid, not both"
					     : "name a program to run");
	if (record->pid > INT_MAX)
		return error_new("there is no process %lu; check the id", record->pid);
	TRY(check_backend(record));
	if (record->no_coverage && (record->markers || record->once))
		return error_new("--no-coverage contradicts %s; choose one",
				 record->once ? "--once" : "--markers");
	if (record->trace.allocations && record->once)
		return error_new("--allocations needs contexts, which --once has not; choose one");
	if (record->trace.allocations && record->pid)
		return error_new(
			"--allocations cannot join a running process; start it under covtrace");
	if (record->trace.duration && !record->pid)
		return error_new("--duration needs --pid; to limit a program, use timeout");
	return NULL;
}

static void explain(const char *line)
{
	terminal_say("%s", line);
}

static struct trace_options options_from(const struct record_arguments *record)
{
	struct trace_options options = record->trace;
	options.pid = (int)record->pid;
	options.points = record->no_coverage ? POINTS_NONE
			 : record->markers   ? POINTS_MARKERS
					     : POINTS_ALL;
	options.coverage = record->no_coverage ? COVERAGE_NONE
			   : record->once      ? COVERAGE_ONCE
			   : record->is_static ? COVERAGE_STATIC
					       : COVERAGE_DYNAMIC;
	options.max_memory = options.max_memory ?: DEFAULT_MAX_MEMORY;
	options.backend =
		is_automatic(record->backend) ? backend_of_engine(record->engine) : record->backend;
	options.promote = is_automatic(record->engine);
	options.wait_for_all = !record->no_wait;
	options.explain = record->verbose ? explain : NULL;
	return options;
}

static char *expand_path(const char *pattern)
{
	char *path = xstrdup("");
	for (const char *at = pattern; *at; at++) {
		AUTO(free) char *before = path;
		if (at[0] == '%' && at[1] == 'p')
			path = xasprintf("%s%d", before, getpid());
		else
			path = xasprintf("%s%c", before, *at);
		at += at[0] == '%' && (at[1] == 'p' || at[1] == '%');
	}
	return path;
}

static struct error *write_profile(const struct profile *profile, struct output *output,
				   struct invoker owner)
{
	if (owner.user)
		output_give(output, owner.user, owner.group);
	TRY(deep_write(profile, output_stream(output)));
	return output_commit(output);
}

static struct error *write_snapshot(const struct profile *profile,
				    const struct destination *destination)
{
	AUTO(rights_restore) struct rights *own = NULL;
	TRY(rights_borrow(destination->writer, &own));
	AUTO(output_close) struct output *output = NULL;
	TRY(output_open_again(destination->output, &output));
	return write_profile(profile, output, destination->owner);
}

static void save_snapshot(const struct profile *profile, void *destination)
{
	AUTO(error_free) struct error *error = write_snapshot(profile, destination);
	if (error)
		terminal_say("warning: a snapshot was not written: %s", error->message);
}

static struct error *write_file(const struct profile *profile, const char *path,
				struct invoker owner)
{
	AUTO(output_close) struct output *output = NULL;
	TRY(output_open_file(path, &output));
	return write_profile(profile, output, owner);
}

/* A run may have taken hours, so a profile that cannot go where it should goes somewhere else. */
static struct error *rescue(const struct profile *profile, struct invoker owner,
			    struct error *error)
{
	AUTO(free)
	char *path = xasprintf("%s/covtrace-%d.data", getenv("TMPDIR") ?: "/tmp", getpid());
	AUTO(error_free) struct error *second = write_file(profile, path, owner);
	if (second)
		return error;
	AUTO(error_free) struct error *first = error;
	return error_new("%s; the profile is in %s instead", first->message, path);
}

/* Otherwise a file of covtrace's would take the place of a stream that is closed. */
static void hold_standard_descriptors(void)
{
	int fd;
	do
		fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	auto_close(&fd);
}

static struct error *open_as(struct invoker writer, const char *path, struct output **out)
{
	AUTO(rights_restore) struct rights *own = NULL;
	TRY(rights_borrow(writer, &own));
	return output_open(path, out);
}

/* Under sudo, settings can name only a file that the user and their own owner could write. */
static struct error *open_destination(const struct settings *settings,
				      struct destination *destination)
{
	TRY(invoker_find(&destination->owner));
	if (settings_gave(settings, "output")) {
		AUTO(output_close) struct output *trial = NULL;
		destination->writer = destination->owner;
		if (settings_owner(settings).user &&
		    settings_owner(settings).user != destination->owner.user)
			TRY(open_as(settings_owner(settings), destination->path, &trial));
	}
	return open_as(destination->writer, destination->path, &destination->output);
}

static struct error *write_last(const struct profile *profile,
				const struct destination *destination)
{
	AUTO(rights_restore) struct rights *own = NULL;
	TRY(rights_borrow(destination->writer, &own));
	return write_profile(profile, destination->output, destination->owner);
}

/*
 * Adds what the files on disk can tell. A binary may name any file as its source, so root's rights
 * are not used for this.
 */
static struct error *complete(const struct record_arguments *record, struct invoker user,
			      struct profile **profile)
{
	const struct settings *settings = record->common.settings;
	if (settings_gave(settings, "baseline") && settings_owner(settings).user)
		user = settings_owner(settings);
	AUTO(rights_restore) struct rights *own = NULL;
	AUTO(error_free) struct error *error = rights_borrow(user, &own);
	if (!error)
		content_take_checksums(*profile);
	if (!record->baselines)
		return NULL;
	TRY(TAKE(error));
	struct trace_options options = options_from(record);
	AUTO(merger_free) struct merger *merger = merger_new();
	profile_unpack(*profile);
	merger_add(merger, *profile);
	TRY(baseline_add(merger, &(struct baseline_options){ record->baselines, options.selection,
							     options.points, options.coverage,
							     *profile, input_warn }));
	profile_free(*profile);
	*profile = merger_finish(merger);
	return NULL;
}

static struct error *finish(const struct arguments *arguments,
			    const struct recording_result *result,
			    const struct destination *destination)
{
	struct error *error = write_last(result->profile, destination);
	FOR_EACH(warning, result->profile->warnings)
		terminal_say("warning: %s", *warning);
	crashes_write(result->profile, stderr);
	if (error)
		return rescue(result->profile, destination->owner, error);
	if (arguments->quiet)
		return NULL;
	input_summarise(result->profile, destination->path, &arguments->sources, result->left_out);
	if (result->advice)
		terminal_say("%s", result->advice);
	return NULL;
}

static struct error *run(const struct arguments *arguments, int *status)
{
	const struct record_arguments *record = (const struct record_arguments *)arguments;
	TRY(check_arguments(record));
	TRY(capabilities_check_file());
	hold_standard_descriptors();
	AUTO(free) char *path = expand_path(arguments->output ?: "Deep.data");
	struct destination destination = { .path = path };
	TRY(open_destination(arguments->settings, &destination));
	AUTO(output_close) struct output *output = destination.output;

	AUTO(arrfree) char **argv = NULL;
	FOR_EACH(operand, arguments->operands)
		arrput(argv, (char *)*operand);
	arrput(argv, NULL);
	struct trace_options options = options_from(record);
	options.argv = arguments->operands ? argv : NULL;
	if (!record->keep_root)
		options.user = destination.owner;
	options.shows_progress = !arguments->quiet && !options.explain;
	options.save = save_snapshot;
	options.save_argument = &destination;

	struct recording_result result;
	struct error *error = recording_run(&options, &result);
	if (!error) {
		AUTO(error_free)
		struct error *gap = complete(record, destination.owner, &result.profile);
		error = finish(arguments, &result, &destination);
		if (gap && !error)
			error = error_wrap(TAKE(gap), "the profile has no baseline");
	}
	*status = error && result.profile ? EXIT_FAILED : result.exit_status;
	leave_to_exit(result.profile);
	free(result.advice);
	strings_free(result.left_out);
	recording_settle();
	return error;
}

const struct command record_command = {
	.operands = "[--] PROGRAM [ARG...]",
	.most_operands = SIZE_MAX,
	.summary =
		"Run a program, count its blocks, branches and markers for each calling context,\n"
		"and write the profile. The exit status is the program's, or 125 if covtrace fails",
	.options = record_options,
	.arguments_size = sizeof(struct record_arguments),
	.failure_status = EXIT_FAILED,
	.run = run,
};
