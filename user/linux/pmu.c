#include "linux/pmu.h"

#include "base/file.h"

#include <glob.h>
#include <string.h>

#define DEVICES "/sys/bus/event_source/devices/"

/* 0 if there is no such file. */
static uint32_t read_number(const char *folder, const char *name)
{
	AUTO(free) char *path = xasprintf("%s/%s", folder, name);
	AUTO(arrfree) uint8_t *text = NULL;
	AUTO(error_free) struct error *error = file_load(path, "", &text);
	return error ? 0 : strtoul((const char *)text, NULL, 10);
}

/* The cores' one unit is "cpu"; a hybrid CPU has cpu_core, cpu_atom and perhaps more. */
struct pmu *pmus_of_cores(void)
{
	struct pmu *pmus = NULL;
	glob_t found = { 0 };
	if (glob(DEVICES "{cpu,cpu_*}", GLOB_BRACE, NULL, &found) == GLOB_NOSPACE)
		alloc_fail();
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *folder = found.gl_pathv[i];
		struct pmu pmu = { .type = read_number(folder, "type"),
				   .max_precise = read_number(folder, "caps/max_precise") };
		snprintf(pmu.name, sizeof(pmu.name), "%s", folder + strlen(DEVICES));
		if (pmu.type)
			arrput(pmus, pmu);
	}
	globfree(&found);
	return pmus;
}
