#include "statements/counts.h"

#include "base/demangle.h"
#include "base/text.h"

#include <string.h>

const char *doubt_reason(enum doubt doubt)
{
	static const char *const reasons[] = {
		[DOUBT_NONE] = "",
		[DOUBT_NO_JUMP] = "the compiler left no jump that tells this way from another",
		[DOUBT_UNROLLED] = "the compiler may have made several rounds of its loop into one",
		[DOUBT_NO_TRACE] = "it may have been inlined where it left no code of its own",
		[DOUBT_NO_CODE] = "the optimiser left no code that is surely its own",
		[DOUBT_TANGLED] = "the compiler rearranged the code here beyond recognition",
		[DOUBT_FOLDED] = "its function was folded with an identical one",
		[DOUBT_BUILDS_DIFFER] =
			"the merged builds may have taken the same way of a macro's test",
		[DOUBT_UNMEASURED] = "the recorder could not measure it",
	};
	return reasons[doubt];
}

void counts_add_share(struct proc_counts *counts, uint32_t item, uint32_t weight)
{
	uint64_t *total = &counts->items[item].total;
	*total = count_add(*total, counts->weights.all[weight].total);
	arrput(counts->shares, ((struct item_share){ weight, item }));
}

void counts_add_doubt(struct proc_counts *counts, uint32_t item, uint32_t weight)
{
	if (counts->items[item].doubt == DOUBT_UNMEASURED)
		return;
	counts->items[item].has_doubt_shares = true;
	arrput(counts->doubts, ((struct item_share){ weight, item }));
}

void proc_counts_release(struct proc_counts *counts)
{
	arrfree(counts->items);
	arrfree(counts->shares);
	arrfree(counts->doubts);
	weights_release(&counts->weights);
}

void proc_counts_in(const struct proc_counts *counts, const struct context *context,
		    struct item_count **list)
{
	uint64_t count = 0;
	arrclear(*list);
	FOR_EACH(share, counts->shares) {
		if (share == counts->shares || share->weight != share[-1].weight)
			count = weight_in(&counts->weights, share->weight, context);
		if (count)
			arrput(*list, ((struct item_count){ share->item, count }));
	}
}

void proc_doubts_in(const struct proc_counts *counts, const struct context *context,
		    struct item_count **list)
{
	bool has_run = false;
	FOR_EACH(share, counts->doubts) {
		if (share == counts->doubts || share->weight != share[-1].weight)
			has_run = weight_in(&counts->weights, share->weight, context);
		if (has_run)
			arrput(*list, ((struct item_count){ share->item, 0 }));
	}
}

bool proc_is_split_part(const struct proc *proc)
{
	return strstr(proc->name, ".part.");
}

/* A constructor's symbol has C1 or C2, and gcc's copies of it have C4. So it is with D for a
 * destructor. */
static bool is_structor_code(const char *code)
{
	return (code[0] == 'C' || code[0] == 'D') && code[1] >= '1' && code[1] <= '4' && code[2] &&
	       strchr("BEI", code[2]);
}

static bool are_one_function(const char *a, const char *b, int length)
{
	for (int at = 0; at < length; at++)
		if (a[at] != b[at] &&
		    !(text_starts_with(a, "_Z") && at && is_structor_code(a + at - 1) &&
		      is_structor_code(b + at - 1)))
			return false;
	return true;
}

/* The inlined copies of a function with internal linkage may have only its bare name. A
 * thunk and a deleting destructor answer to that too. */
static bool goes_by(const char *symbol, const char *name)
{
	int length = symbol_stem_length(name);
	if (text_starts_with(symbol, "_Z") && !text_starts_with(name, "_Z"))
		return !symbol_is_destructor(name) && !symbol_is_thunk(symbol) &&
		       symbol_matches(symbol, name);
	return length == symbol_stem_length(symbol) && are_one_function(symbol, name, length);
}

bool scope_is_split_part(const struct proc *proc, const struct scope *scope)
{
	const struct scope *outer =
		scope->call.scope == NO_INDEX ? NULL : &proc->scopes[scope->call.scope];
	return scope->call.line == scope->line &&
	       scope->line == (outer ? outer->line : proc->line) &&
	       goes_by(outer ? outer->name : proc->name, scope->name);
}
