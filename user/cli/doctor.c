/* covtrace doctor: tries each thing that recording needs. */
#include "cli/command.h"

#include "record/choices.h"

#include <string.h>

/* False if its backend cannot record without it. */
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
		printf("%8s %s: %s\n", "", feature->without ?: "this backend cannot record",
		       is_denied ? feature_permit(feature) : feature->remedy);
	return !result || feature->without;
}

static bool show_features(const struct feature *features)
{
	bool can_record = true;
	for (const struct feature *feature = features; feature->name; feature++)
		can_record &= show_feature(feature);
	return can_record;
}

static bool show_self_test(const struct backend_ops *backend)
{
	AUTO(error_free) struct error *error = backend->self_test();
	printf("%-8s %s\n", error ? "refused" : "ok", backend->self_test_name);
	if (error)
		printf("%8s %s\n", "", error->message);
	return !error;
}

static bool show_backend(const struct backend_ops *backend)
{
	printf("The %s backend:\n", backend->name);
	bool can_record = show_features(backend->features) &&
			  (!backend->self_test || show_self_test(backend));
	putchar('\n');
	return can_record;
}

static struct error *run(const struct arguments *arguments, int *status)
{
	(void)arguments;
	const struct backend_ops *chosen = NULL;
	for (const struct backend_ops *const *backend = backends; *backend; backend++)
		if (show_backend(*backend) && !chosen)
			chosen = *backend;
	if (chosen)
		printf("Recording works here. It takes the %s backend.\n", chosen->name);
	else
		puts("Recording does not work here. Reading profiles does.");
	*status = chosen ? 0 : STATUS_CHECK_FAILED;
	return NULL;
}

const struct command doctor_command = {
	.name = "doctor",
	.operands = "",
	.summary = "What this kernel and user can do, and how to get the rest",
	.run = run,
};
