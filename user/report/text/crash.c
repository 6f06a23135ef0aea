#include "report/text/crash.h"

#include "base/text.h"
#include "report/model/frames.h"
#include "report/model/names.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

enum {
	MOST_CRASHES = 10,
	MOST_FRAMES = 64,
};

static void write_signal(int signal, FILE *out)
{
	const char *abbreviation = sigabbrev_np(signal);
	if (abbreviation)
		fprintf(out, "SIG%s (%s)", abbreviation, sigdescr_np(signal));
	else
		fprintf(out, "signal %d", signal);
}

static void write_frames(const struct frame *frames, struct names *names, FILE *out)
{
	for (size_t i = 0; i < arrlenu(frames) && i < MOST_FRAMES; i++) {
		const char *place = names_place(names, frames[i].place.file, frames[i].place.line);
		fprintf(out, "  #%-2zu %s%s%s%s\n", i, names_function(names, frames[i].symbol),
			*place ? " at " : "", place, frames[i].is_inlined ? " (inlined)" : "");
	}
	if (arrlenu(frames) > MOST_FRAMES)
		fprintf(out, "      and %zu more callers\n", arrlenu(frames) - MOST_FRAMES);
}

static void write_crash(const struct profile *profile, const struct crash *crash, size_t repeats,
			struct names *names, FILE *out)
{
	const struct context *context = &profile->contexts[crash->context];
	struct place place = crash_place(profile, crash);
	AUTO(arrfree) struct frame *frames = NULL;
	frames_to_root(profile, crash->context, place, &frames);

	if (repeats > 1)
		fprintf(out, "covtrace: %zu processes died of ", repeats);
	else
		fputs("covtrace: a process died of ", out);
	write_signal(crash->signal, out);
	if (place.line && place.file != NO_INDEX)
		fprintf(out, " at %s", names_place(names, place.file, place.line));
	else if (crash->vaddr)
		fprintf(out, " at address 0x%" PRIx64, crash->vaddr);
	if (context->label != NO_INDEX) {
		fputs(", with the label ", out);
		text_write(profile->labels[context->label], out);
	}
	fputc('\n', out);
	write_frames(frames, names, out);
	if (crash->signal == SIGTRAP)
		fputs("covtrace: it may have taken its tracer for a debugger\n", out);
}

static bool are_alike(const struct crash *a, const struct crash *b)
{
	return a->signal == b->signal && a->context == b->context && a->vaddr == b->vaddr;
}

void crashes_write(const struct profile *profile, FILE *out)
{
	const struct crash *crashes = profile->crashes;
	size_t count = arrlenu(crashes), done = 0;
	if (!count)
		return;
	AUTO(names_free) struct names *names = names_new(profile, &(struct source_options){ 0 });
	for (int shown = 0; done < count && shown < MOST_CRASHES; shown++) {
		size_t repeats = 1;
		while (done + repeats < count &&
		       are_alike(&crashes[done], &crashes[done + repeats]))
			repeats++;
		write_crash(profile, &crashes[done], repeats, names, out);
		done += repeats;
	}
	if (done < count)
		fprintf(out, "covtrace: and %zu more; `covtrace export -f json` lists them all\n",
			count - done);
}
