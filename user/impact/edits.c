/*
 * Pieces are paired by all but their bodies. As in patience diff, those that are unique in both
 * versions are paired first, as far as they keep their order, and then the equal ones beside them.
 */
#include "impact/edits.h"

struct pairing {
	const struct pieces *old, *new;
	uint32_t *partners; /* For each old piece, a new one or NO_INDEX. */
};

struct heading_entry {
	size_t key;
	uint32_t old_count, new_count;
	uint32_t new;
};

static size_t hash_heading(const struct pieces *pieces, const struct piece *piece)
{
	size_t hash = piece->kind;
	for (uint32_t at = piece->first; at < piece->body; at++)
		for (uint32_t i = 0; i <= pieces->lexemes[at].size; i++)
			hash = hash * 1099511628211 +
			       (i ? (unsigned char)pieces->lexemes[at].text[i - 1] : 0);
	return hash;
}

static bool are_equal(const struct pairing *pairing, uint32_t old_first, uint32_t old_end,
		      uint32_t first, uint32_t end)
{
	return old_end - old_first == end - first &&
	       lexemes_are_equal(pairing->old->lexemes + old_first, pairing->new->lexemes + first,
				 end - first);
}

static bool have_one_heading(const struct pairing *pairing, uint32_t old, uint32_t new)
{
	const struct piece *a = &pairing->old->all[old], *b = &pairing->new->all[new];
	return a->kind == b->kind && are_equal(pairing, a->first, a->body, b->first, b->body);
}

static struct heading_entry *entry_for(struct heading_entry **entries, size_t hash)
{
	if (hmgeti(*entries, hash) < 0)
		hmputs(*entries, (struct heading_entry){ .key = hash });
	return hmgetp(*entries, hash);
}

static void pair_unique(struct pairing *pairing)
{
	const struct pieces *old = pairing->old, *new = pairing->new;
	struct heading_entry *entries = NULL;
	FOR_EACH(piece, new->all) {
		struct heading_entry *entry = entry_for(&entries, hash_heading(new, piece));
		entry->new_count++;
		entry->new = piece - new->all;
	}
	FOR_EACH(piece, old->all)
		entry_for(&entries, hash_heading(old, piece))->old_count++;
	for (uint32_t i = 0; i < arrlenu(old->all); i++) {
		const struct heading_entry *entry =
			entry_for(&entries, hash_heading(old, &old->all[i]));
		bool is_unique = entry->old_count == 1 && entry->new_count == 1 &&
				 have_one_heading(pairing, i, entry->new);
		arrput(pairing->partners, is_unique ? entry->new : NO_INDEX);
	}
	hmfree(entries);
}

/* Keeps the longest run of pairs that are in the same order in both versions. */
static void keep_ordered(uint32_t *partners)
{
	AUTO(arrfree) uint32_t *tails = NULL;
	AUTO(free) uint32_t *before = xcalloc(arrlenu(partners), sizeof(*before));
	for (uint32_t i = 0; i < arrlenu(partners); i++) {
		size_t length = arrlenu(tails);
		if (partners[i] == NO_INDEX)
			continue;
		while (length && partners[tails[length - 1]] > partners[i])
			length--;
		before[i] = length ? tails[length - 1] : NO_INDEX;
		if (length == arrlenu(tails))
			arrput(tails, i);
		tails[length] = i;
	}
	uint32_t kept = tails ? arrlast(tails) : NO_INDEX;
	for (uint32_t i = arrlenu(partners); i-- > 0;) {
		if (i == kept)
			kept = before[i];
		else
			partners[i] = NO_INDEX;
	}
}

/* Between two pairs: from the start, and then from the end. */
static void pair_gap(struct pairing *pairing, uint32_t old, uint32_t old_end, uint32_t new,
		     uint32_t new_end)
{
	while (old < old_end && new < new_end && have_one_heading(pairing, old, new))
		pairing->partners[old++] = new ++;
	while (old < old_end && new < new_end &&
	       have_one_heading(pairing, old_end - 1, new_end - 1))
		pairing->partners[--old_end] = --new_end;
}

static void pair_the_rest(struct pairing *pairing)
{
	uint32_t count = arrlenu(pairing->partners);
	for (uint32_t end = 0, old = 0, new = 0; end <= count; end++) {
		uint32_t new_end =
			end < count ? pairing->partners[end] : arrlenu(pairing->new->all);
		if (new_end == NO_INDEX)
			continue;
		pair_gap(pairing, old, end, new, new_end);
		old = end + 1;
		new = new_end + 1;
	}
}

struct edit *edits_find(const struct pieces *old, const struct pieces *new)
{
	struct pairing pairing = { old, new, NULL };
	pair_unique(&pairing);
	keep_ordered(pairing.partners);
	pair_the_rest(&pairing);
	struct edit *edits = NULL;
	AUTO(free) bool *is_paired = xcalloc(arrlenu(new->all), sizeof(*is_paired));
	FOR_EACH(piece, old->all) {
		uint32_t partner = pairing.partners[piece - old->all];
		const struct piece *now = partner == NO_INDEX ? NULL : &new->all[partner];
		if (now)
			is_paired[partner] = true;
		if (!now || !are_equal(&pairing, piece->body, piece->end, now->body, now->end))
			arrput(edits, ((struct edit){ piece, now }));
	}
	FOR_EACH(piece, new->all)
		if (!is_paired[piece - new->all])
			arrput(edits, ((struct edit){ NULL, piece }));
	arrfree(pairing.partners);
	return edits;
}
