/*
 * The contexts as a reader of the source sees them: each inlined call is a link of its own, and
 * links that read the same, such as two calls of one function on one line, are joined.
 */
#pragma once

#include "report/model/costs.h"

/* What tells links apart. It has no padding, since it is hashed. */
struct link_key {
	const char *symbol;
	uint32_t parent; /* An earlier link; NO_INDEX for the root, which is link 0. */
	uint32_t label;
	uint32_t file; /* Where the function is declared. */
	uint32_t line;
	uint32_t call_file;
	uint32_t call_line;
	uint32_t is_inlined;
	uint32_t variant; /* Mercury's procedures may agree in all of the above. */
};

/* What an event cost on one line of the link's own function. */
struct link_cost {
	uint32_t event;
	uint32_t file;
	uint32_t line;
	uint64_t value;
};

struct link {
	struct link_key key;
	uint64_t calls; /* 0 if it is inlined. */
	bool is_recursive;
	struct link_cost *costs;
};

struct chains {
	const struct profile *profile;
	struct link *links;    /* Also a hash map. */
	uint32_t *of_contexts; /* The link of each context's own body. */
};

/* The caller owns the result. It has the inlined links that lead to a call or to a cost. */
struct chains *chains_new(const struct profile *profile);
void chains_free(struct chains *chains); /* NULL is fine. */
DEFINE_AUTO(chains_free, struct chains *)

/* Finds or adds the link of a scope in a context. */
uint32_t chains_link_at(struct chains *chains, uint32_t context, uint32_t scope);
/* `by` is an event or BY_CALLS. Callees are not included. */
uint64_t link_cost(const struct link *link, uint32_t by);
