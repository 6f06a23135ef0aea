/*
 * A function that was inlined has no context, only scopes in its caller's. Such a context is moved
 * to an excerpt of its procedure, in which all but those scopes is marked as outside. The counts
 * outside stay, since statements inside are deduced from them too.
 */
#include "profile/select.h"

#include "base/demangle.h"
#include "base/suggest.h"
#include "profile/index.h"
#include "profile/tests.h"

#include <fnmatch.h>
#include <string.h>

/* How the selected functions appear in one procedure. */
struct match {
	bool is_whole;
	bool *scopes;	  /* NULL if no scope is, or lies inside, a selected function. */
	uint32_t excerpt; /* The procedure, or 0 until it is needed. */
};

struct verdict {
	const char *key; /* A symbol, compared as a pointer. */
	bool value;
};

struct selector {
	struct profile *profile;
	const struct context_selection *selection;
	struct verdict *verdicts;
	struct match *matches;
	bool *labels;
	bool *tests; /* NULL unless it selects by these, which it then does by nothing else. */
	bool *kept;  /* For each context. */
};

static struct error *match_labels(struct selector *selector)
{
	const char **labels = selector->profile->labels;
	selector->labels = xcalloc(arrlenu(labels), sizeof(bool));
	FOR_EACH(pattern, selector->selection->labels) {
		struct suggestion suggestion = { .typed = *pattern };
		bool found = false;
		FOR_EACH(label, labels) {
			suggestion_offer(&suggestion, *label);
			if (strcmp(*pattern, *label) == 0 || fnmatch(*pattern, *label, 0) == 0)
				found = selector->labels[label - labels] = true;
		}
		if (found)
			continue;
		AUTO(free)
		char *remedy = suggestion_text(&suggestion, "",
					       labels ? "`covtrace tree --depth 1` shows its labels"
						      : "record with --label or COVTRACE_LABEL");
		return error_new("the profile has no label '%s'; %s", *pattern, remedy);
	}
	return NULL;
}

static bool is_selected(struct selector *selector, const char *symbol)
{
	if (hmgeti(selector->verdicts, symbol) < 0) {
		bool matches = false;
		FOR_EACH(pattern, selector->selection->functions)
			matches |= symbol_matches(symbol, *pattern);
		hmput(selector->verdicts, symbol, matches);
	}
	return hmget(selector->verdicts, symbol);
}

static bool is_inside(const struct match *match, struct place place)
{
	return match->scopes && place.scope != NO_INDEX && match->scopes[place.scope];
}

static struct match match_proc(struct selector *selector, const struct proc *proc)
{
	struct match match = { .is_whole = is_selected(selector, proc->name) };
	FOR_EACH(scope, proc->scopes) {
		if (!is_inside(&match, scope->call) && !is_selected(selector, scope->name))
			continue;
		match.scopes = match.scopes ?: xcalloc(arrlenu(proc->scopes), sizeof(bool));
		match.scopes[scope - proc->scopes] = true;
	}
	return match;
}

static struct error *match_functions(struct selector *selector)
{
	const char **patterns = selector->selection->functions;
	bool found = !patterns;
	FOR_EACH(proc, selector->profile->procs) {
		struct match match =
			patterns ? match_proc(selector, proc) : (struct match){ .is_whole = true };
		found |= match.is_whole || match.scopes;
		arrput(selector->matches, match);
	}
	if (found)
		return NULL;
	struct suggestion suggestion = { .typed = patterns[0] };
	FOR_EACH(proc, selector->profile->procs)
		suggestion_offer(&suggestion, proc->name);
	AUTO(free)
	char *remedy = suggestion_text(&suggestion, "", "`covtrace top` lists its functions");
	return error_new("the profile has no function '%s'; %s", patterns[0], remedy);
}

/* Of the cases that are functions, it finds the copies that were inlined into their programs. */
static struct error *match_tests(struct selector *selector)
{
	const struct profile *profile = selector->profile;
	TRY(tests_matching(profile, selector->selection->tests, &selector->tests));
	FOR_EACH(test, profile->tests)
		if (test->symbol && selector->tests[test - profile->tests])
			hmput(selector->verdicts, test->symbol, true);
	FOR_EACH(proc, profile->procs) {
		struct match match =
			selector->verdicts ? match_proc(selector, proc) : (struct match){ 0 };
		arrput(selector->matches, match);
	}
	return NULL;
}

static bool has_label(const struct selector *selector, const struct context *context)
{
	if (selector->tests)
		return test_role(selector->profile, context->test) == ROLE_PROGRAM;
	return !selector->selection->labels ||
	       (context->label != NO_INDEX && selector->labels[context->label]);
}

static bool site_is_inside(const struct selector *selector, uint32_t context, uint32_t site)
{
	uint32_t proc = selector->profile->contexts[context].proc;
	return selector->kept[context] ||
	       is_inside(&selector->matches[proc],
			 selector->profile->procs[proc].sites[site].place);
}

/* Returns whether every context is kept. */
static bool mark_contexts(struct selector *selector)
{
	const struct context *contexts = selector->profile->contexts;
	bool keeps_all = true;
	selector->kept = xcalloc(arrlenu(contexts), sizeof(bool));
	for (size_t i = ROOT_CONTEXT + 1; i < arrlenu(contexts); i++) {
		selector->kept[i] =
			selector->tests ? selector->tests[contexts[i].test]
					: has_label(selector, &contexts[i]) &&
						  (selector->matches[contexts[i].proc].is_whole ||
						   site_is_inside(selector, contexts[i].parent,
								  contexts[i].site));
		keeps_all &= selector->kept[i];
	}
	return keeps_all;
}

static void add_excerpt(struct profile *profile, uint32_t index, struct match *match)
{
	const struct proc *proc = &profile->procs[index];
	struct proc excerpt = proc_copy_code(proc);
	excerpt.is_outside = true;
	FOR_EACH(scope, excerpt.scopes)
		scope->is_outside = !match->scopes[scope - excerpt.scopes];
	FOR_EACH(point, excerpt.points)
		point->is_outside = !is_inside(match, point->place);
	size_t rows = 0;
	FOR_EACH(row, proc->rows) {
		if (is_inside(match, row->place)) {
			excerpt.rows[rows++] = *row;
			excerpt.points[row->point].is_outside = false;
		}
	}
	arrtruncate(excerpt.rows, rows);
	match->excerpt = arrlenu(profile->procs);
	arrput(profile->procs, excerpt);
}

/* What is left out becomes a zero, which finishing the profile drops. */
static void move_to_excerpt(struct profile *profile, struct context *context, struct match *match)
{
	if (!match->excerpt)
		add_excerpt(profile, context->proc, match);
	FOR_EACH(cost, context->costs)
		if (!is_inside(match, proc_place_at(&profile->procs[context->proc], cost->vaddr)))
			cost->value = 0;
	context->proc = match->excerpt;
	const struct proc *excerpt = &profile->procs[match->excerpt];
	FOR_EACH(count, context->counts)
		if (!is_outcome(excerpt, count->point) && !excerpt->points[count->point].is_outside)
			return;
	arrfree(context->counts);
	arrfree(context->cuts);
	context->stack_bytes = 0;
}

static void drop_calls(struct selector *selector)
{
	struct profile *profile = selector->profile;
	for (size_t i = 0; i < arrlenu(profile->contexts); i++) {
		FOR_EACH(call, profile->contexts[i].callees) {
			if (selector->kept[call->callee])
				continue;
			if (call->count && has_label(selector, &profile->contexts[i]) &&
			    site_is_inside(selector, i, call->site))
				profile_warn(
					profile,
					"recursion leads from the chosen function back to its "
					"callers; "
					"what runs there is counted with them, and is not shown");
			call->count = 0;
		}
	}
}

static void drop_activity(struct selector *selector)
{
	struct profile *profile = selector->profile;
	size_t crashes = 0;
	FOR_EACH(crash, profile->crashes)
		if (selector->kept[crash->context])
			profile->crashes[crashes++] = *crash;
	arrtruncate(profile->crashes, crashes);
	FOR_EACH(context, profile->contexts) {
		struct match *match = &selector->matches[context->proc];
		if (selector->kept[context - profile->contexts])
			continue;
		if (match->scopes && has_label(selector, context)) {
			move_to_excerpt(profile, context, match);
		} else {
			arrfree(context->counts);
			arrfree(context->cuts);
			arrfree(context->costs);
			context->stack_bytes = 0;
		}
	}
}

static void drop_sums(struct profile *profile)
{
	FOR_EACH(proc, profile->procs) {
		proc_clear_counts(proc);
		if (profile->coverage == COVERAGE_STATIC) {
			arrfree(proc->points);
			arrfree(proc->comparisons);
			arrfree(proc->rows);
			evidence_release(&proc->evidence);
		}
	}
	if (profile->coverage == COVERAGE_STATIC) {
		profile->coverage = COVERAGE_NONE;
		arrfree(profile->dropped);
	}
	FOR_EACH(event, profile->events)
		event->instrumentation = 0;
	profile->max_stack_bytes = 0;
}

static struct error *apply_selection(struct selector *selector, bool needs_counts)
{
	struct profile *profile = selector->profile;
	const char *subject =
		selector->selection->tests ? "--test needs" : "--label and --under need";
	if (profile->coverage == COVERAGE_ONCE)
		return error_new("%s contexts; record without --once", subject);
	TRY(match_labels(selector));
	TRY(selector->selection->tests ? match_tests(selector) : match_functions(selector));
	if (mark_contexts(selector))
		return NULL;
	if (profile->coverage == COVERAGE_STATIC && needs_counts)
		return error_new("%s counts for each context; record without --static", subject);
	drop_calls(selector);
	drop_activity(selector);
	drop_sums(profile);
	profile_finish(profile);
	return NULL;
}

static struct error *select_once(struct profile *profile, const struct context_selection *selection,
				 bool needs_counts)
{
	if (!selection->labels && !selection->functions && !selection->tests)
		return NULL;
	struct selector selector = { .profile = profile, .selection = selection };
	struct error *error = apply_selection(&selector, needs_counts);
	FOR_EACH(match, selector.matches)
		free(match->scopes);
	arrfree(selector.matches);
	hmfree(selector.verdicts);
	free(selector.labels);
	free(selector.tests);
	free(selector.kept);
	return error;
}

struct error *profile_select(struct profile *profile, const struct context_selection *selection,
			     bool needs_counts)
{
	TRY(select_once(profile, &(struct context_selection){ .tests = selection->tests },
			needs_counts));
	return select_once(
		profile,
		&(struct context_selection){ selection->labels, selection->functions, NULL },
		needs_counts);
}
