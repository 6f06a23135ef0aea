#include "impact/suspects.h"

enum {
	FRAMELESS = sizeof(uint64_t) /* The return address alone. */
};

/* It has rows all over its file, and gcc puts it on the last line. */
static bool is_static_initialiser(const char *symbol)
{
	return strstr(symbol, "_GLOBAL__sub_I") || strstr(symbol, "__static_initialization_and") ||
	       strstr(symbol, "__cxx_global_var_init");
}

static void add_place(struct suspects *suspects, uint32_t file, struct code_copy copy)
{
	if (file == NO_INDEX || !suspects->project->recorded[file])
		return;
	struct code_copy **copies = &suspects->by_file[file];
	if (!*copies || memcmp(&arrlast(*copies), &copy, sizeof(copy)) != 0)
		arrput(*copies, copy);
}

/* A compiler may say that a member is where its class declares it, so its rows count too. */
struct suspects suspects_new(struct project *project)
{
	const struct profile *profile = project->view->profile;
	struct suspects suspects = { project, profile,
				     xcalloc(arrlenu(profile->files), sizeof(struct code_copy *)),
				     xcalloc(arrlenu(profile->procs), sizeof(bool *)) };
	FOR_EACH(proc, profile->procs) {
		uint32_t index = proc - profile->procs;
		add_place(&suspects, proc->file, (struct code_copy){ index, NO_INDEX, proc->line });
		FOR_EACH(scope, proc->scopes)
			add_place(&suspects, scope->file,
				  (struct code_copy){ index, scope - proc->scopes, scope->line });
		FOR_EACH(row, proc->rows)
			add_place(&suspects, row->place.file,
				  (struct code_copy){ index, row->place.scope, row->place.line });
	}
	return suspects;
}

void suspects_release(struct suspects *suspects)
{
	for (size_t i = 0; i < arrlenu(suspects->profile->files); i++)
		arrfree(suspects->by_file[i]);
	for (size_t i = 0; i < arrlenu(suspects->profile->procs); i++)
		free(suspects->marks[i]);
	free(suspects->by_file);
	free(suspects->marks);
}

static int compare_copies(const void *left, const void *right)
{
	const struct code_copy *a = left, *b = right;
	return COMPARE(a->proc, b->proc) ?: COMPARE(a->scope, b->scope);
}

static const char *symbol_of(const struct profile *profile, struct code_copy copy)
{
	const struct proc *proc = &profile->procs[copy.proc];
	return copy.scope == NO_INDEX ? proc->name : proc->scopes[copy.scope].name;
}

/* A linker or a compiler may keep one of several equal functions. */
static void add_folded_twins(const struct profile *profile, const struct lexeme *name,
			     struct code_copy **copies)
{
	AUTO(free) char *text = lexeme_text(name);
	FOR_EACH(proc, profile->procs)
		FOR_EACH(alias, proc->evidence.aliases)
			if (symbol_has_name(*alias, text))
				arrput(*copies,
				       ((struct code_copy){ proc - profile->procs, NO_INDEX, 0 }));
}

struct code_copy *suspects_copies_of(struct suspects *suspects, struct project_file *file,
				     const struct piece *function)
{
	const struct pieces *pieces = project_pieces(suspects->project, file);
	uint32_t first = piece_first_line(pieces, function),
		 last = piece_last_line(pieces, function);
	struct code_copy *copies = NULL;
	FOR_EACH(index, file->recorded_as)
		FOR_EACH(copy, suspects->by_file[*index])
			if (first <= copy->line && copy->line <= last &&
			    !is_static_initialiser(symbol_of(suspects->profile, *copy)))
				arrput(copies, *copy);
	if (function->name != NO_INDEX)
		add_folded_twins(suspects->profile, &pieces->lexemes[function->name], &copies);
	ARRAY_SORT(copies, compare_copies);
	size_t kept = 0;
	FOR_EACH(copy, copies)
		if (!kept || compare_copies(copy, &copies[kept - 1]))
			copies[kept++] = *copy;
	arrtruncate(copies, kept);
	return copies;
}

void suspects_add_copy(struct suspects *suspects, struct code_copy copy)
{
	bool **marks = &suspects->marks[copy.proc];
	size_t count = arrlenu(suspects->profile->procs[copy.proc].scopes) + 1;
	*marks = *marks ?: xcalloc(count, sizeof(**marks));
	(*marks)[(uint32_t)(copy.scope + 1)] = true;
}

void suspects_add_file(struct suspects *suspects, const struct project_file *file)
{
	FOR_EACH(index, file->recorded_as)
		FOR_EACH(copy, suspects->by_file[*index])
			suspects_add_copy(suspects, *copy);
}

/* Without optimisation, nothing of the project is inlined, and each function has a frame. */
bool suspects_are_optimised(const struct suspects *suspects)
{
	for (size_t file = 0; file < arrlenu(suspects->profile->files); file++) {
		FOR_EACH(copy, suspects->by_file[file]) {
			const struct proc *proc = &suspects->profile->procs[copy->proc];
			if (copy->scope != NO_INDEX || proc->evidence.marks_statements ||
			    (proc->frame_size == FRAMELESS && !proc->is_artificial &&
			     strncmp(proc->name, "_ZT", 3) != 0))
				return true;
		}
	}
	return false;
}

/* How to tell whether a context ran an inlined suspect. */
struct sign {
	uint32_t scope;
	uint32_t item; /* The statement that calls it; NO_INDEX if any context may have. */
};

/* What is inlined may lose all its code on some paths, but its calling statement has still run. */
static void add_signs(const struct proc *proc, const struct proc_counts *counts, uint32_t scope,
		      struct sign **signs)
{
	size_t known = arrlenu(*signs);
	struct place call = proc->scopes[scope].call;
	FOR_EACH(item, counts->items)
		if (item->kind == ITEM_LINE && item->is_deduced &&
		    item->place.scope == call.scope && item->place.file == call.file &&
		    item->place.line == call.line)
			arrput(*signs,
			       ((struct sign){ scope,
					       item->doubt ? NO_INDEX : item - counts->items }));
	if (arrlenu(*signs) == known)
		arrput(*signs, ((struct sign){ scope, NO_INDEX }));
	FOR_EACH(item, counts->items)
		if (item->place.scope == scope && item->total)
			arrput(*signs, ((struct sign){ scope, item - counts->items }));
}

static struct sign *find_signs(const struct suspects *suspects, uint32_t index)
{
	const struct proc *proc = &suspects->profile->procs[index];
	const bool *marks = suspects->marks[index];
	struct sign *signs = NULL;
	if (marks && marks[0])
		arrput(signs, ((struct sign){ NO_INDEX, NO_INDEX }));
	for (uint32_t scope = 0; marks && scope < arrlenu(proc->scopes); scope++)
		if (marks[scope + 1])
			add_signs(proc, &suspects->project->view->tally->procs[index], scope,
				  &signs);
	return signs;
}

static bool is_unmeasured(const struct proc *proc)
{
	FOR_EACH(point, proc->points)
		if (point->unmeasured)
			return true;
	return proc->unmeasured;
}

static void mark_context(const struct proc_counts *counts, const struct context *context,
			 const struct sign *signs, struct inlined_cases *inlined, bool *is_marked)
{
	AUTO(arrfree) struct item_count *counted = NULL;
	AUTO(free) bool *has_run = xcalloc(arrlenu(counts->items), sizeof(*has_run));
	if (arrlenu(signs) > 1 || signs->item != NO_INDEX)
		proc_counts_in(counts, context, &counted);
	FOR_EACH(count, counted)
		has_run[count->item] = true;
	FOR_EACH(sign, signs)
		if (sign->item == NO_INDEX || has_run[sign->item])
			is_marked[inlined_cases_owner(inlined, context, sign->scope)] = true;
}

void suspects_mark_owners(const struct suspects *suspects, bool *is_marked)
{
	const struct profile *profile = suspects->profile;
	struct inlined_cases inlined = inlined_cases_new(profile);
	AUTO(arrfree) struct sign **signs = NULL;
	for (uint32_t proc = 0; proc < arrlenu(profile->procs); proc++) {
		arrput(signs, find_signs(suspects, proc));
		is_marked[ROOT_TEST] |= signs[proc] && is_unmeasured(&profile->procs[proc]);
	}
	FOR_EACH(context, profile->contexts)
		if (signs[context->proc] && (context->calls || context->counts))
			mark_context(&suspects->project->view->tally->procs[context->proc], context,
				     signs[context->proc], &inlined, is_marked);
	FOR_EACH(list, signs)
		arrfree(*list);
	inlined_cases_release(&inlined);
}
