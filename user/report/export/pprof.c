/*
 * pprof's profile.proto, gzipped. A context gives one sample for its calls, at its first address,
 * and one for each cost. Fields may come in any order, so strings, functions and locations are
 * written when they are first used.
 */
#include "base/gzip.h"
#include "report/export/formats.h"
#include "report/export/protobuf.h"
#include "report/model/costs.h"
#include "report/model/frames.h"
#include "report/model/names.h"

#include <unistd.h>

/* The field numbers of each message. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_SAMPLE_TYPE = 14,

	TYPE_NAME = 1,
	TYPE_UNIT = 2,

	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES = 2,
	SAMPLE_LABEL = 3,

	LABEL_KEY = 1,
	LABEL_TEXT = 2,

	MAPPING_ID = 1,
	MAPPING_LIMIT = 3,
	MAPPING_FILE = 5,
	MAPPING_BUILD_ID = 6,
	MAPPING_HAS_FUNCTIONS = 7,
	MAPPING_HAS_INLINE_FRAMES = 10,

	LOCATION_ID = 1,
	LOCATION_MAPPING = 2,
	LOCATION_ADDRESS = 3,
	LOCATION_LINE = 4,

	LINE_FUNCTION = 1,
	LINE_NUMBER = 2,

	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
	FUNCTION_SYMBOL = 3,
	FUNCTION_FILE = 4,
	FUNCTION_LINE = 5,
};

/* In these sets, an entry's place is its number; ids are that plus 1. */
struct string {
	char *key;
};

struct function {
	struct function_key {
		const char *symbol;
		uint32_t file;
		uint32_t line;
	} key;
};

struct location {
	struct location_key {
		uint64_t vaddr;
		uint32_t proc;
		struct place place;
	} key;
};

struct pprof {
	const struct profile *profile;
	struct names *names;
	struct source_location *paths;
	struct string *strings;
	struct function *functions;
	struct location *locations;
	uint32_t *call_locations; /* For each context, where its parent calls it. */
	uint8_t *message;
};

static uint64_t string_index(struct pprof *pprof, const char *text)
{
	AUTO(free) char *printable = text_printable(text ?: "");
	if (shgeti(pprof->strings, printable) < 0) {
		shputs(pprof->strings, (struct string){ printable });
		protobuf_put_text(&pprof->message, PROFILE_STRING, printable);
	}
	return shgeti(pprof->strings, printable);
}

static void put_string(struct pprof *pprof, uint8_t **message, unsigned field, const char *text)
{
	protobuf_put_number(message, field, string_index(pprof, text));
}

static uint64_t function_id(struct pprof *pprof, struct function_key key)
{
	if (hmgeti(pprof->functions, key) < 0) {
		hmputs(pprof->functions, (struct function){ key });
		uint8_t *function = NULL;
		protobuf_put_number(&function, FUNCTION_ID, hmlenu(pprof->functions));
		put_string(pprof, &function, FUNCTION_NAME,
			   names_function(pprof->names, key.symbol));
		put_string(pprof, &function, FUNCTION_SYMBOL, key.symbol);
		if (key.file != NO_INDEX)
			put_string(pprof, &function, FUNCTION_FILE, pprof->paths[key.file].path);
		protobuf_put_number(&function, FUNCTION_LINE, key.line);
		protobuf_put_message(&pprof->message, PROFILE_FUNCTION, function);
	}
	return hmgeti(pprof->functions, key) + 1;
}

/* A line for each inlined function, the innermost first. */
static void put_lines(struct pprof *pprof, uint8_t **location, uint32_t context, struct place place)
{
	const struct proc *proc = &pprof->profile->procs[pprof->profile->contexts[context].proc];
	AUTO(arrfree) struct frame *frames = NULL;
	frames_at(pprof->profile, context, place, &frames);
	FOR_EACH(frame, frames) {
		struct function_key key = { frame->symbol, frame->place.file,
					    frame->is_inlined
						    ? proc->scopes[frame->place.scope].line
						    : proc->line };
		uint8_t *line = NULL;
		protobuf_put_number(&line, LINE_FUNCTION, function_id(pprof, key));
		protobuf_put_number(&line, LINE_NUMBER, frame->place.line);
		protobuf_put_message(location, LOCATION_LINE, line);
	}
}

static uint32_t location_id(struct pprof *pprof, uint32_t context, uint64_t vaddr,
			    struct place place)
{
	struct location_key key = { vaddr, pprof->profile->contexts[context].proc, place };
	const struct proc *proc = &pprof->profile->procs[key.proc];
	if (hmgeti(pprof->locations, key) < 0) {
		hmputs(pprof->locations, (struct location){ key });
		uint8_t *location = NULL;
		protobuf_put_number(&location, LOCATION_ID, hmlenu(pprof->locations));
		if (proc->object != NO_INDEX)
			protobuf_put_number(&location, LOCATION_MAPPING, proc->object + 1);
		protobuf_put_number(&location, LOCATION_ADDRESS, vaddr);
		if (place.file == NO_INDEX)
			place.file = proc->file;
		put_lines(pprof, &location, context, place);
		protobuf_put_message(&pprof->message, PROFILE_LOCATION, location);
	}
	return hmgeti(pprof->locations, key) + 1;
}

static uint32_t untraced_location_id(struct pprof *pprof)
{
	struct location_key key = { .proc = NO_INDEX };
	if (hmgeti(pprof->locations, key) < 0) {
		hmputs(pprof->locations, (struct location){ key });
		uint8_t *location = NULL, *line = NULL;
		protobuf_put_number(&location, LOCATION_ID, hmlenu(pprof->locations));
		protobuf_put_number(
			&line, LINE_FUNCTION,
			function_id(pprof, (struct function_key){ UNTRACED_NAME, NO_INDEX, 0 }));
		protobuf_put_message(&location, LOCATION_LINE, line);
		protobuf_put_message(&pprof->message, PROFILE_LOCATION, location);
	}
	return hmgeti(pprof->locations, key) + 1;
}

static void put_sample(struct pprof *pprof, const struct charge *charge)
{
	const struct profile *profile = pprof->profile;
	uint32_t context = charge->context;
	struct cost cost = charge->cost;
	uint8_t *sample = NULL, *stack = NULL, *values = NULL;
	if (cost.is_untraced)
		protobuf_put_varint(&stack, untraced_location_id(pprof));
	if (!cost.is_untraced || context != ROOT_CONTEXT)
		protobuf_put_varint(&stack, location_id(pprof, context, cost.vaddr, charge->place));
	for (uint32_t at = context; pprof->call_locations[at]; at = profile->contexts[at].parent)
		protobuf_put_varint(&stack, pprof->call_locations[at]);
	protobuf_put_message(&sample, SAMPLE_LOCATIONS, stack);

	protobuf_put_varint(&values, cost.event == BY_CALLS ? cost.value : 0);
	for (size_t i = 0; i < arrlenu(profile->events); i++)
		protobuf_put_varint(&values, cost.event == i ? cost.value : 0);
	protobuf_put_message(&sample, SAMPLE_VALUES, values);

	if (profile->contexts[context].label != NO_INDEX) {
		uint8_t *label = NULL;
		put_string(pprof, &label, LABEL_KEY, "label");
		put_string(pprof, &label, LABEL_TEXT,
			   profile->labels[profile->contexts[context].label]);
		protobuf_put_message(&sample, SAMPLE_LABEL, label);
	}
	protobuf_put_message(&pprof->message, PROFILE_SAMPLE, sample);
}

/* 0 if no traced function makes the call. */
static uint32_t call_location(struct pprof *pprof, const struct context *context)
{
	if (context->parent == NO_INDEX || context->parent == ROOT_CONTEXT)
		return 0;
	uint32_t caller = pprof->profile->contexts[context->parent].proc;
	const struct call_site *site = &pprof->profile->procs[caller].sites[context->site];
	return location_id(pprof, context->parent, site->vaddr, site->place);
}

static void put_samples(struct pprof *pprof)
{
	const struct profile *profile = pprof->profile;
	for (size_t i = 0; i < arrlenu(profile->contexts); i++) {
		const struct context *context = &profile->contexts[i];
		const struct proc *proc = &profile->procs[context->proc];
		arrput(pprof->call_locations, call_location(pprof, context));
		if (context->calls)
			put_sample(pprof, &(struct charge){ i,
							    { proc->file, proc->line, NO_INDEX },
							    { BY_CALLS, proc->vaddr, context->calls,
							      false } });
	}
	AUTO(arrfree) struct charge *charges = charges_new(profile);
	FOR_EACH(charge, charges)
		put_sample(pprof, charge);
}

static void put_sample_type(struct pprof *pprof, uint32_t by)
{
	uint8_t *type = NULL;
	put_string(pprof, &type, TYPE_NAME, costs_name(pprof->profile, by));
	put_string(pprof, &type, TYPE_UNIT, costs_unit(pprof->profile, by));
	protobuf_put_message(&pprof->message, PROFILE_SAMPLE_TYPE, type);
}

/* The has_ fields keep pprof from looking for the binary. */
static void put_mapping(struct pprof *pprof, uint32_t index, const struct object *object)
{
	uint8_t *mapping = NULL;
	protobuf_put_number(&mapping, MAPPING_ID, index + 1);
	protobuf_put_number(&mapping, MAPPING_LIMIT, INT64_MAX);
	put_string(pprof, &mapping, MAPPING_FILE, object->path);
	put_string(pprof, &mapping, MAPPING_BUILD_ID, object->build_id);
	for (unsigned has = MAPPING_HAS_FUNCTIONS; has <= MAPPING_HAS_INLINE_FRAMES; has++)
		protobuf_put_number(&mapping, has, true);
	protobuf_put_message(&pprof->message, PROFILE_MAPPING, mapping);
}

static void put_profile(struct pprof *pprof, uint32_t default_measure)
{
	const struct profile *profile = pprof->profile;
	sh_new_strdup(pprof->strings);
	string_index(pprof, "");
	put_sample_type(pprof, BY_CALLS);
	for (size_t i = 0; i < arrlenu(profile->events); i++)
		put_sample_type(pprof, i);
	put_string(pprof, &pprof->message, PROFILE_DEFAULT_SAMPLE_TYPE,
		   costs_name(profile, default_measure));
	FOR_EACH(warning, profile->warnings)
		put_string(pprof, &pprof->message, PROFILE_COMMENT, *warning);
	FOR_EACH(object, profile->objects)
		put_mapping(pprof, object - profile->objects, object);
	if (!arrlenu(profile->objects))
		put_mapping(pprof, 0, &(struct object){ .path = profile->program });
	put_samples(pprof);
	shfree(pprof->strings);
	hmfree(pprof->functions);
	hmfree(pprof->locations);
	arrfree(pprof->call_locations);
}

struct error *pprof_write(const struct view *view, FILE *out)
{
	if (isatty(fileno(out)))
		return error_new("pprof's format is not text; name a file with -o");
	uint32_t by;
	TRY(costs_choose(view->profile, NULL, &by));
	AUTO(names_free) struct names *names = names_new(view->profile, view->options);
	AUTO(source_paths_free)
	struct source_location *paths = source_paths_new(view->profile, view->options);
	struct pprof pprof = { view->profile, names, .paths = paths };
	put_profile(&pprof, by);
	AUTO(arrfree) uint8_t *message = pprof.message;
	AUTO(arrfree) uint8_t *packed = NULL;
	TRY(gzip_compress(message, arrlenu(message), &packed));
	fwrite(packed, 1, arrlenu(packed), out);
	return NULL;
}
