/*
 * What a static variable is first given runs in one test, and serves all later ones. So where a
 * function with such a variable has led to a suspect by a call that was made only once, all who ran
 * that function depend on the suspect.
 */
#include "impact/suspects.h"

#define KEEPING_WORDS                                                                              \
	" static thread_local call_once pthread_once get_or_init get_or_try_init "                 \
	"g_once_init_enter "

struct call_total {
	struct call_key {
		uint32_t caller, site, callee; /* The first and the last are procedures. */
	} key;
	uint64_t value;
};

static struct call_key key_of(const struct profile *profile, const struct context *context)
{
	return (struct call_key){ profile->contexts[context->parent].proc, context->site,
				  context->proc };
}

/* NULL unless it is a function of the project. */
static const struct piece *function_at(struct suspects *suspects, struct place place,
				       struct project_file **file)
{
	*file = place.file == NO_INDEX ? NULL : suspects->project->recorded[place.file];
	const struct pieces *pieces = *file ? project_pieces(suspects->project, *file) : NULL;
	if (pieces)
		FOR_EACH(piece, pieces->all)
			if (piece->kind == PIECE_FUNCTION &&
			    piece_first_line(pieces, piece) <= place.line &&
			    place.line <= piece_last_line(pieces, piece))
				return piece;
	return NULL;
}

static void add_keepers_at(struct suspects *suspects, const struct proc *proc, struct place place)
{
	for (;; place = proc->scopes[place.scope].call) {
		struct project_file *file;
		const struct piece *function = function_at(suspects, place, &file);
		if (function &&
		    pieces_mention(&file->pieces, function->body, function->end, KEEPING_WORDS)) {
			AUTO(arrfree)
			struct code_copy *copies = suspects_copies_of(suspects, file, function);
			FOR_EACH(copy, copies)
				suspects_add_copy(suspects, *copy);
		}
		if (place.scope == NO_INDEX)
			return;
	}
}

static bool is_own(const struct suspects *suspects, const struct proc *proc)
{
	return proc->file != NO_INDEX && suspects->project->recorded[proc->file];
}

/* A library may run in each program, and a program for each of a runner's tests. */
static uint64_t most_processes(const struct profile *profile)
{
	uint64_t count = 0;
	FOR_EACH(test, profile->tests)
		count += test->role == ROLE_PROGRAM && !test->parent;
	return count ?: 1;
}

void suspects_add_keepers(struct suspects *suspects)
{
	const struct profile *profile = suspects->profile;
	size_t count = arrlenu(profile->contexts);
	AUTO(free) bool *leads_there = xcalloc(count, sizeof(*leads_there));
	AUTO(free) bool *is_once = xcalloc(count, sizeof(*is_once));
	for (size_t i = count; i-- > ROOT_CONTEXT + 1;) {
		const struct context *context = &profile->contexts[i];
		leads_there[i] |= suspects->marks[context->proc] && context->calls;
		leads_there[context->parent] |= leads_there[i];
	}
	struct call_total *totals = NULL;
	for (size_t i = ROOT_CONTEXT + 1; i < count; i++) {
		struct call_key key = key_of(profile, &profile->contexts[i]);
		uint64_t total =
			leads_there[i] ? hmget(totals, key) + profile->contexts[i].calls : 0;
		if (total)
			hmput(totals, key, total);
	}
	uint64_t once = most_processes(profile);
	for (size_t i = count; i-- > ROOT_CONTEXT + 1;) {
		const struct context *context = &profile->contexts[i];
		const struct proc *caller =
			&profile->procs[profile->contexts[context->parent].proc];
		struct call_key key = key_of(profile, context);
		if (!leads_there[i] || !context->calls ||
		    (!is_once[i] && hmget(totals, key) > once))
			continue;
		add_keepers_at(suspects, caller, caller->sites[context->site].place);
		is_once[context->parent] |= !is_own(suspects, caller);
	}
	hmfree(totals);
}
