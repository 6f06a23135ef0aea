#include "base/suggest.h"

#include "base/alloc.h"

#include <string.h>
#include <sys/param.h>

enum {
	LONGEST_WORD = 63
};

/* Insertions, deletions, replacements and swaps of neighbours. */
static unsigned edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	unsigned cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			if (!i || !j) {
				cost[i][j] = i + j;
				continue;
			}
			unsigned best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
			best = MIN(best, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[a_length][b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
	size_t typed_length = strlen(suggestion->typed), length = strlen(candidate);
	if (typed_length > LONGEST_WORD || length > LONGEST_WORD)
		return;
	unsigned distance = edit_distance(suggestion->typed, typed_length, candidate, length);
	if ((suggestion->takes_any || distance <= MAX(typed_length, length) / 3) &&
	    (!suggestion->best || distance < suggestion->distance)) {
		suggestion->best = candidate;
		suggestion->distance = distance;
	}
}

char *suggestion_text(const struct suggestion *suggestion, const char *prefix,
		      const char *otherwise)
{
	return suggestion->best ? xasprintf("did you mean '%s%s'?", prefix, suggestion->best)
				: xstrdup(otherwise);
}
