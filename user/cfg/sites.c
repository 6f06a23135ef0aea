/* Finds where each call goes, and each jump that leaves its function. */
#include "base/text.h"
#include "binary/linkage.h"
#include "cfg/listing.h"

#include <elf.h>
#include <fnmatch.h>
#include <string.h>

bool name_raises(const char *name)
{
	return text_starts_with(name, "caml_") &&
	       (!strcmp(name, "caml_raise_exn") || !strcmp(name, "caml_reraise_exn") ||
		!strcmp(name, "caml_ml_array_bound_error"));
}

/* Only names that a standard or a runtime reserves: a program may have an `err` of its own. */
static bool name_never_returns(const char *name)
{
	static const char *const names[] = {
		"_Exit",
		"_Unwind_Resume",
		"_ZSt10unexpectedv",
		"_ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE",
		"_ZSt21__glibcxx_assert_failPKciS0_S0_",
		"_ZSt9terminatev",
		"__assert",
		"__assert_fail",
		"__assert_perror_fail",
		"__chk_fail",
		"__cxa_bad_cast",
		"__cxa_bad_typeid",
		"__cxa_call_terminate",
		"__cxa_call_unexpected",
		"__cxa_rethrow",
		"__cxa_throw",
		"__cxa_throw_bad_array_new_length",
		"__fortify_fail",
		"__libc_fatal",
		"__libc_start_main",
		"__longjmp_chk",
		"__pthread_unwind_next",
		"__stack_chk_fail",
		"__stack_chk_fail_local",
		"_exit",
		"_longjmp",
		"abort",
		"exit",
		"longjmp",
		"pthread_exit",
		"quick_exit",
		"siglongjmp",
		"thrd_exit",
	};
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (*name == *names[i] && strcmp(name, names[i]) == 0)
			return true;
	/* std::__throw_length_error and its kin. */
	return name[0] == '_' ? fnmatch("_ZSt[0-9][0-9]__throw_*", name, 0) == 0
			      : name_raises(name);
}

/* The busiest functions that start no coroutine. Another of the same name may still call back. */
static bool name_keeps_stack(const char *name)
{
	static const char *const names[] = {
		"bcmp",
		"calloc",
		"cos",
		"exp",
		"floor",
		"fmod",
		"free",
		"log",
		"malloc",
		"memchr",
		"memcmp",
		"memcpy",
		"memmove",
		"memset",
		"pow",
		"realloc",
		"sin",
		"sqrt",
		"strchr",
		"strcmp",
		"strcpy",
		"strlen",
		"strncmp",
		"__tls_get_addr",
		"__errno_location",
	};
	/* new, delete, and the members of strings and trees. */
	static const char *const prefixes[] = { "_Znwm",
						"_Znam",
						"_ZdlPv",
						"_ZdaPv",
						"__ctype_",
						"_ZNSt7__cxx1112basic_string",
						"_ZNKSt7__cxx1112basic_string",
						"_ZSt18_Rb_tree_" };
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (*name == *names[i] && strcmp(name, names[i]) == 0)
			return true;
	for (size_t i = 0; *name == '_' && i < COUNT_OF(prefixes); i++)
		if (text_starts_with(name, prefixes[i]))
			return true;
	return false;
}

static bool untraced_never_returns(const struct image *image, uint64_t vaddr)
{
	for (size_t i = image_first_symbol(image, vaddr);
	     i < arrlenu(image->symbols) && image->symbols[i].vaddr == vaddr; i++) {
		const struct symbol *symbol = &image->symbols[i];
		if ((symbol->binding != STB_LOCAL || symbol->name[0] == '_') &&
		    name_never_returns(symbol->name))
			return true;
	}
	return false;
}

/* The machine outliner's functions have no jumps but at their end. */
static bool untraced_tests_flags(const struct image *image, uint64_t vaddr)
{
	size_t size = image_size_from(image, vaddr);
	const uint8_t *code = image_bytes(image, vaddr, size);
	regset given = REGSET_FLAGS;
	struct insn insn = { .flow = FLOW_NEXT };
	for (size_t at = 0; code && at < size && given && insn.flow == FLOW_NEXT &&
			    insn_decode(code + at, size - at, vaddr + at, &insn);
	     at += insn.size) {
		if (insn.reads & given)
			return true;
		given &= ~insn.writes;
	}
	return false;
}

static uint32_t graph_entered_at(const struct program *program, uint64_t vaddr)
{
	uint32_t function_index = program_graph_at(program, vaddr);
	return function_index != NO_INDEX &&
			       program->graphs[function_index].function->entry == vaddr
		       ? function_index
		       : NO_INDEX;
}

static void aim_at_got_entry(const struct program *program, struct listed_site *listed,
			     uint64_t vaddr)
{
	struct pointer entry = image_pointer_at(program->image, vaddr);
	listed->site.kind = SITE_IMPORT;
	listed->site.got_vaddr = vaddr;
	listed->site.never_returns = entry.symbol && name_never_returns(entry.symbol);
	listed->leads_to = graph_entered_at(program, entry.value);
	listed->site.callee = graph_entered_at(program, entry.value ?: entry.own_value);
	listed->site.is_plain_import =
		entry.symbol && listed->leads_to == NO_INDEX && name_keeps_stack(entry.symbol);
}

static void aim_at_address(const struct program *program, struct listed_site *listed,
			   uint64_t vaddr)
{
	struct site *site = &listed->site;
	site->target = vaddr;
	site->callee = listed->leads_to = graph_entered_at(program, vaddr);
	if (site->callee != NO_INDEX) {
		site->kind = SITE_DIRECT;
		return;
	}
	struct plt_stub stub = image_plt_stub(program->image, vaddr);
	if (stub.got_vaddr) {
		aim_at_got_entry(program, listed, stub.got_vaddr);
		site->has_bare_stub = stub.is_bare;
		return;
	}
	site->thunk_reg = image_thunk_at(program->image, vaddr).reg;
	site->kind = site->thunk_reg == REG_NONE ? SITE_UNTRACED : SITE_INDIRECT;
	site->never_returns = untraced_never_returns(program->image, vaddr);
	site->tests_flags = untraced_tests_flags(program->image, vaddr);
}

static struct listed_site *add_site(struct listing *listing, uint32_t insn, bool is_tail)
{
	struct listed_site listed = {
		.site = { .kind = SITE_INDIRECT,
			  .is_tail = is_tail,
			  .callee = NO_INDEX,
			  .thunk_reg = REG_NONE },
		.insn = insn,
		.leads_to = NO_INDEX,
	};
	arrput(listing->sites, listed);
	return &arrlast(listing->sites);
}

static void add_transfer(struct listing *listing, uint32_t index, bool is_tail)
{
	const struct insn *insn = &listing->graph->insns[index];
	listing->infos[index].site = arrlenu(listing->sites);
	struct listed_site *listed = add_site(listing, index, is_tail);
	if (insn->flow != FLOW_INDIRECT_CALL && insn->flow != FLOW_INDIRECT_JUMP)
		aim_at_address(listing->program, listed, insn->target);
	else if (insn->operand.base == REG_IP &&
		 image_is_got(listing->program->image, insn->target))
		aim_at_got_entry(listing->program, listed, insn->target);
	if (is_tail && insn->flow != FLOW_BRANCH && listed->site.kind == SITE_INDIRECT) {
		listing->infos[index].dispatches = true;
		arrput(listing->dispatches, ((struct dispatch){ .insn = index }));
	}
}

static void add_jump(struct listing *listing, uint32_t index)
{
	struct insn_info *info = &listing->infos[index];
	if (info->target != NO_INDEX)
		return;
	info->returns =
		image_thunk_at(listing->program->image, listing->graph->insns[index].target).kind ==
		THUNK_RETURN;
	if (!info->returns)
		add_transfer(listing, index, true);
}

static void add_fall(struct listing *listing, uint32_t index)
{
	const struct insn *insn = &listing->graph->insns[index];
	struct listed_site *listed = add_site(listing, index, true);
	listed->falls_off = true;
	listed->site.target = insn->vaddr + insn->size;
	listed->site.callee = graph_entered_at(listing->program, listed->site.target);
	listed->site.kind = listed->site.callee == NO_INDEX ? SITE_UNTRACED : SITE_DIRECT;
}

/*
 * The prologue of -fsplit-stack passes two sizes to __morestack, and seems to return. But that
 * goes on after the return, on a new stack or on the same.
 */
static void check_growth(struct listing *listing, uint32_t call)
{
	const struct insn *insn = &listing->graph->insns[call];
	if (call < 2 || listing->infos[call].ends_part || listing->infos[call + 1].ends_part ||
	    insn[1].flow != FLOW_RETURN || insn[1].size != 1 ||
	    ((insn[-2].writes | insn[-1].writes) & REGSET_GENERAL) != REGSET_STACK_GROWTH)
		return;
	arrlast(listing->sites).site.grows_stack = true;
	listing->infos[call + 2].is_label = listing->infos[call + 2].is_side_entry = true;
}

void listing_find_sites(struct listing *listing)
{
	for (uint32_t i = 0; i < arrlenu(listing->infos); i++) {
		const struct insn *insn = &listing->graph->insns[i];
		if (listing->infos[i].ends_part &&
		    (insn->flow == FLOW_NEXT || insn->flow == FLOW_BRANCH))
			add_fall(listing, i);
		if (insn_is_call(insn))
			add_transfer(listing, i, false);
		else if (insn->flow == FLOW_INDIRECT_JUMP)
			add_transfer(listing, i, true);
		else if (insn->flow == FLOW_JUMP || insn->flow == FLOW_BRANCH)
			add_jump(listing, i);
		else if (insn->flow == FLOW_RETURN)
			listing->infos[i].returns = true;
		if (insn_is_call(insn))
			check_growth(listing, i);
	}
}

uint32_t site_enters_middle_of(const struct program *program, const struct graph *graph,
			       const struct site *site)
{
	if (site->kind != SITE_UNTRACED ||
	    (site->is_tail && function_ends_at(program->image, graph->function, site->target)))
		return NO_INDEX;
	uint32_t callee = program_graph_at(program, site->target);
	return callee == NO_INDEX || program->graphs[callee].function->entry == site->target
		       ? NO_INDEX
		       : callee;
}
