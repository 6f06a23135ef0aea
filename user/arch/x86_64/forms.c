/*
 * Decoding in full takes a few hundred nanoseconds, and a program has millions of instructions of a
 * few thousand forms. A form is what instructions share whose bytes are the same up to their
 * displacement and their constant. Each is decoded once, and those two are filled in. This is so
 * cheap that no analysis needs to keep instructions.
 *
 * No form's bytes begin those of another, so the first that matches is the right one.
 */
#include "arch/x86_64/decoded.h"

#include <pthread.h>
#include <string.h>

enum {
	LONGEST_HEAD = 6,
	SLOT_BITS = 15,
	SLOTS = 1 << SLOT_BITS,
	MOST_FORMS = SLOTS / 2,
	NUMBER_BITS = 16,
};

struct form {
	struct insn insn;
	uint8_t head_size; /* The bytes that all its instructions share. */
	uint8_t displacement_size;
	uint8_t constant_size;
	bool is_signed;
	bool is_relative;
};

/* A slot has a head's bytes, and below them its form's index plus 1. It is written last. */
static uint64_t slots[SLOTS];
static struct form forms[MOST_FORMS];
static size_t form_count;
/* By the first two bytes: the shortest head that has them, or 0. */
static uint8_t shortest_heads[1 << 16];
static pthread_mutex_t adding = PTHREAD_MUTEX_INITIALIZER;

static uint64_t head_of(uint64_t word, size_t size)
{
	return word & ((1ULL << (8 * size)) - 1);
}

static size_t first_slot(uint64_t head, size_t size)
{
	return (head << 3 | size) * 0x9e3779b97f4a7c15 >> (64 - SLOT_BITS);
}

static inline const struct form *find_form(uint64_t word)
{
	for (size_t size = __atomic_load_n(&shortest_heads[(uint16_t)word], __ATOMIC_RELAXED);
	     size && size <= LONGEST_HEAD; size++) {
		uint64_t head = head_of(word, size), slot;
		for (size_t i = first_slot(head, size);
		     (slot = __atomic_load_n(&slots[i % SLOTS], __ATOMIC_ACQUIRE)); i++)
			if (slot >> NUMBER_BITS == head &&
			    forms[(uint16_t)slot - 1].head_size == size)
				return &forms[(uint16_t)slot - 1];
	}
	return NULL;
}

static void note_head(uint64_t head, uint8_t size)
{
	for (unsigned int second = 0; second < (size == 1 ? 256 : 1); second++) {
		uint8_t *shortest = &shortest_heads[(uint16_t)head | second << 8];
		if (!*shortest || size < *shortest)
			__atomic_store_n(shortest, size, __ATOMIC_RELAXED);
	}
}

static void add_form(uint64_t word, const struct form *form)
{
	pthread_mutex_lock(&adding);
	if (form_count < MOST_FORMS && !find_form(word)) {
		uint64_t head = head_of(word, form->head_size);
		size_t i = first_slot(head, form->head_size);
		while (slots[i % SLOTS])
			i++;
		forms[form_count++] = *form;
		note_head(head, form->head_size);
		__atomic_store_n(&slots[i % SLOTS], head << NUMBER_BITS | form_count,
				 __ATOMIC_RELEASE);
	}
	pthread_mutex_unlock(&adding);
}

/* Whether its displacement and its constant change nothing but their own fields. */
static bool has_plain_numbers(const ZydisDecodedInstruction *info, const struct insn *insn)
{
	return (info->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY ||
		info->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX) &&
	       info->meta.category != ZYDIS_CATEGORY_SHIFT &&
	       info->meta.category != ZYDIS_CATEGORY_ROTATE && !info->raw.imm[1].size &&
	       !(insn->flow == FLOW_NEXT && insn->writes & REG_BIT(REG_SP)) &&
	       (!info->raw.disp.size || insn->operand.in_memory) &&
	       (!info->raw.imm[0].size || info->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY);
}

static void learn_form(uint64_t word, const ZydisDecodedInstruction *info, const struct insn *insn)
{
	struct form form = { .insn = *insn };
	if (has_plain_numbers(info, insn)) {
		form.displacement_size = info->raw.disp.size / 8;
		form.constant_size = info->raw.imm[0].size / 8;
		form.is_signed = info->raw.imm[0].is_signed;
		form.is_relative = info->raw.imm[0].is_relative;
	} else if (insn->operand.base == REG_IP || info->raw.imm[0].is_relative) {
		return;
	}
	form.head_size = insn->size - form.displacement_size - form.constant_size;
	if (form.head_size <= LONGEST_HEAD)
		add_form(word, &form);
}

/* Eight bytes must be there. */
static int64_t read_number(const uint8_t *bytes, size_t size, bool is_signed)
{
	uint64_t word;
	memcpy(&word, bytes, sizeof(word));
	size_t spare = 64 - 8 * size;
	return is_signed ? (int64_t)(word << spare) >> spare : (int64_t)(word << spare >> spare);
}

static void fill_in(const struct form *form, const uint8_t *code, uint64_t vaddr, struct insn *insn)
{
	const uint8_t *numbers = code + form->head_size;
	uint64_t end = vaddr + form->insn.size;
	*insn = form->insn;
	insn->vaddr = vaddr;
	if (form->displacement_size)
		insn->operand.displacement =
			(int32_t)read_number(numbers, form->displacement_size, true);
	if (form->insn.operand.base == REG_IP)
		insn->target = end + insn->operand.displacement;
	if (!form->constant_size)
		return;
	int64_t constant = read_number(numbers + form->displacement_size, form->constant_size,
				       form->is_signed);
	if (form->is_relative)
		insn->target = end + constant;
	else
		insn->immediate = constant;
}

bool insn_decode(const uint8_t *code, size_t size, uint64_t vaddr, struct insn *out)
{
	uint8_t padded[ZYDIS_MAX_INSTRUCTION_LENGTH + sizeof(uint64_t)];
	if (size < sizeof(padded))
		code = memcpy(memset(padded, 0, sizeof(padded)), code, size);
	uint64_t word = read_number(code, sizeof(word), false);
	const struct form *form = find_form(word);
	if (form) {
		fill_in(form, code, vaddr, out);
		return out->size <= size;
	}
	struct decoded decoded;
	if (!decode_in_full(code, size, vaddr, &decoded, out))
		return false;
	learn_form(word, &decoded.info, out);
	return true;
}
