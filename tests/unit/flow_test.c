/* Counts derived from few counters, and reach inferred from few marks. */
#include "binaries.h"
#include "plan/reach.h"

#include <stdlib.h>

/* Blocks: 0 the test, 1 and 2 its arms, 3 a loop, 4 a call, 5 the return. */
#define SHAPES "fn f; je 1f; cld; jmp 2f; 1: std; cld; 2: dec %ecx; jne 2b; call *%rax; ret; end f"

static struct counter_plan fewest_counters(const struct graph *graph)
{
	AUTO(arrfree) struct offer *offers = NULL;
	struct counter_plan counter_plan = { 0 };
	for (uint32_t arc = 0; arc < arc_count(graph); arc++)
		arrput(offers, ((struct offer){ arc, 1, (float)(rand() % 100), false, false }));
	offers_choose(graph, COUNT_DERIVED, offers);
	FOR_EACH(offer, offers) {
		struct counter counter = { offer->first_arc, .insn = NO_INDEX };
		if (counter.arc >= block_arc(graph, 0))
			counter.insn = graph->blocks[counter.arc - block_arc(graph, 0)].first_insn;
		if (offer->is_taken)
			arrput(counter_plan.counters, counter);
	}
	counter_plan_prepare(&counter_plan, graph);
	return counter_plan;
}

struct walks {
	int64_t passed[64]; /* For a block: to its end. */
	uint64_t begun[64]; /* What a counter at its start reads. */
	struct flow_break *breaks;
};

/* One call, which takes random edges, and sometimes dies at the last instruction of a block. */
static void walk(const struct graph *graph, struct walks *walks)
{
	for (uint32_t edge = 0; edge != NO_INDEX;) {
		uint32_t index = graph->edges[edge].to;
		walks->passed[edge]++;
		walks->begun[edge]++;
		if (index == OUTSIDE) {
			uint32_t next = graph->edges[edge].from + 1;
			edge = graph->edges[edge].kind == EDGE_CALL && rand() % 4
				       ? graph->blocks[next].resume_edge
				       : NO_INDEX;
			continue;
		}
		const struct block *block = &graph->blocks[index];
		walks->begun[block_arc(graph, index)]++;
		if (rand() % 16 == 0) {
			arrput(walks->breaks,
			       ((struct flow_break){ block->first_insn + block->insn_count - 1, 1,
						     true, false }));
			return;
		}
		walks->passed[block_arc(graph, index)]++;
		edge = block->first_edge + rand() % block->edge_count;
	}
}

static void a_function_needs_a_counter_for_each_branch_each_call_and_one_more(void **state)
{
	(void)state;
	AUTO(binary_free) struct binary *binary = assemble(SHAPES);
	struct counter_plan counter_plan = fewest_counters(graph_named(binary, "f"));
	assert_int_equal(arrlenu(counter_plan.counters), 2 + 1 + 1);
	counter_plan_free(&counter_plan);
}

static void any_choice_of_counters_gives_every_count_despite_breaks(void **state)
{
	(void)state;
	AUTO(binary_free) struct binary *binary = assemble(SHAPES);
	const struct graph *graph = graph_named(binary, "f");
	for (unsigned int seed = 1; seed <= 200; seed++) {
		srand(seed);
		struct counter_plan counter_plan = fewest_counters(graph);
		struct walks walks = { 0 };
		uint64_t readings[64];
		int64_t solved[64];
		for (int call = 0; call < 30; call++)
			walk(graph, &walks);
		FOR_EACH(counter, counter_plan.counters)
			readings[counter - counter_plan.counters] = walks.begun[counter->arc];
		flow_solve(graph, &counter_plan, readings, walks.breaks, solved);
		assert_memory_equal(solved, walks.passed, arc_count(graph) * sizeof(*solved));
		arrfree(walks.breaks);
		counter_plan_free(&counter_plan);
	}
}

static void arms_that_nothing_measures_stay_unknown(void **state)
{
	(void)state;
	AUTO(binary_free) struct binary *binary = assemble("fn f; je 1f; 1: ret; end f");
	const struct graph *graph = graph_named(binary, "f");
	struct counter_plan counter_plan = { 0 };
	arrput(counter_plan.counters, ((struct counter){ 0, .insn = NO_INDEX }));
	counter_plan_prepare(&counter_plan, graph);
	assert_true(counter_plan.is_known[block_arc(graph, 0)]);
	assert_false(counter_plan.is_known[graph->blocks[0].first_edge]);
	counter_plan_free(&counter_plan);
}

static struct counter *needed_marks(const struct graph *graph)
{
	AUTO(free) bool *needed = reach_needed_marks(graph, NULL);
	struct counter *counters = NULL;
	for (uint32_t arc = 0; arc < arc_count(graph); arc++) {
		const struct block *block = arc < block_arc(graph, 0)
						    ? NULL
						    : &graph->blocks[arc - block_arc(graph, 0)];
		if (needed[arc])
			arrput(counters,
			       ((struct counter){ arc, .insn = block ? block->first_insn +
									       block->insn_count - 1
								     : NO_INDEX }));
	}
	return counters;
}

static void marks_show_exactly_the_blocks_and_arms_that_one_call_reached(void **state)
{
	(void)state;
	AUTO(binary_free) struct binary *binary = assemble(SHAPES);
	const struct graph *graph = graph_named(binary, "f");
	AUTO(arrfree) struct counter *counters = needed_marks(graph);
	for (unsigned int seed = 1; seed <= 200; seed++) {
		srand(seed);
		struct walks walks = { 0 };
		uint64_t readings[64];
		walk(graph, &walks);
		FOR_EACH(counter, counters)
			readings[counter - counters] = walks.passed[counter->arc];
		struct reach reach = reach_solve(graph, counters, readings, walks.breaks, true);
		FOR_EACH(block, graph->blocks) {
			uint32_t arc = block_arc(graph, block - graph->blocks);
			assert_int_equal(reach.arcs[arc], walks.passed[arc] > 0);
			for (uint32_t e = block->first_edge;
			     block->edge_count == 2 && e < block->first_edge + 2; e++)
				assert_int_equal(reach.arcs[e], walks.passed[e] > 0);
		}
		reach_free(&reach);
		arrfree(walks.breaks);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_function_needs_a_counter_for_each_branch_each_call_and_one_more),
		cmocka_unit_test(any_choice_of_counters_gives_every_count_despite_breaks),
		cmocka_unit_test(arms_that_nothing_measures_stay_unknown),
		cmocka_unit_test(marks_show_exactly_the_blocks_and_arms_that_one_call_reached),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
