/*
 * Copies of a line meet by file and number, copies of a function by place and name, and copies of
 * an arm by the decision that it belongs to. Addresses play no part, so different builds meet here
 * too.
 */
#include "report/model/gather.h"

#include "base/demangle.h"
#include "base/hash.h"
#include "base/parallel.h"
#include "profile/packed.h"
#include "source/exclusions.h"
#include "statements/deduction/deduce.h"
#include "statements/rust.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>

enum {
	LINES_PER_PAGE = 32,
	BATCH = 16, /* Of procedures. */
	LARGE_SHARE = 32,
	RECENT_BITS = 8,
};

/* Where some neighbouring lines are in their file's list, from 1. */
struct line_page {
	uint64_t key; /* The file, then the number of the page. */
	uint32_t places[LINES_PER_PAGE];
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
	uint32_t *files; /* For each of the profile's, the tally's or NO_INDEX. */
	uint32_t
		*objects; /* The same for objects, which stand in for the sources that they lack. */
	struct path_entry *paths;
	struct line_page *pages;
	uint32_t recent_pages[1 << RECENT_BITS]; /* By a hash of their keys. */
	struct function_entry *functions;
	uint32_t *batches;
	pthread_mutex_t lock;	 /* For adding to the tally's files. */
	atomic_bool *is_counted; /* For each batch. */
	atomic_size_t next_turn;
	atomic_size_t added_count; /* Of procedures. */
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

static uint32_t *place_of_line(struct gatherer *gatherer, uint32_t file, uint32_t number)
{
	uint64_t key = line_key(file, number / LINES_PER_PAGE);
	uint32_t *page = &gatherer->recent_pages[hash_add(0, key) >> (64 - RECENT_BITS)];
	if (*page >= hmlenu(gatherer->pages) || gatherer->pages[*page].key != key) {
		if (hmgeti(gatherer->pages, key) < 0)
			hmputs(gatherer->pages, (struct line_page){ .key = key });
		*page = hmgeti(gatherer->pages, key);
	}
	return &gatherer->pages[*page].places[number % LINES_PER_PAGE];
}

static struct tally_line *line_in(struct gatherer *gatherer, uint32_t file, uint32_t number)
{
	struct tally_line **lines = &gatherer->tally->files[file].lines;
	uint32_t *place = place_of_line(gatherer, file, number);
	if (!*place) {
		struct tally_line line = { .number = number,
					   .exceptional = true,
					   .is_heading = true };
		arrput(*lines, line);
		*place = arrlenu(*lines);
	}
	return &(*lines)[*place - 1];
}

static struct tally_function *function_in(struct gatherer *gatherer, struct function_key key)
{
	struct tally_function **functions = &gatherer->tally->files[key.file].functions;
	ptrdiff_t known = hmgeti(gatherer->functions, key);
	if (known >= 0)
		return &(*functions)[gatherer->functions[known].value];
	hmput(gatherer->functions, key, arrlenu(*functions));
	char *name = xasprintf("%.*s", symbol_stem_length(key.name), key.name);
	arrput(*functions, ((struct tally_function){ .name = name, .line = key.line }));
	return &arrlast(*functions);
}

static enum branch_kind kind_of_arm(const struct node *decision, const struct node *arm,
				    uint32_t index)
{
	if (index >= node_own_arm_count(decision))
		return BRANCH_IN_MACRO;
	if (decision->kind == NODE_TEST)
		return index == 0 ? BRANCH_TRUE : BRANCH_FALSE;
	return arm->is_default ? BRANCH_DEFAULT : BRANCH_CASE;
}

static int compare_branches(const void *left, const void *right)
{
	const struct tally_branch *a = left, *b = right;
	return COMPARE(a->key, b->key);
}

/* NULL if it is in a file that is left out. */
static struct tally_line *list_line(struct gatherer *gatherer,
				    const struct known_function *function, uint32_t number)
{
	struct place place =
		catalog_place(&gatherer->tally->catalog->files[function->file], number, NO_INDEX);
	if (place.file == NO_INDEX || gatherer->files[place.file] == NO_INDEX)
		return NULL;
	struct tally_line *line = line_in(gatherer, gatherer->files[place.file], place.line);
	line->is_heading = line->exceptional = false;
	line->is_deduced = true;
	return line;
}

static void list_decision(struct gatherer *gatherer, const struct known_function *function,
			  uint32_t index)
{
	const struct source_function *source = function->source;
	const struct node *node = &source->nodes[index];
	struct tally_line *line = list_line(gatherer, function, node->position.line);
	if (!line)
		return;
	uint32_t group = 0;
	FOR_EACH(branch, line->branches)
		group = MAX(group, branch->group + 1);
	for (uint32_t i = 0; i < node_arm_count(node); i++) {
		uint32_t arm = node_arm(source, index, i), own = node_own_arm_count(node);
		struct tally_branch branch = {
			.key = arm_key(function, arm),
			.group = group + (i < own ? 0 : (own > 0) + (i - own) / 2),
			.doubt = function->doubt,
			.kind = kind_of_arm(node, &source->nodes[arm], i),
			.label_line = line_number(source->nodes[arm].position.line)
		};
		arrput(line->branches, branch);
	}
	ARRAY_SORT(line->branches, compare_branches);
}

/* The sources say what there is to cover, whether or not any code is left of it. */
static void list_function(struct gatherer *gatherer, const struct known_function *function)
{
	const struct source_function *source = function->source;
	uint32_t home = gatherer->files[function->file];
	AUTO(free) bool *is_listed = xcalloc(arrlenu(source->nodes), sizeof(*is_listed));
	FOR_EACH(listed, source->lines) {
		if (!catalog_lists(gatherer->tally->catalog, function, listed))
			continue;
		struct tally_line *line = list_line(gatherer, function, listed->line);
		if (line)
			line->doubt = MAX(line->doubt, function->doubt);
		is_listed[source->nodes[listed->node].first_sibling] = true;
	}
	for (uint32_t i = 0; !gatherer->options->machine_branches && i < arrlenu(source->nodes);
	     i++) {
		const struct node *node = &source->nodes[i];
		if (node_arm_count(node) > 1 && !node->is_constant && node->is_reachable &&
		    is_listed[node->first_sibling])
			list_decision(gatherer, function, i);
	}
	if (!function->is_claimed && home != NO_INDEX)
		function_in(gatherer,
			    (struct function_key){ function->symbol, home, source->name_line })
			->unmeasured = function->doubt;
}

/* One of which no build has any code. */
static void list_rust_function(struct gatherer *gatherer, uint32_t file,
			       const struct rust_source *source, uint32_t index, bool is_open)
{
	const struct rust_function *function = &source->functions[index];
	function_in(gatherer, (struct function_key){ function->name, file, function->name_line })
		->unmeasured = is_open;
	for (uint32_t number = function->name_line; number <= function->last; number++) {
		if (source->lines[number].function != index ||
		    source->lines[number].role < RUST_LAST_BRACE)
			continue;
		struct tally_line *line = line_in(gatherer, file, number);
		line->is_heading = line->exceptional = false;
		line->doubt = is_open ? DOUBT_NO_TRACE : DOUBT_NONE;
	}
}

static void list_rust_functions(struct gatherer *gatherer, const struct rust_catalog *rust)
{
	for (size_t i = 0; i < arrlenu(gatherer->files); i++) {
		const struct rust_source *source = rust->files[i].source;
		for (size_t k = 0;
		     source && gatherer->files[i] != NO_INDEX && k < arrlenu(source->functions);
		     k++) {
			enum rust_fate fate =
				rust_fate_of(rust, &rust->files[i], &source->functions[k]);
			if (fate != RUST_UNLISTED)
				list_rust_function(gatherer, gatherer->files[i], source, k,
						   fate == RUST_MAY_HAVE_VANISHED);
		}
	}
}

/* NULL for a line of the sources that is not listed. */
static struct tally_line *line_of(struct gatherer *gatherer, uint32_t file, const struct item *item)
{
	if (!item->is_deduced)
		return line_in(gatherer, file, item->place.line);
	uint32_t place = *place_of_line(gatherer, file, item->place.line);
	struct tally_line *line = place ? &gatherer->tally->files[file].lines[place - 1] : NULL;
	return line && line->is_deduced ? line : NULL;
}

static build_set build_of(const struct proc *proc)
{
	return 1ULL << proc->object % 64;
}

/* One that does not optimise, gcc, or clang. */
static unsigned compiler_of(const struct proc *proc)
{
	return proc->evidence.is_unoptimised ? 1 : proc->evidence.marks_statements ? 2 : 4;
}

static void add_line(struct tally_line *line, const struct item *item, const struct proc *proc)
{
	line->ran_in |= item->total ? build_of(proc) : 0;
	line->count = count_add(line->count, item->total);
	line->doubt = MAX(line->doubt, item->doubt);
	line->exceptional &= item->is_exceptional;
	line->is_heading &= item->kind == ITEM_HEADING;
}

/* Rust's arms are known only from the code, and come in any order. */
static void list_placed_arm(struct tally_line *line, const struct item *item)
{
	size_t at = arrlenu(line->branches);
	while (at && line->branches[at - 1].key > item->arm)
		at--;
	struct tally_branch added = { .key = item->arm,
				      .label_line = item->case_line,
				      .kind = item->case_line ? BRANCH_CASE : BRANCH_JUMP };
	arrins(line->branches, at, added);
	for (struct tally_branch *branch = line->branches + 1; branch <= &arrlast(line->branches);
	     branch++)
		branch->group = branch[-1].group + (branch->key >> 32 != branch[-1].key >> 32);
}

/* The decisions of the source take the place of the machine's jumps, where a line has both. */
static void add_arm(struct tally_line *line, const struct item *item, const struct proc *proc)
{
	size_t count = arrlenu(line->branches);
	if (item->is_placed) {
		if (!tally_line_branch(line, item->arm))
			list_placed_arm(line, item);
	} else if (!item->is_deduced && (!count || (line->branches[0].kind == BRANCH_JUMP &&
						    item->arm > line->branches[count - 1].key))) {
		uint32_t group = count ? line->branches[count - 1].group + item->starts_group : 0;
		arrput(line->branches,
		       ((struct tally_branch){
			       .key = item->arm, .group = group, .exceptional = true }));
	}
	struct tally_branch *branch = tally_line_branch(line, item->arm);
	if (!branch)
		return;
	uint64_t *count_of_kind = item->is_unnamed ? &branch->unnamed_count : &branch->count;
	*count_of_kind = count_add(*count_of_kind, item->total);
	branch->doubt = MAX(branch->doubt, item->doubt);
	branch->taken_by |= item->total ? compiler_of(proc) : 0;
	branch->doubted_in |= item->doubt ? build_of(proc) : 0;
	branch->exceptional &= item->is_exceptional;
}

static void add_entry(struct gatherer *gatherer, const struct proc *proc, uint32_t file,
		      const struct item *item)
{
	if (proc->mercury.module) {
		struct tally_function function = { xstrdup(proc->name), proc->line, false,
						   item->total, &proc->mercury };
		arrput(gatherer->tally->files[file].functions, function);
		return;
	}
	struct tally_function *function =
		function_in(gatherer, (struct function_key){ item->name, file, item->place.line });
	function->calls = count_add(function->calls, item->total);
	function->unmeasured |= item->doubt != DOUBT_NONE;
}

static void add_item(struct gatherer *gatherer, const struct proc *proc, const struct item *item)
{
	uint32_t file = item->place.file != NO_INDEX ? gatherer->files[item->place.file]
			: proc->object != NO_INDEX   ? gatherer->objects[proc->object]
						     : NO_INDEX;
	if (file == NO_INDEX)
		return;
	if (item->kind == ITEM_ENTRY)
		return add_entry(gatherer, proc, file, item);
	if (item->kind == ITEM_MARKER) {
		struct tally_marker marker = { item->name, item->place.line,
					       item->doubt != DOUBT_NONE, item->total };
		arrput(gatherer->tally->files[file].markers, marker);
		return;
	}
	struct tally_line *line = line_of(gatherer, file, item);
	if (line)
		(item->kind == ITEM_ARM ? add_arm : add_line)(line, item, proc);
}

static void list_functions(void *state)
{
	struct gatherer *gatherer = state;
	const struct catalog *catalog = gatherer->tally->catalog;
	FOR_EACH(file, catalog->files)
		FOR_EACH(function, file->functions)
			if (function->is_listed &&
			    (gatherer->files[function->file] != NO_INDEX || file->inserts))
				list_function(gatherer, function);
	list_rust_functions(gatherer, catalog->rust);
	pthread_mutex_unlock(&gatherer->lock);
}

/* Procedures are added in their order, by whichever thread finds the next ones ready. */
static void add_counted(struct gatherer *gatherer)
{
	const struct proc *procs = gatherer->profile->procs;
	if (pthread_mutex_trylock(&gatherer->lock))
		return;
	size_t next = gatherer->added_count;
	for (; next < arrlenu(procs) && gatherer->is_counted[next / BATCH]; next++)
		FOR_EACH(item, gatherer->tally->procs[next].items)
			add_item(gatherer, &procs[next], item);
	gatherer->added_count = next;
	pthread_mutex_unlock(&gatherer->lock);
}

/* Those that have much of the code that ran go first, or one thread would end long after the
 * others. */
static uint32_t *order_batches(const struct proc *procs)
{
	size_t count = (arrlenu(procs) + BATCH - 1) / BATCH, total = 0;
	AUTO(free) size_t *sizes = xcalloc(count, sizeof(*sizes));
	FOR_EACH(proc, procs) {
		size_t size = proc->calls ? arrlenu(proc->evidence.landmarks) : 0;
		sizes[(proc - procs) / BATCH] += size;
		total += size;
	}
	uint32_t *order = NULL;
	for (int is_large = true; is_large >= false; is_large--)
		for (uint32_t batch = 0; batch < count; batch++)
			if ((sizes[batch] > total / LARGE_SHARE) == is_large)
				arrput(order, batch);
	return order;
}

static void count_batch(struct gatherer *gatherer, size_t batch, uint32_t **counted)
{
	const struct proc *procs = gatherer->profile->procs;
	struct count_options options = { gatherer->options->machine_branches,
					 gatherer->options->keep_exceptional };
	struct proc room = { 0 };
	for (size_t i = batch * BATCH; i < MIN((batch + 1) * BATCH, arrlenu(procs)); i++) {
		arrput(*counted, i);
		gatherer->tally->procs[i] = proc_counts_find(
			gatherer->tally->catalog,
			proc_view(&procs[i], PART_POINTS | PART_ROWS, &room), options);
	}
	proc_view_release(&room);
	gatherer->is_counted[batch] = true;
}

/* Each thread frees what it has made, or they would wait for each other's heaps. Returns how far it
 * got. */
static size_t release_added(const struct gatherer *gatherer, uint32_t *counted)
{
	size_t kept = 0, added_count = gatherer->added_count;
	FOR_EACH(index, counted) {
		if (*index >= added_count)
			counted[kept++] = *index;
		else
			proc_counts_release(&gatherer->tally->procs[*index]);
	}
	arrtruncate(counted, kept);
	return added_count;
}

static void count_batches(void *state, size_t thread)
{
	(void)thread;
	struct gatherer *gatherer = state;
	AUTO(arrfree) uint32_t *counted = NULL;
	size_t released = 0;
	for (size_t turn; (turn = gatherer->next_turn++) < arrlenu(gatherer->batches);) {
		count_batch(gatherer, gatherer->batches[turn], &counted);
		add_counted(gatherer);
		if (gatherer->options->only_totals && gatherer->added_count > released)
			released = release_added(gatherer, counted);
	}
}

static void make_catalog(void *state)
{
	struct gatherer *gatherer = state;
	gatherer->tally->catalog = catalog_new(gatherer->profile, gatherer->options);
}

static void check_sources(void *state)
{
	const struct gatherer *gatherer = state;
	FOR_EACH(file, gatherer->tally->files) {
		AUTO(source_close) struct source_text *text = NULL;
		if (file->built)
			error_free(source_open_from(gatherer->options->overlay, file->source.path,
						    &text));
		file->is_plain =
			text && !source_has_markers(text) && !source_has_changed(text, file->built);
	}
}

void tally_gather(struct tally *tally, const struct profile *profile,
		  const struct source_options *options)
{
	struct gatherer gatherer = { .profile = profile,
				     .options = options,
				     .tally = tally,
				     .lock = PTHREAD_MUTEX_INITIALIZER };
	add_files(&gatherer);
	parallel_both(make_catalog, check_sources, &gatherer);
	arrsetlen(tally->procs, arrlenu(profile->procs));
	gatherer.batches = order_batches(profile->procs);
	gatherer.is_counted = xcalloc(arrlenu(gatherer.batches), sizeof(*gatherer.is_counted));
	pthread_mutex_lock(&gatherer.lock); /* Nothing is added until the functions are listed. */
	parallel_beside(list_functions, MIN(parallel_thread_count(), arrlenu(gatherer.batches)),
			count_batches, &gatherer);
	add_counted(&gatherer);
	free(gatherer.is_counted);
	arrfree(gatherer.batches);
	arrfree(gatherer.files);
	arrfree(gatherer.objects);
	shfree(gatherer.paths);
	hmfree(gatherer.pages);
	hmfree(gatherer.functions);
}
