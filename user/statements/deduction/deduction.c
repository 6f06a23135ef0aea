#include "statements/deduction/deduction.h"

#include "statements/deduction/comparisons.h"
#include "statements/merged.h"

static void finish_copy(struct solver *solver, uint32_t depth)
{
	solver_give_results(solver);
	solver_add_items(solver);
	if (!solver->proc->evidence.is_unoptimised && !solver->copy->is_variant)
		solver_find_vanished(solver, depth);
}

static void deduce_copy(struct solver *solver, struct copy *copy, uint32_t index, uint32_t depth)
{
	if (!solver_solve(solver, copy, index) || copy_is_outside(solver->proc, copy->scope))
		return;
	solver_count_constant_loops(solver);
	solver_count_bins(solver);
	solver_count_outcomes(solver);
	solver_count_hidden_arms(solver);
	if (!solver_wait_for_results(solver))
		finish_copy(solver, depth);
}

static void deduce_vanished(struct solver *solver)
{
	while (arrlenu(solver->vanished)) {
		struct vanished_call call = arrpop(solver->vanished);
		struct copy copy = { .scope = call.scope,
				     .match.function = call.callee,
				     .slices = call.slices,
				     .arguments = call.arguments };
		deduce_copy(solver, &copy, NO_INDEX, call.depth);
		arrfree(call.slices);
		arrfree(call.arguments);
	}
}

void statements_deduce(struct catalog *catalog, struct copies *copies, struct count_options options,
		       struct proc_counts *counts)
{
	const struct proc *proc = copies->proc;
	AUTO(merged_view_free) struct proc *view = merged_view_new(catalog, proc);
	copies->proc = counts->weights.proc = view ?: proc;
	struct traces traces =
		traces_find(&counts->weights, catalog->profile->coverage == COVERAGE_ONCE);
	struct solver solver;
	solver_init(&solver, catalog, copies, &traces, counts);
	solver.options = options;
	copies_link(catalog, copies, &traces);
	copies_take_runs(copies, &traces);
	solver_place_comparisons(&solver);
	FOR_EACH(copy, copies->all) {
		if (copy->match.function)
			deduce_copy(&solver, copy, copy - copies->all, 0);
		arrfree(copy->slices);
		deduce_vanished(&solver);
	}
	while (solver_resume(&solver)) {
		finish_copy(&solver, 0);
		deduce_vanished(&solver);
	}
	solver_release(&solver);
	traces_release(&traces);
	copies->proc = counts->weights.proc = proc;
}
