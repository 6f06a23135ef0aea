/*
 * Decoding in full takes a few hundred nanoseconds, and a program has millions of instructions of a
 * few thousand forms. A form is what instructions share whose bytes are the same up to their
 * displacement and their constant: their head. Each is decoded once, and those two are filled in.
 * This is so cheap that no analysis needs to keep instructions, but only the numbers of their
 * forms, since finding a form takes several times as long as filling it in.
 *
 * No head begins another, so the first that matches is the right one.
 */
#include "arch/x86_64/decoded.h"
#include "arch/x86_64/idioms.h"

#include <pthread.h>
#include <string.h>

enum {
	LONGEST_HEAD = 6,
	MOST_FORMS = 1 << 14,
	MOST_NODES = 1 << 13,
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
	bool is_signed;
};

/*
 * A tree over the bytes of the heads, whose root takes two at once. A branch is NO_FORM, a form's
 * index plus 1, or a node's index plus FIRST_NODE. It is written after what it leads to.
 */
#define FIRST_NODE (MOST_FORMS + 1)
static uint16_t root[1 << 16];
static uint16_t nodes[MOST_NODES][1 << 8];
static struct form forms[MOST_FORMS];
static size_t node_count, form_count;
static pthread_mutex_t adding = PTHREAD_MUTEX_INITIALIZER;

static inline form_number find_form(uint64_t word)
{
	uint16_t branch = __atomic_load_n(&root[(uint16_t)word], __ATOMIC_ACQUIRE);
	for (word >>= 16; branch >= FIRST_NODE; word >>= 8)
		branch = __atomic_load_n(&nodes[branch - FIRST_NODE][(uint8_t)word],
					 __ATOMIC_ACQUIRE);
	return branch;
}

static void add_branch(uint64_t word, size_t head_size, form_number form)
{
	if (head_size == 1) {
		for (unsigned int second = 0; second < 1 << 8; second++)
			__atomic_store_n(&root[(uint8_t)word | second << 8], form,
					 __ATOMIC_RELEASE);
		return;
	}
	uint16_t *branch = &root[(uint16_t)word];
	for (size_t i = 2; i < head_size; i++) {
		if (*branch == NO_FORM)
			__atomic_store_n(branch, FIRST_NODE + node_count++, __ATOMIC_RELEASE);
		branch = &nodes[*branch - FIRST_NODE][(uint8_t)(word >> 8 * i)];
	}
	__atomic_store_n(branch, form, __ATOMIC_RELEASE);
}

/* Returns its number, or NO_FORM if there is no room. */
static form_number add_form(uint64_t word, const struct form *form, size_t head_size)
{
	pthread_mutex_lock(&adding);
	form_number number = find_form(word);
	if (number == NO_FORM && form_count < MOST_FORMS && node_count + head_size <= MOST_NODES) {
		forms[form_count++] = *form;
		add_branch(word, head_size, number = form_count);
	}
	pthread_mutex_unlock(&adding);
	return number;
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

static form_number learn_form(uint64_t word, const ZydisDecodedInstruction *info,
			      const struct insn *insn)
{
	bool is_plain = has_plain_numbers(info, insn);
	bool is_relative = info->raw.imm[0].is_relative, uses_ip = insn->operand.base == REG_IP;
	size_t displacement_size = is_plain ? info->raw.disp.size / 8 : 0;
	size_t constant_size = is_plain ? info->raw.imm[0].size / 8 : 0;
	size_t head_size = insn->size - displacement_size - constant_size;
	if (head_size > LONGEST_HEAD || (!is_plain && (uses_ip || is_relative)))
		return NO_FORM;
	struct form form = { *insn, number_field(head_size, displacement_size, uses_ip),
			     number_field(head_size + displacement_size, constant_size,
					  is_relative),
			     info->raw.imm[0].is_signed };
	form.insn.target = 0;
	if (displacement_size)
		form.insn.operand.displacement = 0;
	if (constant_size && !is_relative)
		form.insn.immediate = 0;
	return add_form(word, &form, head_size);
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
						 struct insn *out, form_number *form)
{
	struct decoded decoded;
	if (!decode_in_full(code, size, vaddr, &decoded, out))
		return false;
	*form = learn_form(read_word(code), &decoded.info, out);
	return true;
}

bool insn_decode_form(const uint8_t *code, size_t size, uint64_t vaddr, struct insn *out,
		      form_number *form)
{
	uint8_t padded[READ_AHEAD];
	if (size < sizeof(padded))
		code = memcpy(memset(padded, 0, sizeof(padded)), code, size);
	if (idiom_may_start(read_word(code)) && idiom_decode(code, size, vaddr, out)) {
		*form = NO_FORM;
		return true;
	}
	*form = find_form(read_word(code));
	if (*form == NO_FORM)
		return decode_new(code, size, vaddr, out, form);
	fill_in(&forms[*form - 1], code, vaddr, out);
	return out->size <= size;
}

bool insn_decode(const uint8_t *code, size_t size, uint64_t vaddr, struct insn *out)
{
	form_number form;
	return insn_decode_form(code, size, vaddr, out, &form);
}

enum {
	FORMS_AHEAD = 8
};

static inline void prefetch_form(const struct form *form)
{
	__builtin_prefetch(form);
	__builtin_prefetch((const char *)(form + 1) - 1);
}

void insns_decode_again(const uint8_t *code, size_t size, uint64_t vaddr, const form_number *known,
			size_t count, struct insn *out)
{
	for (size_t i = 0, at = 0; i < count; i++) {
		if (i + FORMS_AHEAD < count && known[i + FORMS_AHEAD] != NO_FORM)
			prefetch_form(&forms[known[i + FORMS_AHEAD] - 1]);
		if (known[i] == NO_FORM || size - at < READ_AHEAD) {
			insn_decode(code + at, size - at, vaddr + at, &out[i]);
			at += out[i].size;
		} else {
			fill_in(&forms[known[i] - 1], code + at, vaddr + at, &out[i]);
			at += forms[known[i] - 1].insn.size;
		}
	}
}
