/* Finds the word that a mistyped one was meant to be. */
#pragma once

#include <stdbool.h>

/* Set `typed`, offer each candidate, and then read `best`, which is NULL if none is close. */
struct suggestion {
	const char *typed;
	bool takes_any; /* However far it is. */
	const char *best;
	unsigned distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
/* The caller frees the result: "did you mean 'PREFIXbest'?", or else a copy of `otherwise`. */
char *suggestion_text(const struct suggestion *suggestion, const char *prefix,
		      const char *otherwise);
