/*
 * Copies of a line meet by file and number, copies of a function by file and name, and copies of a
 * branch by their order on the line. Addresses play no part, so different builds meet here too.
 */
#include "report/gather.h"

#include "base/demangle.h"
#include "base/text.h"
#include "report/lines.h"

#include <string.h>

/* Where a line is in its file's list. */
struct line_entry {
	uint64_t key; /* The file, then the number. */
	uint32_t value;
};

struct function_key {
	const char *name;
	uint32_t file;
	uint32_t line;
};

struct function_entry {
	struct function_key key;
	uint32_t value;
};

struct path_entry {
	char *key;
	uint32_t value;
};

struct gatherer {
	const struct profile *profile;
	const struct source_options *options;
	struct tally *tally;
	uint32_t *files;   /* For each of the profile's, the tally's or NO_INDEX. */
	uint32_t *objects; /* The same for objects; only those with no line table have one. */
	struct path_entry *paths;
	struct line_entry *lines;
	struct function_entry *functions;
	struct proc_lines counted; /* For the procedure in progress. */
	uint32_t *arms_seen;	   /* For each of its lines. */
};

static uint32_t add_file(struct gatherer *gatherer, struct source_location source,
			 const struct source_file *built)
{
	ptrdiff_t known = shgeti(gatherer->paths, source.path);
	if (!source.selected || known >= 0) {
		gatherer->tally->files_left_out += !source.selected;
		free(source.path);
		return known >= 0 ? gatherer->paths[known].value : NO_INDEX;
	}
	uint32_t index = arrlenu(gatherer->tally->files);
	arrput(gatherer->tally->files, ((struct tally_file){ .source = source, .built = built }));
	shput(gatherer->paths, source.path, index);
	return index;
}

static void add_files(struct gatherer *gatherer)
{
	const struct profile *profile = gatherer->profile;
	AUTO(free) char *root = source_root(gatherer->options);
	FOR_EACH(file, profile->files) {
		struct source_location source = source_path_of(file->path, root, gatherer->options);
		arrput(gatherer->files, add_file(gatherer, source, file));
	}
	AUTO(free) bool *has_sources = xcalloc(arrlenu(profile->objects), sizeof(*has_sources));
	FOR_EACH(proc, profile->procs)
		if (proc->object != NO_INDEX && proc->file != NO_INDEX)
			has_sources[proc->object] = true;
	for (size_t i = 0; i < arrlenu(profile->objects); i++) {
		uint32_t file = NO_INDEX;
		if (!has_sources[i])
			file = add_file(
				gatherer,
				source_path_of(profile->objects[i].path, root, gatherer->options),
				NULL);
		arrput(gatherer->objects, file);
	}
}

static uint32_t file_of(const struct gatherer *gatherer, uint32_t source_file)
{
	return source_file == NO_INDEX ? NO_INDEX : gatherer->files[source_file];
}

static uint32_t file_of_proc(const struct gatherer *gatherer, const struct proc *proc)
{
	if (proc->file == NO_INDEX && proc->object != NO_INDEX)
		return gatherer->objects[proc->object];
	return file_of(gatherer, proc->file);
}

static struct tally_line *line_in(struct gatherer *gatherer, uint32_t file, uint32_t number)
{
	struct tally_line **lines = &gatherer->tally->files[file].lines;
	uint64_t key = (uint64_t)file << 32 | number;
	ptrdiff_t at = hmgeti(gatherer->lines, key);
	if (at >= 0)
		return &(*lines)[gatherer->lines[at].value];
	hmput(gatherer->lines, key, arrlenu(*lines));
	struct tally_line line = { .number = number, .exceptional = true, .is_heading = true };
	arrput(*lines, line);
	return &arrlast(*lines);
}

static void add_line(struct gatherer *gatherer, const struct copy_line *copy)
{
	uint32_t file = file_of(gatherer, copy->file);
	if (file == NO_INDEX)
		return;
	struct tally_line *line = line_in(gatherer, file, copy->line);
	line->count = count_add(line->count, copy->count);
	line->unmeasured |= copy->unmeasured;
	line->exceptional &= copy->exceptional;
	line->is_heading = false;
}

static void add_function(struct gatherer *gatherer, struct function_key key, struct copy copy)
{
	if (key.file == NO_INDEX || !key.name)
		return;
	struct tally_function **functions = &gatherer->tally->files[key.file].functions;
	if (hmgeti(gatherer->functions, key) < 0) {
		hmput(gatherer->functions, key, arrlenu(*functions));
		char *name = xasprintf("%.*s", symbol_stem_length(key.name), key.name);
		arrput(*functions, ((struct tally_function){ .name = name, .line = key.line }));
	}
	struct tally_function *function = &(*functions)[hmget(gatherer->functions, key)];
	function->calls = count_add(function->calls, copy.entries);
	function->unmeasured |= copy.unmeasured;
}

/* GCC splits a function and calls its second part from the first; that is no call of its own. */
static bool is_split_part(const struct proc *proc, const struct scope *scope)
{
	const struct scope *outer =
		scope->call.scope == NO_INDEX ? NULL : &proc->scopes[scope->call.scope];
	return scope->call.line == scope->line &&
	       scope->line == (outer ? outer->line : proc->line) &&
	       (outer ? outer->name == scope->name : proc->name == scope->name);
}

static void add_mercury_function(struct gatherer *gatherer, const struct proc *proc)
{
	uint32_t file = file_of_proc(gatherer, proc);
	if (file == NO_INDEX)
		return;
	struct tally_function function = { xstrdup(proc->name), proc->line, false, proc->calls,
					   &proc->mercury };
	arrput(gatherer->tally->files[file].functions, function);
}

static void add_functions(struct gatherer *gatherer, const struct proc *proc)
{
	const struct copy *copies = gatherer->counted.copies;
	struct copy body = { .entries = proc->calls ?: copies[0].entries > 0,
			     .unmeasured = proc->unmeasured };
	if (strstr(proc->name, ".part."))
		body.entries = 0;
	add_function(gatherer,
		     (struct function_key){ proc->name, file_of_proc(gatherer, proc), proc->line },
		     body);
	for (size_t i = 0; i < arrlenu(proc->scopes); i++) {
		const struct scope *scope = &proc->scopes[i];
		struct function_key key = { scope->name, file_of(gatherer, scope->file),
					    scope->line };
		if (copies[copy_index(i)].line_count && !is_split_part(proc, scope))
			add_function(gatherer, key, copies[copy_index(i)]);
	}
}

static void add_arm(struct tally_line *line, uint32_t position, const struct point *arm,
		    bool starts_group)
{
	if (position == arrlenu(line->branches)) {
		uint32_t group = position ? line->branches[position - 1].group + starts_group : 0;
		arrput(line->branches,
		       ((struct tally_branch){ .group = group, .exceptional = true }));
	}
	struct tally_branch *branch = &line->branches[position];
	branch->count = count_add(branch->count, arm->count);
	branch->unmeasured |= arm->unmeasured;
	branch->exceptional &= arm->exceptional;
}

/* A branch on a line that starts no statement belongs to the statement before it. */
static const struct copy_line *statement_of(const struct gatherer *gatherer,
					    const struct proc *proc, struct place place)
{
	const struct copy_line *line =
		place.line ? proc_lines_near(&gatherer->counted, place) : NULL;
	while (!line && place.scope != NO_INDEX) {
		place = proc->scopes[place.scope].call;
		line = proc_lines_near(&gatherer->counted, place);
	}
	return line;
}

static void add_branches(struct gatherer *gatherer, const struct proc *proc)
{
	size_t line_count = arrlenu(gatherer->counted.lines);
	arrsetlen(gatherer->arms_seen, line_count);
	memset(gatherer->arms_seen, 0, line_count * sizeof(*gatherer->arms_seen));
	FOR_EACH(point, proc->points) {
		if (point->kind != POINT_ARM)
			continue;
		const struct copy_line *copy = statement_of(gatherer, proc, point->place);
		if (!copy || file_of(gatherer, copy->file) == NO_INDEX ||
		    (point->place.line && file_of(gatherer, point->place.file) == NO_INDEX))
			continue;
		/* A clean-up on an ordinary line must not shift the order of that line's branches.
		 */
		if (point->exceptional && !copy->exceptional &&
		    !gatherer->options->keep_exceptional)
			continue;
		struct tally_line *line =
			line_in(gatherer, file_of(gatherer, copy->file), copy->line);
		uint32_t position = gatherer->arms_seen[copy - gatherer->counted.lines]++;
		add_arm(line, position, point,
			point == proc->points || point[-1].kind != POINT_ARM);
	}
}

/* Code that has no lines shows its calls and its branches at its heading. */
static void add_heading(struct gatherer *gatherer, const struct proc *proc)
{
	uint32_t file = file_of_proc(gatherer, proc);
	if (file == NO_INDEX)
		return;
	struct tally_line *line = line_in(gatherer, file, proc->line);
	line->count = count_add(line->count, proc->calls);
	line->unmeasured |= proc->unmeasured;
	line->exceptional = false;
	FOR_EACH(point, proc->points)
		if (point->kind == POINT_ARM &&
		    (!point->exceptional || gatherer->options->keep_exceptional))
			add_arm(line, arrlenu(line->branches), point,
				point == proc->points || point[-1].kind != POINT_ARM);
}

static void add_markers(struct gatherer *gatherer, const struct proc *proc)
{
	FOR_EACH(point, proc->points) {
		if (point->kind != POINT_MARKER)
			continue;
		bool has_place = point->place.line && point->place.file != NO_INDEX;
		uint32_t file = has_place ? file_of(gatherer, point->place.file)
					  : file_of_proc(gatherer, proc);
		struct tally_marker marker = { point->name,
					       has_place ? point->place.line : proc->line,
					       point->unmeasured, point->count };
		if (file != NO_INDEX)
			arrput(gatherer->tally->files[file].markers, marker);
	}
}

static void add_proc(struct gatherer *gatherer, const struct proc *proc)
{
	proc_lines_count(&gatherer->counted, proc, NULL);
	FOR_EACH(line, gatherer->counted.lines)
		add_line(gatherer, line);
	if (arrlenu(gatherer->counted.lines))
		add_branches(gatherer, proc);
	else
		add_heading(gatherer, proc);
	(proc->mercury.module ? add_mercury_function : add_functions)(gatherer, proc);
	add_markers(gatherer, proc);
}

static int compare_lines(const void *left, const void *right)
{
	const struct tally_line *a = left, *b = right;
	return COMPARE(a->number, b->number);
}

/* Line 0 sorts last, so that a known line survives. */
static int compare_function_names(const void *left, const void *right)
{
	const struct tally_function *a = left, *b = right;
	return symbol_compare(a->name, b->name) ?: COMPARE(a->line - 1, b->line - 1) ?: strcmp(a->name, b->name);
}

static int compare_function_lines(const void *left, const void *right)
{
	const struct tally_function *a = left, *b = right;
	return COMPARE(a->line, b->line) ?: strcmp(a->name, b->name);
}

static int compare_markers(const void *left, const void *right)
{
	const struct tally_marker *a = left, *b = right;
	return COMPARE(a->line, b->line) ?: text_compare(a->name, b->name);
}

/* A `once` profile says only that something ran, in however many copies. */
static uint64_t final_count(const struct gatherer *gatherer, uint64_t count, bool *unmeasured)
{
	*unmeasured &= !count;
	return gatherer->profile->coverage == COVERAGE_ONCE ? count > 0 : count;
}

static void finish_lines(const struct gatherer *gatherer, struct tally_file *file)
{
	FOR_EACH(line, file->lines) {
		line->count = final_count(gatherer, line->count, &line->unmeasured);
		/* The compiler may move a test ahead of its statement, which then did not run. */
		bool is_missed = !line->count && !line->unmeasured && !line->is_heading;
		FOR_EACH(branch, line->branches)
			branch->count = final_count(gatherer, is_missed ? 0 : branch->count,
						    &branch->unmeasured);
		while (!gatherer->options->keep_exceptional && !line->exceptional &&
		       arrlenu(line->branches) && arrlast(line->branches).exceptional)
			arrtruncate(line->branches, arrlenu(line->branches) - 1);
	}
	ARRAY_SORT(file->lines, compare_lines);
}

/* Mercury's procedures may differ only in module, type, arity or mode. */
static void qualify_namesakes(struct tally_function *functions)
{
	ARRAY_SORT(functions, compare_function_names);
	for (size_t first = 0, end = 0; first < arrlenu(functions); first = end) {
		while (end < arrlenu(functions) &&
		       strcmp(functions[first].name, functions[end].name) == 0)
			end++;
		for (size_t i = first; i < end && end - first > 1; i++) {
			const struct mercury_label *label = functions[i].mercury;
			if (!label)
				continue;
			AUTO(free) char *name = functions[i].name;
			functions[i].name =
				xasprintf("%s.%s%s%s/%u%s-%u", label->module, label->type ?: "",
					  label->type ? "." : "", name, label->arity,
					  label->kind == 1 ? "f" : "", label->mode);
		}
	}
}

/* Clones and variants of a function, and builds that have it on different lines, become one. */
static void join_namesakes(struct tally_function *functions)
{
	size_t kept = 0;
	ARRAY_SORT(functions, compare_function_names);
	FOR_EACH(function, functions) {
		if (!kept || symbol_compare(functions[kept - 1].name, function->name) != 0) {
			functions[kept++] = *function;
			continue;
		}
		functions[kept - 1].calls = count_add(functions[kept - 1].calls, function->calls);
		functions[kept - 1].unmeasured |= function->unmeasured;

		free(function->name);
	}
	arrtruncate(functions, kept);
}

static void finish_functions(const struct gatherer *gatherer, struct tally_file *file)
{
	qualify_namesakes(file->functions);
	join_namesakes(file->functions);
	FOR_EACH(function, file->functions)
		function->calls = final_count(gatherer, function->calls, &function->unmeasured);
	ARRAY_SORT(file->functions, compare_function_lines);
}

static void finish_markers(const struct gatherer *gatherer, struct tally_marker *markers)
{
	size_t kept = 0;
	ARRAY_SORT(markers, compare_markers);
	FOR_EACH(marker, markers) {
		if (!kept || compare_markers(&markers[kept - 1], marker) != 0) {
			markers[kept++] = *marker;
			continue;
		}
		markers[kept - 1].count = count_add(markers[kept - 1].count, marker->count);
		markers[kept - 1].unmeasured |= marker->unmeasured;
	}
	arrtruncate(markers, kept);
	FOR_EACH(marker, markers)
		marker->count = final_count(gatherer, marker->count, &marker->unmeasured);
}

void tally_gather(struct tally *tally, const struct profile *profile,
		  const struct source_options *options)
{
	struct gatherer gatherer = { .profile = profile, .options = options, .tally = tally };
	add_files(&gatherer);
	FOR_EACH(proc, profile->procs)
		add_proc(&gatherer, proc);
	FOR_EACH(file, tally->files) {
		finish_lines(&gatherer, file);
		finish_functions(&gatherer, file);
		finish_markers(&gatherer, file->markers);
	}
	arrfree(gatherer.files);
	arrfree(gatherer.objects);
	shfree(gatherer.paths);
	hmfree(gatherer.lines);
	hmfree(gatherer.functions);
	proc_lines_release(&gatherer.counted);
	arrfree(gatherer.arms_seen);
}
