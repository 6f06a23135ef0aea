#include "job/files.h"

#include "base/demangle.h"
#include "base/file.h"
#include "base/parallel.h"
#include "base/search.h"
#include "heap/hooks.h"
#include "job/release.h"
#include "job/test_hooks.h"
#include "job/tools.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

enum {
	LEAST_FOR_HUGE_PAGES = 1 << 20, /* The size of a file. */
	MUCH_CODE = 1 << 20,		/* Its copies take about four times that. */
};

static bool is_in_system_folder(const char *path)
{
	static const char *const folders[] = { "/bin/",	      "/sbin/",	       "/lib/",
					       "/lib32/",     "/lib64/",       "/usr/bin/",
					       "/usr/sbin/",  "/usr/lib/",     "/usr/lib32/",
					       "/usr/lib64/", "/usr/libexec/", "/usr/share/",
					       "/nix/store/", "/snap/" };
	for (size_t i = 0; i < COUNT_OF(folders); i++)
		if (!strncmp(path, folders[i], strlen(folders[i])))
			return true;
	return false;
}

static bool is_asked_for(const struct file_cache *files, const char *path)
{
	const char *slash = strrchr(path, '/');
	FOR_EACH(glob, files->job->options->objects)
		if (!fnmatch(*glob, path, 0) || (slash && !fnmatch(*glob, slash + 1, 0)))
			return true;
	return false;
}

bool files_may_trace(const struct file_cache *files, const char *path)
{
	return !is_in_system_folder(path) || is_asked_for(files, path) ||
	       frameworks_know_library(path);
}

static bool is_program(const struct file_cache *files, const struct file *file)
{
	return file->identity.st_dev == files->job->program.st_dev &&
	       file->identity.st_ino == files->job->program.st_ino;
}

static void leave_out(struct file_cache *files, const char *path)
{
	FOR_EACH(name, files->left_out)
		if (strcmp(*name, basename(path)) == 0)
			return;
	arrput(files->left_out, xstrdup(basename(path)));
}

/* A system program or a runner with no lines, such as make or cargo, is a mere launcher. */
static bool is_wanted(struct file_cache *files, const struct file *file, const char *path)
{
	const struct trace_options *options = files->job->options;
	if (file->summary.library_hook)
		return false;
	if (is_asked_for(files, path))
		return true;
	if (!is_program(files, file))
		return !is_in_system_folder(path) && file->summary.has_lines;
	if (options->pid || options->points == POINTS_MARKERS || file->summary.has_lines)
		return true;
	if (is_in_system_folder(path))
		return false;
	if (!path_is_runner(path))
		return true;
	leave_out(files, path);
	return false;
}

static struct error *analyse(struct file_cache *files, struct file *file, int fd, const char *path)
{
	AUTO(image_close) struct image *image = NULL;
	int own_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (own_fd < 0)
		return error_from_errno("cannot keep %s open", path);
	TRY(image_open_fd(own_fd, path, &image));
	/* A large file gives memory back as it goes, and huge pages would fill the gaps again. */
	if (file->identity.st_size >= LEAST_FOR_HUGE_PAGES &&
	    image_code_size(image) < LARGE_FILE_CODE)
		alloc_expect_much();
	file->is_named = is_asked_for(files, path);
	if (!file->has_only_hooks && !file->is_named && !is_program(files, file) &&
	    image_is_tool(image, files->job->program_path)) {
		leave_out(files, path);
		if (!frameworks_know_library(path))
			return NULL;
		file->has_only_hooks = true;
	}
	if (image->is_go)
		return error_new("%s is a Go program, whose moving stacks covtrace cannot follow; "
				 "build it with go build -cover instead",
				 path);
	AUTO(program_free)
	struct program *program = file_build_program(files->job, file, image);
	if (!program->graphs)
		return NULL;
	files->analysed_bytes += image_code_size(image);
	image_close(file->image);
	file->image = TAKE(image);
	file->earlier_program = file->program;
	file->program = TAKE(program);
	file->points = files->job->options->points;
	file->used_at = files->analysed_bytes;
	file->is_released = false;
	if (file->earlier_program) {
		file->earlier_program->image = file->image;
		image_drop_debug_info(file->image);
	}
	return NULL;
}

/* The functions must be those of its description. */
static struct error *analyse_again(struct file_cache *files, struct file *file, int fd)
{
	AUTO(free) char *path = xstrdup(file->image->path);
	AUTO(error_free) struct error *error = analyse(files, file, fd, path);
	if (!error && !file->is_released &&
	    arrlenu(file->program->unpacked) == arrlenu(file->earlier_program->unpacked))
		return NULL;
	file->is_incomplete = file->is_released = true;
	file->identity = (struct stat){ 0 };
	program_drop_packed(file->program);
	image_drop_contents(file->image);
	return error ? TAKE(error) : error_new("%s has changed while it was traced", path);
}

struct error *files_find(struct file_cache *files, int fd, const char *path, struct file **out)
{
	struct stat identity = { 0 };
	fstat(fd, &identity);
	struct inode_key key = { identity.st_dev, identity.st_ino };
	struct file *latest = hmget(files->by_inode, key);
	for (struct file *known = latest; known; known = known->overwritten) {
		if (!file_is_same(&known->identity, &identity))
			continue;
		*out = known;
		known->used_at = files->analysed_bytes;
		return known->is_released ? analyse_again(files, known, fd) : NULL;
	}
	struct file *file = *out = xcalloc(1, sizeof(*file));
	*file = (struct file){ .identity = identity, .overwritten = latest, .linker_fd = -1 };
	bool needs_lines = is_program(files, file) || !is_in_system_folder(path);
	file->summary = elf_summary_read(fd, needs_lines ? path : NULL);
	arrput(files->all, file);
	hmput(files->by_inode, key, file);
	bool is_traced = is_wanted(files, file, path);
	file->has_only_hooks = !is_traced && frameworks_know_library(path);
	return is_traced || file->has_only_hooks ? analyse(files, file, fd, path) : NULL;
}

void file_note_unmapped(struct file_cache *files, struct file *file)
{
	file->used_at = files->analysed_bytes;
	if (--file->mappings || file->is_listed_as_idle)
		return;
	file->is_listed_as_idle = true;
	arrput(files->idle, file);
}

static void *describe(void *argument)
{
	struct file *file = argument;
	if (describer_work(file->describer))
		image_drop_debug_info(file->image);
	return NULL;
}

void file_begin_description(struct file *file)
{
	if (file->describer || file->description)
		return;
	/* The thread that reads the lines cannot use what other threads have freed. */
	if (image_code_size(file->image) >= LARGE_FILE_CODE)
		alloc_give_back();
	file->describer = describer_new(file->program, file->points);
	file->has_thread = !pthread_create(&file->thread, NULL, describe, file);
}

struct description *file_description(struct file *file)
{
	if (file->description)
		return file->description;
	if (!file->describer)
		file->describer = describer_new(file->program, file->points);
	parallel_begin_waiting();
	describe(file);
	if (file->has_thread)
		pthread_join(file->thread, NULL);
	parallel_end_waiting();
	return file->description = describer_finish(TAKE(file->describer));
}

static void explain_promotion(const struct file_cache *files, const struct plan *plan)
{
	const struct graph *graphs = plan->file->program->graphs;
	size_t promoted = 0;
	FOR_EACH(graph, graphs) {
		const char *refusal = plan->promotion->functions[graph - graphs].refusal;
		promoted += !refusal;
		if (!refusal)
			continue;
		AUTO(free) char *name = demangle(graph->function->name);
		AUTO(free) char *line = xasprintf("not promoted: %s: %s", name, refusal);
		files->job->options->explain(line);
	}
	AUTO(free)
	char *line = xasprintf("%s: promoted %zu of %zu functions", plan->file->image->path,
			       promoted, arrlenu(graphs));
	files->job->options->explain(line);
}

/* Those in promoted functions are part of their copies. */
static void plan_region_probes(struct plan *plan, const uint64_t *vaddrs, bool starts)
{
	FOR_EACH(vaddr, vaddrs) {
		uint32_t function_index = program_graph_at(plan->file->program, *vaddr);
		if (function_index != NO_INDEX && plan_promotes(plan, function_index))
			continue;
		arrput(plan->regions, ((struct region_probe){ *vaddr, starts }));
	}
}

struct plan *file_plan(struct file_cache *files, struct file *file, enum engine engine)
{
	if (file->plans[engine])
		return file->plans[engine];
	size_t count = arrlenu(file->program->graphs);
	struct plan *plan = file->plans[engine] = xcalloc(1, sizeof(*plan));
	plan->file = file;
	plan->number = arrlenu(files->plans);
	plan->function_count = count;
	plan->request =
		(struct plan_request){ file->program, files->job->counting, files->next_function_id,
				       xcalloc(count, sizeof(struct counter_plan)),
				       .has_regions = files->job->options->paused };
	plan->request.heap_gib = files->job->heap_gib;
	plan->request.promotes_only_allocators = !files->job->options->promote;
	plan->request.is_one_of_many =
		files->analysed_bytes >= image_code_size(file->image) + MUCH_CODE;
	if (engine != ENGINE_PROMOTION || image_code_size(file->image) < LARGE_FILE_CODE)
		file_begin_description(file);
	if (engine == ENGINE_PROMOTION)
		plan->promotion = promotion_build(&plan->request);
	if (plan->promotion && files->job->options->explain)
		explain_promotion(files, plan);
	plan->probes = probe_plan_build(&plan->request,
					plan->promotion ? plan->promotion->is_promoted : NULL);
	if (plan->request.has_regions) {
		plan_region_probes(plan, file->image->region_starts, true);
		plan_region_probes(plan, file->image->region_stops, false);
	}
	plan_hook_probes(plan);
	files->next_function_id += count;
	arrput(files->plans, plan);
	return plan;
}

/* A thread may still hold a lease of numbers from before the latest, or be getting one. */
static uint32_t lowest_unused_context(const struct backend *backend, uint32_t thread_count)
{
	uint32_t lowest = backend_context_count(backend);
	for (uint32_t i = 0; i < thread_count; i++) {
		union run ids = { .word = __atomic_load_n(&backend->threads[i].lease.ids.word,
							  __ATOMIC_ACQUIRE) };
		if (ids.end && ids.next < lowest)
			lowest = ids.next;
	}
	return lowest;
}

struct error *plan_publish(struct backend *backend, uint32_t thread_count, struct plan *plan)
{
	if (plan->is_published)
		return NULL;
	TRY(backend->ops->add_plan(backend, plan));
	if (plan->promotion && plan->promotion->mark_count) {
		plan->marks = arena_take_pages(backend->arena, plan->promotion->mark_count);
		if (!plan->marks)
			return error_new("there is no room for its marks; raise --max-memory");
	}
	plan->first_context = lowest_unused_context(backend, thread_count);
	plan->is_published = true;
	return NULL;
}

bool plan_has_marked(const struct plan *plan, const struct arena *arena, uint32_t function_index)
{
	if (!plan_promotes(plan, function_index))
		return false;
	size_t count = arrlenu(plan->request.counter_plans[function_index].counters);
	const char *marks = arena_at(
		arena, plan->marks + plan->promotion->functions[function_index].first_mark, count);
	for (size_t i = 0; marks && i < count; i++)
		if (marks[i])
			return true;
	return false;
}

static int compare_first_ids(const void *a, const void *b)
{
	const struct plan *const *left = a, *const *right = b;
	return COMPARE((*left)->request.first_function_id, (*right)->request.first_function_id);
}

struct plan *plan_of_function(const struct file_cache *files, uint32_t function_id)
{
	const struct plan *key = &(struct plan){ .request.first_function_id = function_id };
	size_t count = COUNT_UP_TO(files->plans, &key, compare_first_ids);
	return count && function_id < files->next_function_id ? files->plans[count - 1] : NULL;
}

static void plan_free(struct plan *plan)
{
	for (size_t i = 0; i < plan->function_count; i++)
		counter_plan_free(&plan->request.counter_plans[i]);
	free(plan->request.counter_plans);
	promotion_free(plan->promotion);
	probe_plan_free(&plan->probes);
	hmfree(plan->removed_probes);
	arrfree(plan->regions);
	arrfree(plan->hook_probes);
	free(plan);
}

void files_free(struct file_cache *files)
{
	FOR_EACH(plan, files->plans)
		plan_free(*plan);
	FOR_EACH(entry, files->all) {
		struct file *file = *entry;
		description_free(file->describer ? file_description(file) : file->description);
		hooks_free(file->hooks);
		program_free(file->program);
		program_free(file->earlier_program);
		test_hooks_free(file->test_hooks);
		arrfree(file->bare_hooks);
		image_close(file->image);
		auto_close(&file->linker_fd);
		free(file->obstacle);
		free(file);
	}
	arrfree(files->plans);
	arrfree(files->all);
	arrfree(files->idle);
	hmfree(files->by_inode);
	strings_free(files->left_out);
}
