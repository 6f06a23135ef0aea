/* The order of a tuned copy's blocks. */
#include "binaries.h"
#include "layout/layout.h"
#include "plan/flow.h"

#include <stdio.h>

/* Each block is shown by its number, with its round after a dot and a "|" before the rare ones. */
static void assert_order(const char *source, const float *edge_runs, const char *expected)
{
	AUTO(binary_free) struct binary *binary = assemble(source);
	const struct graph *graph = graph_named(binary, "f");
	float runs[64] = { 0 };
	for (uint32_t e = 0; e < graph->edge_count; e++) {
		runs[e] = edge_runs[e];
		if (graph->edges[e].to != OUTSIDE)
			runs[block_arc(graph, graph->edges[e].to)] += runs[e];
	}
	struct layout layout = layout_blocks(graph, runs);
	char text[200], *end = text;
	FOR_EACH(laid, layout.order) {
		end += sprintf(end, laid->is_rare && !laid[-1].is_rare ? " | %u" : " %u",
			       laid->block);
		end += laid->round ? sprintf(end, ".%u", laid->round) : 0;
	}
	assert_string_equal(text + 1, expected);
	layout_free(&layout);
}

/* Edges: the entry, the two arms, the first arm's jump, the second's fall, the return. */
#define DIAMOND "fn f; je 1f; cld; jmp 2f; 1: std; 2: ret; end f"
/* Edges: the entry, into the loop, out of it, round it, the return. */
#define LOOP "fn f; cld; 1: dec %ecx; jne 1b; ret; end f"

static void the_busier_arm_follows_its_branch(void **state)
{
	(void)state;
	assert_order(DIAMOND, (float[]){ 100, 90, 10, 90, 10, 100 }, "0 1 3 2");
	assert_order(DIAMOND, (float[]){ 100, 10, 90, 10, 90, 100 }, "0 2 3 1");
}

static void an_arm_that_never_ran_is_put_away(void **state)
{
	(void)state;
	assert_order(DIAMOND, (float[]){ 100, 0, 100, 0, 100, 100 }, "0 2 3 | 1");
}

static void only_a_loop_that_goes_round_often_is_unrolled(void **state)
{
	(void)state;
	assert_order(LOOP, (float[]){ 100, 100, 100, 900, 100 }, "0 1 1.1 1.2 1.3 2");
	assert_order(LOOP, (float[]){ 100, 100, 100, 20, 100 }, "0 1 2");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_busier_arm_follows_its_branch),
		cmocka_unit_test(an_arm_that_never_ran_is_put_away),
		cmocka_unit_test(only_a_loop_that_goes_round_often_is_unrolled),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
