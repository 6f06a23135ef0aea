/*
 * The kernel restarts a restartable sequence (rseq) only if it is interrupted between the addresses
 * that its descriptor names. A copy runs elsewhere, and so does an instruction under a probe, so
 * either would lose updates. Nor can flow be derived where the kernel may cut it at any
 * instruction. A function that holds such a sequence is therefore left exactly as it is.
 */
#include "base/demangle.h"
#include "base/search.h"
#include "binary/linkage.h"
#include "cfg/listing.h"

#include <linux/rseq.h>
#include <string.h>

enum {
	LONGEST_SEQUENCE = 1 << 16,
	KNOWN_FLAGS = 7,
};

static const char REASON[] = "it holds a restartable sequence";

static void leave_alone(struct program *program, uint64_t vaddr)
{
	uint32_t function_index = program_graph_at(program, vaddr);
	if (function_index == NO_INDEX || program->graphs[function_index].unreadable)
		return;
	struct graph *graph = &program->graphs[function_index];
	AUTO(free) char *name = demangle(graph->function->name);
	graph->unreadable = REASON;
	arrput(program->warnings,
	       xasprintf("%s: %s was not measured, as %s", program->image->path, name, REASON));
}

/* The kernel checks the signature before a handler, so no patch may cover that either. */
static void leave_handler_alone(struct program *program, uint64_t handler)
{
	leave_alone(program, handler);
	leave_alone(program, handler - sizeof(uint32_t));
}

static bool is_inside_function(const struct image *image, uint64_t vaddr)
{
	const struct function *function = image_function_at(image, vaddr);
	return function && function->entry != vaddr;
}

struct sequence {
	uint64_t handler;
	uint64_t start;
};

/* Descriptors are known by their shape, as a linker script may merge their section with others. */
static bool read_descriptor(const struct image *image, const struct code_pointer *start,
			    struct sequence *out)
{
	struct rseq_cs descriptor;
	uint64_t vaddr = start->place - offsetof(struct rseq_cs, start_ip);
	const uint8_t *bytes =
		vaddr % sizeof(descriptor) ? NULL : image_bytes(image, vaddr, sizeof(descriptor));
	if (!bytes)
		return false;
	memcpy(&descriptor, bytes, sizeof(descriptor));
	if (descriptor.version || descriptor.flags > KNOWN_FLAGS ||
	    !descriptor.post_commit_offset || descriptor.post_commit_offset > LONGEST_SEQUENCE ||
	    !is_inside_function(image, start->value))
		return false;
	out->start = start->value;
	out->handler = image_pointer_at(image, vaddr + offsetof(struct rseq_cs, abort_ip)).value;
	return image_is_code(image, out->handler) &&
	       out->handler - out->start >= descriptor.post_commit_offset;
}

/* Addresses must come in order. Decoding goes on from `last`, if that is in the same function. */
static bool is_return_address(const struct image *image, uint64_t vaddr, struct insn *last)
{
	const struct function *function = image_function_at(image, vaddr - 1);
	if (!function || !range_holds(function->parts[0], vaddr - 1))
		return false;
	if (last->vaddr < function->entry)
		*last = (struct insn){ .vaddr = function->entry };
	for (uint64_t at; (at = last->vaddr + last->size) < vaddr;) {
		const uint8_t *bytes = image_bytes(image, at, vaddr - at);
		struct insn next;
		if (!bytes || !insn_decode(bytes, vaddr - at, at, &next))
			return false;
		*last = next;
	}
	return insn_is_call(last);
}

/* OCaml's tables of frames look like descriptors, but a handler follows a signature. */
static void check_descriptors(struct program *program, const struct code_pointer *pointers)
{
	AUTO(arrfree) struct sequence *sequences = NULL;
	FOR_EACH(pointer, pointers) {
		struct sequence sequence;
		if (read_descriptor(program->image, pointer, &sequence))
			arrput(sequences, sequence);
	}
	ARRAY_SORT(sequences, compare_leading_address);
	struct insn last = { 0 };
	FOR_EACH(sequence, sequences) {
		if (is_return_address(program->image, sequence->handler, &last))
			continue;
		leave_alone(program, sequence->start);
		leave_handler_alone(program, sequence->handler);
	}
}

/* A descriptor that is filled in at run time shows only by the C library's signature. */
static void check_signatures(struct program *program, struct range code)
{
	const uint8_t *bytes = image_bytes(program->image, code.start, code.end - code.start);
	const uint8_t *end = bytes + (code.end - code.start);
	for (const uint8_t *at = bytes;
	     (at = memmem(at, end - at, RSEQ_SIGNATURE_CODE, sizeof(RSEQ_SIGNATURE_CODE) - 1));) {
		at += sizeof(RSEQ_SIGNATURE_CODE) - 1;
		leave_handler_alone(program, code.start + (at - bytes));
	}
}

void program_spare_rseq(struct program *program, const struct code_pointer *pointers)
{
	check_descriptors(program, pointers);
	FOR_EACH(code, program->image->code)
		check_signatures(program, *code);
}
