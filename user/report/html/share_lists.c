#include "report/html/share_lists.h"

#include "base/hash.h"
#include "profile/profile.h"

#include <string.h>

static size_t hash_shares(const struct share *shares)
{
	size_t hash = 0;
	FOR_EACH(share, shares)
		hash = hash_add(hash, share->slot + (share->count << 24));
	return hash;
}

static bool shares_are_equal(const struct share *a, const struct share *b)
{
	if (arrlenu(a) != arrlenu(b))
		return false;
	for (size_t i = 0; i < arrlenu(a); i++)
		if (a[i].slot != b[i].slot || a[i].count != b[i].count)
			return false;
	return true;
}

static uint32_t find_or_add(struct share_lists *lists, const struct share *shares)
{
	struct share_list added = { hash_shares(shares), NULL };
	for (ptrdiff_t known; (known = hmgeti(lists->all, added.key)) >= 0; added.key++)
		if (shares_are_equal(lists->all[known].shares, shares))
			return known;
	if (arrlenu(shares))
		memcpy(arraddnptr(added.shares, arrlenu(shares)), shares,
		       arrlenu(shares) * sizeof(*shares));
	hmputs(lists->all, added);
	return hmlenu(lists->all) - 1;
}

struct share_lists share_lists_new(void)
{
	struct share_lists lists = { 0 };
	find_or_add(&lists, NULL);
	return lists;
}

void share_lists_release(struct share_lists *lists)
{
	for (size_t i = 0; i < hmlenu(lists->all); i++)
		arrfree(lists->all[i].shares);
	hmfree(lists->all);
}

/* A doubt stays apart from the slot's count. */
static int compare_shares(const void *left, const void *right)
{
	const struct share *a = left, *b = right;
	return COMPARE(a->slot, b->slot) ?: COMPARE(!a->count, !b->count);
}

/* Keeps a list short however many contexts read the same, as in a merge of many builds. */
static void add_up_repeats(struct share *shares)
{
	size_t kept = 0;
	ARRAY_SORT(shares, compare_shares);
	FOR_EACH(share, shares) {
		if (kept && !compare_shares(&shares[kept - 1], share))
			shares[kept - 1].count = count_add(shares[kept - 1].count, share->count);
		else
			shares[kept++] = *share;
	}
	arrtruncate(shares, kept);
}

uint32_t share_lists_add(struct share_lists *lists, uint32_t list, struct share **more)
{
	FOR_EACH(share, lists->all[list].shares)
		arrput(*more, *share);
	if (list != NO_SHARES)
		add_up_repeats(*more);
	uint32_t sum = find_or_add(lists, *more);
	arrclear(*more);
	return sum;
}
