/* The table is keyed by a stretch of the source, which stb_ds would need copied first. */
#include "source/tokens/words.h"

#include "base/hash.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

static const char *const reserved[] = { OPERATORS(WORD_TEXT) KEYWORDS(WORD_TEXT)
						CPLUSPLUS_KEYWORDS(WORD_TEXT) NAMES(WORD_TEXT) };

static const struct {
	uint32_t meaning;
	const char *spellings;
} synonyms[] = {
	{ WORD_AND, "and" },
	{ WORD_OR, "or" },
	{ '!', "not" },
	{ WORD_BOOL, "_Bool" },
	{ WORD_ALIGNOF, "_Alignof __alignof__ offsetof __builtin_offsetof __builtin_constant_p "
			"__builtin_types_compatible_p" },
	{ WORD_ALIGNAS, "_Alignas" },
	{ WORD_DECLTYPE, "typeof __typeof __typeof__ typeof_unqual __typeof_unqual__ _BitInt" },
	{ WORD_ATTRIBUTE, "__attribute __declspec _Pragma" },
	{ WORD_VOLATILE, "__volatile__ register" },
	{ WORD_STATIC, "_Thread_local thread_local __thread" },
	{ WORD_INLINE, "__inline __inline__" },
	{ WORD_CONSTEXPR, "consteval" },
	{ WORD_STATIC_ASSERT, "_Static_assert __label__" },
	{ WORD_ASM, "__asm __asm__" },
	{ WORD_PUBLIC, "private protected" },
	{ WORD_CAST, "const_cast reinterpret_cast" },
	{ WORD_CO_AWAIT, "co_yield" },
	{ WORD_NORETURN, "_Noreturn __noreturn__" },
};

/* Of the C and C++ libraries, whose headers are not read. */
static const char never_returning[] =
	"abort exit _exit _Exit quick_exit longjmp _longjmp siglongjmp pthread_exit thrd_exit err "
	"errx verr verrx __assert_fail __builtin_unreachable __builtin_trap __builtin_abort "
	"rethrow_exception throw_with_nested";
static const char library_macros[] = "assert assert_perror va_start va_end va_copy";
/* Those that are small enough to leave no trace where they are inlined. */
static const char library_members[] =
	"all allocate any append assign at back bad base before_begin begin bucket bucket_count "
	"c_str capacity category cbegin cend clear close code compare compare_exchange_strong "
	"compare_exchange_weak contains copy count crbegin crend data deallocate detach done "
	"emplace emplace_back emplace_front empty end ends_with eof equal_range erase exceptions "
	"exchange expired fail fetch_add fetch_and fetch_or fetch_sub fill find find_first_not_of "
	"find_first_of find_last_not_of find_last_of first flags flip flush front gcount get "
	"get_allocator get_deleter get_id good has_value hash_code ignore imag index insert "
	"is_open join joinable key key_comp last length load lock lower_bound mapped max max_size "
	"merge message min mutex name narrow native native_handle none notify_all notify_one open "
	"owns_lock path peek pop pop_back pop_front position precision prefix promise push "
	"push_back push_front put rbegin rdbuf rdstate read ready real release remove "
	"remove_prefix remove_suffix rend replace reserve reset resize resume rfind set setf "
	"setstate shared_from_this shrink_to_fit size size_bytes splice starts_with store str "
	"string subspan substr suffix swap test tie time_since_epoch to_string to_ullong to_ulong "
	"top try_lock type unique unlock unsetf upper_bound use_count valid value value_or view "
	"wait what widen width write";

#define NAMED(constant)                                                                            \
	{                                                                                          \
#constant, constant                                                                \
	}
static const struct {
	const char *name;
	int32_t value;
} library_constants[] = {
	NAMED(EOF),	  NAMED(CHAR_BIT),     NAMED(SCHAR_MAX),    NAMED(UCHAR_MAX),
	NAMED(SHRT_MAX),  NAMED(USHRT_MAX),    NAMED(INT8_MAX),	    NAMED(UINT8_MAX),
	NAMED(INT16_MAX), NAMED(UINT16_MAX),   NAMED(SEEK_SET),	    NAMED(SEEK_CUR),
	NAMED(SEEK_END),  NAMED(EXIT_SUCCESS), NAMED(EXIT_FAILURE), NAMED(EINTR),
	NAMED(EAGAIN),	  NAMED(ENOENT),       NAMED(EEXIST),	    NAMED(EINVAL),
	NAMED(ENOMEM),	  NAMED(ERANGE),
};

enum {
	FIRST_TABLE_SIZE = 1 << 14
};

static uint32_t four_bytes(const char *text)
{
	uint32_t bytes;
	memcpy(&bytes, text, sizeof(bytes));
	return bytes;
}

/* Eight bytes at a time, and the last ones may overlap. It is several times as fast as stb's. */
static uint32_t hash_text(const char *text, size_t length)
{
	const char *end = text + length;
	if (length < 4)
		return hash_add(length, length ? (uint64_t)text[0] << 24 ^
							 (uint64_t)text[length / 2] << 16 ^
							 (uint64_t)end[-1] << 8
					       : 0) >>
		       32;
	uint64_t hash = length;
	for (; end - text > 8; text += 8)
		hash = hash_add(hash, (uint64_t)four_bytes(text) << 32 | four_bytes(text + 4));
	const char *last = length < 8 ? text : end - 8;
	return hash_add(hash_add(hash, four_bytes(last)), four_bytes(end - 4)) >> 32;
}

/* The word's slot, or the free one where it belongs. */
static struct word_slot *table_slot(const struct words *words, uint32_t hash, const char *text,
				    size_t length)
{
	size_t mask = arrlenu(words->table) - 1;
	for (size_t at = hash;; at++) {
		struct word_slot *slot = &words->table[at & mask];
		if (!slot->word)
			return slot;
		const char *known = slot->hash == hash ? words->all[slot->word].text : NULL;
		if (known && strncmp(known, text, length) == 0 && !known[length])
			return slot;
	}
}

static void resize_table(struct words *words, size_t size)
{
	AUTO(arrfree) struct word_slot *old = TAKE(words->table);
	memset(arraddnptr(words->table, size), 0, size * sizeof(*words->table));
	FOR_EACH(slot, old) {
		size_t at = slot->hash;
		while (slot->word && words->table[at & (size - 1)].word)
			at++;
		if (slot->word)
			words->table[at & (size - 1)] = *slot;
	}
}

static bool is_in_capitals(const char *text)
{
	size_t capitals = 0;
	for (; *text && (*text < 'a' || *text > 'z'); text++)
		capitals += *text >= 'A' && *text <= 'Z';
	return !*text && capitals > 1;
}

bool word_names_feature(const struct word *word)
{
	static const char *const parts[] = { "_HAVE_",	"_HAS_",    "_USE_",   "_WITH_",
					     "_ENABLE", "_CONFIG_", "_NDEBUG", "__" };
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (strstr(word->text, parts[i]) || text_starts_with(word->text, parts[i] + 1))
			return true;
	return false;
}

static uint32_t add_word(struct words *words, const char *text)
{
	uint32_t number = arrlenu(words->all);
	struct word *word = memset(arraddnptr(words->all, 1), 0, sizeof(*word));
	word->text = stbds_stralloc(&words->texts, (char *)text);
	word->meaning = word->c_meaning = number;
	word->is_number = isdigit((unsigned char)text[text[0] == '.']) != 0;
	word->looks_like_macro = is_in_capitals(text);
	/* The compiler's own macros are defined here, as far as they matter. */
	word->certainty = text[0] == '_' ? CERTAIN : UNSEEN;
	return number;
}

void words_reserve(struct words *words, size_t count)
{
	size_t size = arrlenu(words->table);
	while (3 * count > 2 * size)
		size *= 2;
	if (size > arrlenu(words->table))
		resize_table(words, size);
}

static uint32_t intern(struct words *words, uint32_t hash, const char *text, size_t length)
{
	struct word_slot *slot = table_slot(words, hash, text, length);
	if (slot->word)
		return slot->word;
	arrsetlen(words->spelling, length + 1);
	memcpy(words->spelling, text, length);
	words->spelling[length] = '\0';
	uint32_t number = add_word(words, words->spelling);
	*slot = (struct word_slot){ hash, number };
	words_reserve(words, arrlenu(words->all));
	return number;
}

uint32_t words_intern(struct words *words, const char *text, size_t length)
{
	return intern(words, hash_text(text, length), text, length);
}

/* Until the last pass, each has its hash for a word. */
void words_intern_all(struct words *words, struct spelling *spellings, size_t count)
{
	const struct word_slot *table = words->table;
	size_t mask = arrlenu(table) - 1;
	struct spelling *end = spellings + count;
	for (struct spelling *next = spellings; next < end; next++) {
		next->word = hash_text(next->text, next->length);
		__builtin_prefetch(&table[next->word & mask]);
	}
	for (const struct spelling *next = spellings; next < end; next++)
		__builtin_prefetch(words->all[table[next->word & mask].word].text);
	for (struct spelling *next = spellings; next < end; next++)
		next->word = intern(words, next->word, next->text, next->length);
}

/* Takes the next word of a list with spaces between; NULL at its end. */
static struct word *next_listed(struct words *words, const char **list)
{
	size_t length = strcspn(*list, " ");
	uint32_t number = length ? words_intern(words, *list, length) : 0;
	*list += length + ((*list)[length] == ' ');
	return length ? &words->all[number] : NULL;
}

/* In C, the word stands for a name that is spelled the same. */
static void free_in_c(struct words *words, uint32_t word)
{
	uint32_t name = add_word(words, words->all[word].text);
	words->all[word].c_meaning = name;
}

static void add_synonyms(struct words *words)
{
	for (size_t i = 0; i < COUNT_OF(synonyms); i++) {
		const char *list = synonyms[i].spellings;
		uint32_t meaning = synonyms[i].meaning;
		bool is_cplusplus = meaning < WORD_VOID || words->all[meaning].c_meaning != meaning;
		for (struct word *word; (word = next_listed(words, &list));) {
			word->meaning = meaning;
			word->c_meaning = is_cplusplus ? word->c_meaning : meaning;
		}
	}
}

void words_init(struct words *words)
{
	*words = (struct words){ 0 };
	resize_table(words, FIRST_TABLE_SIZE);
	for (int character = 0; character <= WORD_LAST_CHARACTER; character++)
		add_word(words, (char[]){ ispunct(character) ? character : 0, 0 });
	for (size_t i = 0; i < COUNT_OF(reserved); i++)
		words_intern(words, reserved[i], strlen(reserved[i]));
	for (uint32_t word = WORD_CLASS; word <= WORD_CO_RETURN; word++)
		free_in_c(words, word);
	add_synonyms(words);
	words->known_count = arrlenu(words->all);
	struct word *word;
	for (const char *list = never_returning; (word = next_listed(words, &list));)
		word->never_returns = true;
	for (const char *list = library_macros; (word = next_listed(words, &list));)
		word->looks_like_macro = word->always_goes_on = true;
	for (const char *list = library_members; (word = next_listed(words, &list));)
		word->is_library_member = true;
	for (size_t i = 0; i < COUNT_OF(library_constants); i++) {
		word = next_listed(words, &(const char *){ library_constants[i].name });
		word->enumerator = KNOWN_ENUMERATOR;
		word->value = library_constants[i].value;
	}
}

void words_release(struct words *words)
{
	arrfree(words->all);
	arrfree(words->table);
	arrfree(words->spelling);
	stbds_strreset(&words->texts);
}
