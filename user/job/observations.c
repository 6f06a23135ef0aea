#include "job/observations.h"

#include <string.h>

void observations_warn(struct observations *observed, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO(free) char *warning = xvasprintf(format, args);
	va_end(args);
	FOR_EACH(known, observed->warnings)
		if (!strcmp(*known, warning))
			return;
	arrput(observed->warnings, TAKE(warning));
}

void observations_free(struct observations *observed)
{
	FOR_EACH(label, observed->labels)
		free(*label);
	FOR_EACH(warning, observed->warnings)
		free(*warning);
	arrfree(observed->trees);
	arrfree(observed->labels);
	test_log_release(&observed->tests);
	hmfree(observed->breaks);
	hmfree(observed->lasting_breaks);
	perf_events_free(observed->events);
	hmfree(observed->costs);
	arrfree(observed->crashes);
	arrfree(observed->warnings);
}
