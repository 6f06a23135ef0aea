/*
 * It only guesses where the sources are. A wrong guess costs nothing but the other thread's time.
 */
#include "cli/read_ahead.h"

#include "base/parallel.h"
#include "profile/deep.h"
#include "source/syntax/reader.h"

#include <stdatomic.h>

/*
 * For huge pages. A smaller profile would not fill one, and the arrays of a larger one would leave
 * holes in the heap as they grow.
 */
enum {
	LEAST_PROFILE = 1 << 20,
	MOST_PROFILE = 8 << 20,
};

struct reading {
	void (*decode)(void *state);
	void *state;
	const uint8_t *bytes;
	struct source_options options; /* Without the finder, which is the other thread's. */
	atomic_bool is_decoded;
};

static void run_decoder(void *state)
{
	struct reading *reading = state;
	reading->decode(reading->state);
	reading->is_decoded = true;
}

static void prepare_sources(void *state)
{
	struct reading *reading = state;
	AUTO(profile_free)
	struct profile *profile =
		reading->is_decoded ? NULL
				    : deep_decode_files(reading->bytes, arrlenu(reading->bytes));
	if (!profile)
		return;
	AUTO(source_paths_free)
	struct source_location *paths = source_paths_new(profile, &reading->options);
	struct syntax_reader *reader = *reading->options.read_ahead = syntax_reader_new();
	FOR_EACH(source, paths)
		if (!reading->is_decoded && source->selected && syntax_knows_language(source->path))
			syntax_reader_prepare(reader, source->path);
}

void read_ahead_while(void (*decode)(void *state), void *state, const uint8_t *bytes,
		      const struct source_options *options)
{
	struct reading reading = { decode, state, bytes, *options, false };
	reading.options.finder = NULL;
	if (arrlenu(bytes) >= LEAST_PROFILE && arrlenu(bytes) <= MOST_PROFILE)
		alloc_expect_much();
	parallel_both(run_decoder, prepare_sources, &reading);
}
