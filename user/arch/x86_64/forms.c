/*
 * Decoding in full takes a few hundred nanoseconds, and a program has millions of instructions of a
 * few thousand forms. A form is what instructions share whose bytes are the same up to their
 * displacement and their constant. Each is decoded once, and those two are filled in. This is so
 * cheap that no analysis needs to keep instructions, but only the numbers of their forms, since
 * finding a form takes several times as long as filling it in.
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
	READ_AHEAD = ZYDIS_MAX_INSTRUCTION_LENGTH + sizeof(uint64_t),
};

/* The numbers are filled in without a branch, as none could be foreseen. */
struct number_field {
	uint8_t offset;
	uint8_t spare_bits; /* Of a word that is read there. */
	int8_t is_present;  /* These are all ones or 0. */
	int8_t is_target;   /* It is a distance from the instruction's end. */
};

struct form {
	struct insn insn; /* With 0 for what is filled in. */
	struct number_field displacement;
	struct number_field constant;
	uint8_t head_size; /* The bytes that all its instructions share. */
	bool is_signed;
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

static inline form_number find_form(uint64_t word)
{
	for (size_t size = __atomic_load_n(&shortest_heads[(uint16_t)word], __ATOMIC_RELAXED);
	     size && size <= LONGEST_HEAD; size++) {
		uint64_t head = head_of(word, size), slot;
		for (size_t i = first_slot(head, size);
		     (slot = __atomic_load_n(&slots[i % SLOTS], __ATOMIC_ACQUIRE)); i++)
			if (slot >> NUMBER_BITS == head &&
			    forms[(uint16_t)slot - 1].head_size == size)
				return (uint16_t)slot;
	}
	return NO_FORM;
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

static struct number_field number_field(size_t offset, size_t size, bool is_target)
{
	return (struct number_field){ size ? offset : 0, size ? 64 - 8 * size : 0, size ? -1 : 0,
				      size && is_target ? -1 : 0 };
}

static void learn_form(uint64_t word, const ZydisDecodedInstruction *info, const struct insn *insn)
{
	bool is_plain = has_plain_numbers(info, insn);
	bool is_relative = info->raw.imm[0].is_relative, uses_ip = insn->operand.base == REG_IP;
	size_t displacement_size = is_plain ? info->raw.disp.size / 8 : 0;
	size_t constant_size = is_plain ? info->raw.imm[0].size / 8 : 0;
	size_t head_size = insn->size - displacement_size - constant_size;
	if (head_size > LONGEST_HEAD || (!is_plain && (uses_ip || is_relative)))
		return;
	struct form form = { *insn, number_field(head_size, displacement_size, uses_ip),
			     number_field(head_size + displacement_size, constant_size,
					  is_relative),
			     head_size, info->raw.imm[0].is_signed };
	form.insn.target = 0;
	if (displacement_size)
		form.insn.operand.displacement = 0;
	if (constant_size && !is_relative)
		form.insn.immediate = 0;
	add_form(word, &form);
}

static inline uint64_t read_word(const uint8_t *bytes)
{
	uint64_t word;
	memcpy(&word, bytes, sizeof(word));
	return word;
}

static inline int64_t read_number(const uint8_t *code, struct number_field field, bool is_signed)
{
	uint64_t word = read_word(code + field.offset) << field.spare_bits;
	int64_t with_sign = (int64_t)word >> field.spare_bits;
	int64_t without = (int64_t)(word >> field.spare_bits);
	return (without | (with_sign & -(int64_t)is_signed)) & field.is_present;
}

/* READ_AHEAD bytes must be there. */
static inline void fill_in(const struct form *form, const uint8_t *code, uint64_t vaddr,
			   struct insn *insn)
{
	int64_t displacement = read_number(code, form->displacement, true);
	int64_t constant = read_number(code, form->constant, form->is_signed);
	uint64_t end = vaddr + form->insn.size;
	*insn = form->insn;
	insn->vaddr = vaddr;
	insn->operand.displacement = form->insn.operand.displacement + (int32_t)displacement;
	insn->immediate = form->insn.immediate + (constant & ~form->constant.is_target);
	insn->target = ((end + displacement) & form->displacement.is_target) |
		       ((end + constant) & form->constant.is_target);
}

static __attribute__((noinline)) bool decode_new(const uint8_t *code, size_t size, uint64_t vaddr,
						 struct insn *out)
{
	struct decoded decoded;
	if (!decode_in_full(code, size, vaddr, &decoded, out))
		return false;
	learn_form(read_word(code), &decoded.info, out);
	return true;
}

/*
 * With -fsanitize=function, clang up to 15 begins a function with a jump over "v2" and its type.
 * Together they do as one instruction that does nothing.
 */
#define SIGNATURE_START 0x327606ebU
#define SIGNATURE_SIZE 8

static struct insn signature_at(uint64_t vaddr)
{
	return (struct insn){ .vaddr = vaddr,
			      .operand = { REG_NONE, REG_NONE },
			      .size = SIGNATURE_SIZE,
			      .flow = FLOW_NEXT,
			      .probe_cost = PROBE_UNSAFE,
			      .destination = REG_NONE,
			      .source = REG_NONE,
			      .is_signature = true };
}

bool insn_decode_form(const uint8_t *code, size_t size, uint64_t vaddr, struct insn *out,
		      form_number *form)
{
	uint8_t padded[READ_AHEAD];
	if (size < sizeof(padded))
		code = memcpy(memset(padded, 0, sizeof(padded)), code, size);
	if ((uint32_t)read_word(code) == SIGNATURE_START && size >= SIGNATURE_SIZE) {
		*form = NO_FORM;
		*out = signature_at(vaddr);
		return true;
	}
	*form = find_form(read_word(code));
	if (*form == NO_FORM)
		return decode_new(code, size, vaddr, out);
	fill_in(&forms[*form - 1], code, vaddr, out);
	return out->size <= size;
}

bool insn_decode(const uint8_t *code, size_t size, uint64_t vaddr, struct insn *out)
{
	form_number form;
	return insn_decode_form(code, size, vaddr, out, &form);
}

void insns_decode_again(const uint8_t *code, size_t size, uint64_t vaddr, const form_number *known,
			size_t count, struct insn *out)
{
	for (size_t i = 0, at = 0; i < count; i++) {
		if (known[i] == NO_FORM || size - at < READ_AHEAD) {
			insn_decode(code + at, size - at, vaddr + at, &out[i]);
			at += out[i].size;
		} else {
			fill_in(&forms[known[i] - 1], code + at, vaddr + at, &out[i]);
			at += forms[known[i] - 1].insn.size;
		}
	}
}
