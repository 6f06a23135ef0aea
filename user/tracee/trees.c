#include "tracee/trees.h"

#include "profile/tests.h"

#include <sys/param.h>

#define SPENT NO_INDEX

/* Prefers the latest tree with the same window, which most likely has the links it needs. */
static struct tree *best_free_tree(const struct tracer *tracer, const struct tree *wanted)
{
	struct tree *best = NULL;
	for (size_t i = arrlenu(tracer->tasks.free_trees);
	     i-- > 0 && (!best || best->window < wanted->window);) {
		struct tree *tree = &tracer->tasks.free_trees[i];
		if (tree->label == wanted->label && tree->test == wanted->test &&
		    tree->window <= wanted->window && (!best || tree->window > best->window))
			best = tree;
	}
	return best;
}

/* A test is mostly over once another needs a tree, but its program may well run again. */
static bool is_expendable(const struct tracer *tracer, const struct tree *tree)
{
	const struct profile *names = tracer->observed.tests.names;
	return tree->test == SPENT || (tree->test && test_is_named(&names->tests[tree->test])) ||
	       (tree->test && names->tests[tree->test].parent);
}

static struct link_tables take_tables(struct tracer *tracer)
{
	struct arena *arena = tracer->backend->arena;
	FOR_EACH(tree, tracer->tasks.free_trees) {
		struct link_tables tables = tree->tables;
		if (!is_expendable(tracer, tree))
			continue;
		arrdel(tracer->tasks.free_trees, tree - tracer->tasks.free_trees);
		if (tables.start && link_tables_clear(arena, &tables))
			return tables;
		break;
	}
	return arena ? link_tables_new(arena, 0) : (struct link_tables){ 0 };
}

bool trees_are_full(const struct tracer *tracer)
{
	const struct backend *backend = tracer->backend;
	return backend->totals->overflows ||
	       backend->totals->memory_used >= backend->settings->max_memory;
}

struct tree tree_take(struct tracer *tracer, uint32_t label, uint32_t test, uint64_t window)
{
	struct test_log *log = &tracer->observed.tests;
	if (test && trees_are_full(tracer) && test_is_named(&log->names->tests[test]))
		test = test_log_merge(log, test);
	struct tree tree = { .label = label, .test = test, .window = window };
	const struct tree *free_tree = best_free_tree(tracer, &tree);
	if (free_tree) {
		tree = *free_tree;
		arrdel(tracer->tasks.free_trees, free_tree - tracer->tasks.free_trees);
		return tree;
	}
	tree.root = backend_add_root(tracer->backend);
	tree.window = 0;
	tree.tables = take_tables(tracer);
	tree.arena_end = link_tables_end(&tree.tables);
	arrput(tracer->observed.trees, tree);
	test_log_add_root(log, tree.root, test);
	return tree;
}

void tree_give_back(struct tracer *tracer, const struct task *task, struct tree tree, bool is_spent)
{
	const struct arena *arena = tracer->backend->arena;
	uint64_t reached = arena ? MIN(task->process->space->mapped.arena, arena_used(arena)) : 0;
	tree.arena_end = MAX(tree.arena_end, reached);
	uint64_t reach = MIN(thread_state_of(tracer, task)->reach, task->area.stack_covered);
	tree.reach = MAX(tree.reach, reach);
	tree.window = MAX(tree.window, reach);
	if (is_spent)
		tree.test = SPENT;
	arrput(tracer->tasks.free_trees, tree);
}
