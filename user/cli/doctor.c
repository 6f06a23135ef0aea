/* covtrace doctor: tries each thing that recording needs. */
#include "backend/bpf/maps.h"
#include "cli/command.h"
#include "linux/features.h"

#include <string.h>

/* False if nothing can be recorded without it. */
static bool show_feature(const struct feature *feature)
{
	int result = feature->try();
	if (feature_is_undecided(result)) {
		printf("%-8s %s\n%8s it cannot be tried: %s\n", "unknown", feature->name, "",
		       strerror(result));
		return feature->without;
	}
	bool is_denied = feature_is_denied(result);
	printf("%-8s %s\n", !result ? "ok" : is_denied ? "denied" : "missing", feature->name);
	if (result)
		printf("%8s %s: %s\n", "", feature->without ?: "nothing can be recorded",
		       is_denied ? feature->permit : feature->remedy);
	return !result || feature->without;
}

static bool show_programs(void)
{
	struct kernel *kernel = NULL;
	AUTO(error_free) struct error *error = kernel_open(&(struct kernel_options){ 0 }, &kernel);
	kernel_close(kernel);
	printf("%-8s covtrace's BPF programs\n", error ? "refused" : "ok");
	if (error)
		printf("%8s %s; COVTRACE_DEBUG_BPF=1 shows the verifier's log\n", "",
		       error->message);
	return !error;
}

static struct error *run(const struct arguments *arguments, int *status)
{
	(void)arguments;
	bool can_record = true;
	for (size_t i = 0; i < feature_count; i++)
		can_record &= show_feature(&features[i]);
	can_record = can_record && show_programs();
	puts(can_record ? "\nRecording works here."
			: "\nRecording does not work here. Reading profiles does.");
	*status = can_record ? 0 : STATUS_CHECK_FAILED;
	return NULL;
}

const struct command doctor_command = {
	.name = "doctor",
	.operands = "",
	.summary = "What this kernel and user can do, and how to get the rest",
	.run = run,
};
