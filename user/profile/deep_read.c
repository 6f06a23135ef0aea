/*
 * Builds a profile from a file's records. The file has a graph of calls; walking it depth first
 * from the root finds the tree of contexts, and every other call is recursion.
 */
#include "profile/deep.h"

#include "base/file.h"
#include "profile/extension.h"
#include "profile/index.h"
#include "profile/limits.h"
#include "profile/records.h"
#include "profile/tidy.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

struct reader {
	struct records *records;
	struct profile *profile;
	bool has_extension;
	bool *site_is_used;
	bool *call_is_used;
	uint32_t root_proc;	 /* Its id. */
	uint32_t *context_of_id; /* NO_INDEX until the walk gets there. */
	uint32_t events[METRICS];
};

/* The root procedure changes places with the first. The mapping is its own inverse. */
static uint32_t swap_root(const struct reader *reader, uint32_t index)
{
	uint32_t root = reader->root_proc - 1;
	if (index == root)
		return ROOT_PROC;
	return index == ROOT_PROC ? root : index;
}

/* With an extension, the files are there. */
static uint32_t add_file(struct reader *reader, struct slice path)
{
	if (reader->has_extension || !path.size)
		return NO_INDEX;
	struct source_file file = { .path = profile_slice(reader->profile, path) };
	return profile_add_file(reader->profile, file);
}

/* Only Mercury's procedures need their goal paths; a native one's follow from its points. */
static bool is_from_mercury(const struct reader *reader, const struct proc_record *record)
{
	return record->id != reader->root_proc &&
	       (!reader->has_extension || reader->profile->procs[record->id - 1].mercury.module);
}

static void name_goals(struct reader *reader, const struct proc_record *record, struct proc *proc)
{
	struct profile *profile = reader->profile;
	proc->mercury = (struct mercury_label){
		.kind = record->label_kind,
		.type = record->label_kind == LABEL_SPECIAL ? profile_slice(profile, record->type)
							    : NULL,
		.declaring_module = profile_slice(profile, record->declaring_module),
		.module = profile_slice(profile, record->module),
		.arity = record->arity,
		.mode = record->mode,
	};
	if (arrlenu(record->points) == arrlenu(proc->points))
		for (size_t i = 0; i < arrlenu(record->points); i++)
			proc->points[i].goal_path =
				profile_slice(profile, record->points[i].goal_path);
	for (size_t i = 0; i < arrlenu(record->sites); i++) {
		const struct site_record *site = &reader->records->sites[record->sites[i] - 1];
		proc->sites[i].goal_path = profile_slice(profile, site->goal_path);
		if (site->kind == DEEP_CALL_NORMAL)
			proc->sites[i].type_subst = profile_slice(profile, site->type_subst);
	}
}

static struct error *add_site(struct reader *reader, uint32_t id, struct proc *proc)
{
	static const enum call_kind kinds[] = { CALL_DIRECT, CALL_SPECIAL, CALL_INDIRECT,
						CALL_METHOD, CALL_OUT };
	if (reader->site_is_used[id])
		return error_new("call site %u is in two procedures", id);
	reader->site_is_used[id] = true;
	const struct site_record *record = &reader->records->sites[id - 1];
	struct call_site site = {
		.kind = kinds[record->kind],
		.callee = record->callee ? swap_root(reader, record->callee - 1) : NO_INDEX,
		.place = { record->file.size ? add_file(reader, record->file) : proc->file,
			   record->line, NO_INDEX },
	};
	arrput(proc->sites, site);
	return NULL;
}

static struct error *add_proc(struct reader *reader, const struct proc_record *record)
{
	struct proc *proc = arraddnptr(reader->profile->procs, 1);
	*proc = (struct proc){
		.name = profile_slice(reader->profile, record->name),
		.object = NO_INDEX,
		.file = record->id == reader->root_proc ? NO_INDEX : add_file(reader, record->file),
		.line = record->line,
		.exported = record->exported,
	};
	arrsetcap(proc->points, arrlenu(record->points));
	FOR_EACH(source, record->points) {
		struct point point = { .kind = source->is_arm ? POINT_ARM : POINT_BLOCK,
				       .place = NO_PLACE,
				       .count = source->count };
		arrput(proc->points, point);
	}
	FOR_EACH(id, record->sites)
		TRY(add_site(reader, *id, proc));
	return NULL;
}

static struct error *add_context(struct reader *reader, uint32_t id, uint32_t parent, uint32_t site)
{
	struct context_record *record = &reader->records->contexts[id - 1];
	uint32_t index = swap_root(reader, record->proc - 1);
	const struct proc *proc = &reader->profile->procs[index];
	if (record->slot_count != arrlenu(proc->sites) ||
	    (reader->records->coverage == COVERAGE_DYNAMIC &&
	     record->point_count != arrlenu(proc->points)))
		return error_new("context %u does not fit its procedure", id);
	struct context context = { .proc = index,
				   .parent = parent,
				   .site = site,
				   .label = NO_INDEX,
				   .counts = TAKE(record->counts),
				   .callees = TAKE(record->slots) };
	reader->context_of_id[id] = arrlenu(reader->profile->contexts);
	arrput(reader->profile->contexts, context);
	return NULL;
}

static uint32_t event_of_metric(struct reader *reader, enum metric metric)
{
	struct profile *profile = reader->profile;
	if (reader->events[metric] == NO_INDEX) {
		struct event event = { profile_string(profile, deep_metrics[metric].name), 1, 0 };
		if (metric == METRIC_QUANTA) {
			event.instrumentation = reader->records->instrumentation_quanta;
			profile->ticks_per_second = reader->records->ticks_per_second;
		}
		reader->events[metric] = arrlenu(profile->events);
		arrput(profile->events, event);
	}
	return reader->events[metric];
}

static void add_costs(struct reader *reader, const struct call_record *record, uint32_t context)
{
	for (int metric = METRIC_EXITS + 1; metric < METRICS; metric++) {
		if (!record->metrics[metric])
			continue;
		struct cost cost = { .event = event_of_metric(reader, metric),
				     .value = record->metrics[metric] };
		arrput(reader->profile->contexts[context].costs, cost);
	}
}

/* With an extension the ids are in the walk's order, so a call may lead ahead of the walk. */
static bool is_new_child(const struct reader *reader, uint32_t id)
{
	return reader->has_extension ? id == arrlenu(reader->profile->contexts) + 1
				     : reader->context_of_id[id] == NO_INDEX;
}

/* Turns a slot into a call, and adds the callee if this is the first call to reach it. */
static struct error *follow_slot(struct reader *reader, uint32_t caller, struct call *slot)
{
	uint32_t id = slot->callee;
	const struct call_record *record = &reader->records->calls[id - 1];
	const uint64_t *metrics = record->metrics;
	uint64_t leavings = count_add(count_add(metrics[METRIC_EXITS], metrics[METRIC_FAILS]),
				      metrics[METRIC_EXCEPTIONS]);
	if (reader->call_is_used[id])
		return error_new("call %u is in two slots", id);
	if (record->callee == reader->records->root)
		return error_new("call %u leads to the root", id);
	if (leavings < metrics[METRIC_REDOS])
		return error_new("call %u was made a negative number of times", id);
	reader->call_is_used[id] = true;
	if (is_new_child(reader, record->callee))
		TRY(add_context(reader, record->callee, caller, slot->site));
	slot->callee =
		reader->has_extension ? record->callee - 1 : reader->context_of_id[record->callee];
	slot->count = leavings - metrics[METRIC_REDOS];
	if (!reader->has_extension)
		add_costs(reader, record, slot->callee);
	return NULL;
}

static struct error *add_contexts(struct reader *reader)
{
	struct profile *profile = reader->profile;
	size_t total = arrlenu(reader->records->contexts);
	AUTO(free) uint32_t *slots_done = xcalloc(total, sizeof(*slots_done));
	arrsetcap(profile->contexts, total);
	TRY(add_context(reader, reader->records->root, NO_INDEX, NO_INDEX));
	for (uint32_t at = ROOT_CONTEXT; at != NO_INDEX;) {
		struct call *slots = profile->contexts[at].callees;
		size_t known = arrlenu(profile->contexts);
		if (slots_done[at] == arrlenu(slots)) {
			at = profile->contexts[at].parent;
			continue;
		}
		TRY(follow_slot(reader, at, &slots[slots_done[at]++]));
		if (arrlenu(profile->contexts) > known)
			at = known;
	}
	if (arrlenu(profile->contexts) != total)
		return error_new("some contexts cannot be reached from the root");
	return NULL;
}

static struct error *check_root(const struct reader *reader)
{
	const struct proc *root = &reader->profile->procs[ROOT_PROC];
	if (arrlenu(root->sites) != 1)
		return error_new("the root does not have one call site");
	if (reader->has_extension && reader->root_proc != ROOT_PROC + 1)
		return error_new("the root is not the first procedure");
	if (reader->has_extension && reader->records->root != ROOT_CONTEXT + 1)
		return error_new("the root is not the first context");
	if (!reader->has_extension && strcmp(root->name, ROOT_NAME) == 0)
		return error_new(
			"it is cut short, or the end of its covtrace extension is changed");
	return NULL;
}

static struct error *fill_profile(struct reader *reader, const struct extension_section *sections)
{
	const struct records *records = reader->records;
	struct profile *profile = reader->profile;
	profile->program = profile_slice(profile, records->program);
	profile->coverage = records->coverage;
	for (size_t i = 0; i < arrlenu(records->procs); i++)
		TRY(add_proc(reader, &records->procs[swap_root(reader, i)]));
	TRY(check_root(reader));
	TRY(add_contexts(reader));
	if (sections)
		TRY(extension_read(sections, profile));
	FOR_EACH(record, records->procs)
		if (is_from_mercury(reader, record))
			name_goals(reader, record,
				   &profile->procs[swap_root(reader, record->id - 1)]);
	FOR_EACH(context, profile->contexts)
		context_tidy(context);
	profile_sum_contexts(profile);
	return NULL;
}

struct error *deep_decode(const uint8_t *bytes, size_t size, struct profile **out)
{
	TRY(limit_check(LIMIT_FILE_SIZE, size));
	AUTO(arrfree) struct extension_section *sections = NULL;
	TRY(extension_find(bytes, size, &sections));
	AUTO(records_free) struct records *records = NULL;
	TRY(records_parse(bytes, size, &records));

	AUTO(profile_free) struct profile *profile = profile_new_bare();
	AUTO(free) bool *site_is_used = xcalloc(records->max_site + 1UL, sizeof(bool));
	AUTO(free) bool *call_is_used = xcalloc(records->max_call + 1UL, sizeof(bool));
	AUTO(free) uint32_t *context_of_id = xcalloc(records->max_context + 1UL, sizeof(uint32_t));
	struct reader reader = { .records = records,
				 .profile = profile,
				 .has_extension = sections != NULL,
				 .site_is_used = site_is_used,
				 .call_is_used = call_is_used,
				 .root_proc = records->contexts[records->root - 1].proc,
				 .context_of_id = context_of_id };
	memset(context_of_id, 0xff, (records->max_context + 1UL) * sizeof(uint32_t));
	memset(reader.events, 0xff, sizeof(reader.events));
	TRY(error_damaged(fill_profile(&reader, sections)));
	*out = TAKE(profile);
	return NULL;
}

struct profile *deep_decode_files(const uint8_t *bytes, size_t size)
{
	AUTO(arrfree) struct extension_section *sections = NULL;
	AUTO(profile_free) struct profile *profile = profile_new_bare();
	error_free(extension_find_unchecked(bytes, size, &sections));
	AUTO(error_free)
	struct error *error = sections ? extension_read_files(sections, profile) : NULL;
	return sections && !error ? TAKE(profile) : NULL;
}

struct error *deep_load(const char *path, uint8_t **bytes)
{
	struct stat status;
	struct error *error =
		stat(path, &status) == 0 ? limit_check(LIMIT_FILE_SIZE, status.st_size) : NULL;
	if (error)
		return error_wrap(error, "%s", path);
	error = file_load(path, DEEP_MAGIC, bytes);
	if (!error || error->os_error != ENOENT)
		return error;
	error_free(error);
	return error_new("%s: no such file; record a profile with `covtrace PROGRAM`, or name one",
			 path);
}

struct error *deep_read(const char *path, struct profile **out)
{
	AUTO(arrfree) uint8_t *bytes = NULL;
	TRY(deep_load(path, &bytes));
	struct error *error = deep_decode(bytes, arrlenu(bytes), out);
	return error ? error_wrap(error, "%s", path) : NULL;
}
