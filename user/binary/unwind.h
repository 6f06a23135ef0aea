/* What an image's unwind tables say: where frames are, and where exceptions land. */
#pragma once

#include "arch/x86_64/insn.h"
#include "binary/image.h"

/* From `vaddr` to the next row, the canonical frame address is reg + offset, or is stored there. */
struct cfa_row {
	uint64_t vaddr;
	int32_t offset;
	uint8_t reg; /* enum reg; REG_NONE where the tables do not say. */
	bool indirect;
};

/* Each appends to the array. Rows are by address; the first may begin before the range. */
void image_cfa_rows(const struct image *image, struct range range, struct cfa_row **rows);
/* False if a table cannot be read. */
bool image_landing_pads(const struct image *image, struct range range, uint64_t **pads);
