/*
 * Copies of a line meet by file and number, copies of a function by file and name, and copies of a
 * branch by their order on the line. Addresses play no part, so different builds meet here too.
 */
#include "report/model/gather.h"

#include "base/demangle.h"
#include "report/model/placer.h"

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
	struct placer placer;
	struct path_entry *paths;
	struct line_entry *lines;
	struct function_entry *functions;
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
		arrput(gatherer->placer.files, add_file(gatherer, source, file));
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
		arrput(gatherer->placer.objects, file);
	}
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
	uint32_t file = placer_file(&gatherer->placer, copy->file);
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

static void add_mercury_function(struct gatherer *gatherer, const struct proc *proc)
{
	uint32_t file = placer_home(&gatherer->placer, proc);
	if (file == NO_INDEX)
		return;
	struct tally_function function = { xstrdup(proc->name), proc->line, false, proc->calls,
					   &proc->mercury };
	arrput(gatherer->tally->files[file].functions, function);
}

static void add_functions(struct gatherer *gatherer, const struct proc *proc)
{
	const struct copy *copies = gatherer->placer.counted.copies;
	struct copy body = { .entries = proc->calls ?: copies[0].entries > 0,
			     .unmeasured = proc->unmeasured };
	if (proc_is_split_part(proc))
		body.entries = 0;
	add_function(gatherer,
		     (struct function_key){ proc->name, placer_home(&gatherer->placer, proc),
					    proc->line },
		     body);
	for (size_t i = 0; i < arrlenu(proc->scopes); i++) {
		const struct scope *scope = &proc->scopes[i];
		struct function_key key = { scope->name,
					    placer_file(&gatherer->placer, scope->file),
					    scope->line };
		if (copies[copy_index(i)].line_count && !scope_is_split_part(proc, scope))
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

/* Code that has no lines shows its calls at its heading. */
static void add_heading(struct gatherer *gatherer, const struct proc *proc)
{
	uint32_t file = placer_home(&gatherer->placer, proc);
	if (file == NO_INDEX)
		return;
	struct tally_line *line = line_in(gatherer, file, proc->line);
	line->count = count_add(line->count, proc->calls);
	line->unmeasured |= proc->unmeasured;
	line->exceptional = false;
}

static void add_points(struct gatherer *gatherer, const struct proc *proc)
{
	FOR_EACH(point, proc->points) {
		struct position at = gatherer->placer.points[point - proc->points];
		if (at.file == NO_INDEX)
			continue;
		if (point->kind == POINT_ARM)
			add_arm(line_in(gatherer, at.file, at.line), at.order, point,
				point == proc->points || point[-1].kind != POINT_ARM);
		else
			arrput(gatherer->tally->files[at.file].markers,
			       ((struct tally_marker){ point->name, at.line, point->unmeasured,
						       point->count }));
	}
}

static void add_proc(struct gatherer *gatherer, const struct proc *proc)
{
	placer_place(&gatherer->placer, proc);
	FOR_EACH(line, gatherer->placer.counted.lines)
		add_line(gatherer, line);
	if (!arrlenu(gatherer->placer.counted.lines))
		add_heading(gatherer, proc);
	(proc->mercury.module ? add_mercury_function : add_functions)(gatherer, proc);
	add_points(gatherer, proc);
}

void tally_gather(struct tally *tally, const struct profile *profile,
		  const struct source_options *options)
{
	struct gatherer gatherer = { profile, options, tally,
				     .placer.keep_exceptional = options->keep_exceptional };
	add_files(&gatherer);
	FOR_EACH(proc, profile->procs)
		add_proc(&gatherer, proc);
	placer_release(&gatherer.placer);
	shfree(gatherer.paths);
	hmfree(gatherer.lines);
	hmfree(gatherer.functions);
}
