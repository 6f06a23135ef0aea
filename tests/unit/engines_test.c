/* What each engine plans for a binary. Nothing runs. */
#include "arch/x86_64/encoding.h"
#include "binaries.h"
#include "patch/patches.h"
#include "promote/unpatch.h"

#include <string.h>

#define COPY_VADDR 0x10000000

struct planned {
	struct binary *binary;
	struct plan_request request;
	struct promotion *promotion;
	struct probe_plan probes;
};

static struct planned *plan(const char *source, enum counting counting, bool promote)
{
	struct planned *planned = xcalloc(1, sizeof(*planned));
	planned->binary = assemble(source);
	const struct program *program = planned->binary->program;
	planned->request = (struct plan_request){
		program, counting, 1,
		xcalloc(arrlenu(program->graphs), sizeof(struct counter_plan)), .has_regions = false
	};
	planned->promotion = promote ? promotion_build(&planned->request) : NULL;
	planned->probes = probe_plan_build(&planned->request,
					   promote ? planned->promotion->is_promoted : NULL);
	return planned;
}

static void planned_free(struct planned *planned)
{
	for (size_t i = 0; i < arrlenu(planned->binary->program->graphs); i++)
		counter_plan_free(&planned->request.counter_plans[i]);
	free(planned->request.counter_plans);
	promotion_free(planned->promotion);
	probe_plan_free(&planned->probes);
	binary_free(planned->binary);
	free(planned);
}
DEFINE_AUTO(planned_free, struct planned *)

static uint32_t index_of(const struct planned *planned, const char *name)
{
	return graph_named(planned->binary, name)->index;
}

static void no_probe_sits_on_an_unsafe_instruction(void **state)
{
	(void)state;
	AUTO(planned_free)
	struct planned *planned = plan(
		"fn f; lock incl (%rdi); je 1f; vpor %ymm0, %ymm1, %ymm2; 1: rep stosb; ret; end f",
		COUNT_DERIVED, false);
	const struct graph *graph = graph_named(planned->binary, "f");
	assert_true(arrlenu(planned->probes.vaddrs) > 0);
	FOR_EACH(vaddr, planned->probes.vaddrs)
		assert_int_not_equal(graph->insns[graph_insn_at(graph, *vaddr)].probe_cost,
				     PROBE_UNSAFE);
}

static void a_straight_function_that_is_only_called_directly_needs_no_probe(void **state)
{
	(void)state;
	AUTO(planned_free)
	struct planned *planned =
		plan("fn f; call g; ret; end f; fn g; cld; ret; end g", COUNT_DERIVED, false);
	assert_true(arrlenu(planned->probes.probes) > 0);
	FOR_EACH(probe, planned->probes.probes)
		assert_int_equal(probe->function_id,
				 planned->request.first_function_id + index_of(planned, "f"));
}

static void a_register_that_a_caller_keeps_over_a_call_is_live_in_the_callee(void **state)
{
	(void)state;
	AUTO(planned_free)
	struct planned *planned =
		plan("fn f; mov $1, %r11d; call g; call h; mov %r11, %rax; call k; ret; end f\n"
		     "fn g; ret; end g; fn h; jmp g; end h; fn k; ret; end k",
		     COUNT_DERIVED, true);
	const struct graph_liveness *liveness = planned->promotion->liveness;
	assert_true(liveness[index_of(planned, "g")].blocks[0].at_start & REG_BIT(REG_11));
	assert_true(liveness[index_of(planned, "h")].blocks[0].at_start & REG_BIT(REG_11));
	assert_false(liveness[index_of(planned, "k")].blocks[0].at_start & REG_BIT(REG_11));
}

/* Follows the patched code's nops, jumps and relays from an address, and returns where they end. */
static uint64_t follow_patches(const struct planned *planned, uint64_t vaddr)
{
	const struct image *image = planned->binary->image;
	struct range code = image->code[0];
	size_t size = code.end - code.start;
	AUTO(free)
	uint8_t *text = memcpy(xcalloc(size, 1), image_bytes(image, code.start, size), size);
	struct relays relays = promotion_patch(planned->promotion, COPY_VADDR, code, text);
	struct insn insn;
	while (range_holds(code, vaddr) &&
	       insn_decode(text + (vaddr - code.start), code.end - vaddr, vaddr, &insn) &&
	       (insn.flow == FLOW_JUMP || insn.is_padding))
		vaddr = insn.is_padding ? vaddr + insn.size : insn.target;
	for (int lane = 0; lane < RELAY_LANES; lane++) {
		uint64_t offset = vaddr - relays_lane_start(&relays, lane);
		size_t length = arrlenu(relays.lanes[lane]);
		if (offset < length &&
		    insn_decode(relays.lanes[lane] + offset, length - offset, vaddr, &insn))
			vaddr = insn.target;
	}
	relays_free(&relays);
	return vaddr;
}

static void every_return_address_leads_to_its_own_place_in_the_copy(void **state)
{
	(void)state;
	AUTO(planned_free)
	struct planned *planned = plan("fn f; .fill 200, 1, 0xfc; .rept 40; call *%rbx; .endr; "
				       ".fill 200, 1, 0xfc; ret; end f",
				       COUNT_DERIVED, true);
	const struct graph *graph = graph_named(planned->binary, "f");
	assert_null(planned->promotion->functions[index_of(planned, "f")].refusal);
	for (uint32_t b = 1; b <= 40; b++) {
		uint64_t end = follow_patches(planned, graph->blocks[b].vaddr);
		const struct position *position =
			promotion_locate(planned->promotion, end - COPY_VADDR);
		assert_non_null(position);
		assert_true(position->has_returned);
		assert_int_equal(position->insn, graph->blocks[b].first_insn - 1);
	}
}

static void an_instruction_that_cannot_be_moved_keeps_its_function_on_uprobes(void **state)
{
	(void)state;
	AUTO(planned_free)
	struct planned *planned =
		plan("fn f; mov $1, %ecx; 1: loop 1b; .fill 8, 1, 0xfc; ret; end f", COUNT_DERIVED,
		     true);
	assert_contains(planned->promotion->functions[index_of(planned, "f")].refusal,
			"cannot be moved");
	assert_true(arrlenu(planned->probes.probes) > 0);
}

static void reached_code_runs_in_place_again_and_the_rest_does_not(void **state)
{
	(void)state;
	AUTO(planned_free)
	struct planned *planned =
		plan("fn f; .fill 8, 1, 0xfc; ret; end f; fn g; .fill 8, 1, 0xfc; ret; end g",
		     COUNT_ONCE, true);
	uint64_t f = graph_named(planned->binary, "f")->function->entry,
		 g = graph_named(planned->binary, "g")->function->entry;
	AUTO(free) uint8_t *marks = xcalloc(planned->promotion->mark_count, 1);
	assert_false(promotion_retire_marks(planned->promotion, marks));
	assert_true(follow_patches(planned, f) >= COPY_VADDR);

	marks[planned->promotion->functions[index_of(planned, "f")].first_mark] = 1;
	assert_true(promotion_retire_marks(planned->promotion, marks));
	assert_int_equal(follow_patches(planned, f), f);
	assert_true(follow_patches(planned, g) >= COPY_VADDR);
}

static void a_place_that_no_relay_can_serve_is_refused(void **state)
{
	(void)state;
	AUTO(planned_free)
	struct planned *planned = plan("fn f; .fill 8, 1, 0xfc; ret; end f", COUNT_DERIVED, true);
	assert_null(promotion_check_patches(planned->promotion, COPY_VADDR));
	/* The top byte of every distance from there is that of a breakpoint. */
	struct error *error = promotion_check_patches(planned->promotion, (int32_t)0xcc800000);
	assert_contains(error ? error->message : NULL, "relays");
	error_free(error);
}

/* The decoder is the oracle. */
static void every_base_index_and_displacement_is_encoded(void **state)
{
	(void)state;
	static const int32_t displacements[] = { 0, -8, 127, 128, -70000 };
	for (enum reg base = REG_AX; base <= REG_15; base++) {
		for (enum reg index = REG_AX; index <= REG_NONE; index++) {
			for (size_t i = 0;
			     i < COUNT_OF(displacements) && index != REG_SP && index != REG_IP;
			     i++) {
				struct assembler as = { 0 };
				struct insn insn;
				emit(&as, OP_LOAD, REG_15 - base,
				     (struct location){ .operand = { base, index, 4, true,
								     displacements[i] } });
				assert_true(insn_decode(as.bytes[SECTION_HOT],
							arrlenu(as.bytes[SECTION_HOT]), 0, &insn));
				assert_int_equal(insn.size, arrlenu(as.bytes[SECTION_HOT]));
				assert_int_equal(insn.writes, REG_BIT(REG_15 - base));
				assert_int_equal(insn.operand.base, base);
				assert_int_equal(insn.operand.index, index);
				assert_int_equal(insn.operand.displacement, displacements[i]);
				assembler_free(&as);
			}
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_probe_sits_on_an_unsafe_instruction),
		cmocka_unit_test(a_straight_function_that_is_only_called_directly_needs_no_probe),
		cmocka_unit_test(a_register_that_a_caller_keeps_over_a_call_is_live_in_the_callee),
		cmocka_unit_test(every_return_address_leads_to_its_own_place_in_the_copy),
		cmocka_unit_test(an_instruction_that_cannot_be_moved_keeps_its_function_on_uprobes),
		cmocka_unit_test(reached_code_runs_in_place_again_and_the_rest_does_not),
		cmocka_unit_test(a_place_that_no_relay_can_serve_is_refused),
		cmocka_unit_test(every_base_index_and_displacement_is_encoded),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
