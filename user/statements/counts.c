#include "statements/counts.h"

void counts_add_share(struct proc_counts *counts, uint32_t item, uint32_t weight)
{
	uint64_t *total = &counts->items[item].total;
	*total = count_add(*total, counts->weights.all[weight].total);
	arrput(counts->shares, ((struct item_share){ weight, item }));
}

void counts_add_doubt(struct proc_counts *counts, uint32_t item, uint32_t weight)
{
	if (counts->items[item].doubt == DOUBT_UNMEASURED)
		return;
	counts->items[item].has_doubt_shares = true;
	arrput(counts->doubts, ((struct item_share){ weight, item }));
}

void proc_counts_release(struct proc_counts *counts)
{
	arrfree(counts->items);
	arrfree(counts->shares);
	arrfree(counts->doubts);
	weights_release(&counts->weights);
}

void proc_counts_in(const struct proc_counts *counts, const struct context *context,
		    struct item_count **list)
{
	uint64_t count = 0;
	arrclear(*list);
	FOR_EACH(share, counts->shares) {
		if (share == counts->shares || share->weight != share[-1].weight)
			count = weight_in(&counts->weights, share->weight, context);
		if (count)
			arrput(*list, ((struct item_count){ share->item, count }));
	}
}

void proc_doubts_in(const struct proc_counts *counts, const struct context *context,
		    struct item_count **list)
{
	bool has_run = false;
	FOR_EACH(share, counts->doubts) {
		if (share == counts->doubts || share->weight != share[-1].weight)
			has_run = weight_in(&counts->weights, share->weight, context);
		if (has_run)
			arrput(*list, ((struct item_count){ share->item, 0 }));
	}
}
