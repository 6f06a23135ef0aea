/* Reads landing pads from the call-site tables that C, C++ and Rust personalities share. */
#include "binary/internal.h"
#include "binary/unwind.h"

#include <dwarf.h>

/*
 * For a function in several sections, clang lets each one's call sites run on over those of the
 * rest. Each has a header, perhaps aligned, and all name the same base.
 */
static bool is_at_header(struct bytes sites, uint8_t base_encoding, uint64_t base)
{
	for (int padding = 0; padding < 4 && sites.left; padding++) {
		uint8_t first = bytes_unsigned(&sites, 1);
		struct bytes rest = sites;
		if (first == base_encoding && bytes_pointer(&rest, base_encoding) == base)
			return true;
		if (first)
			break;
	}
	return false;
}

static bool read_pads(const struct image *image, const struct fde *fde, uint64_t **pads)
{
	struct bytes header = image_bytes_from(image, fde->lsda);
	uint8_t base_encoding = bytes_unsigned(&header, 1);
	uint64_t base = base_encoding == DW_EH_PE_omit ? fde->range.start
						       : bytes_pointer(&header, base_encoding);
	if (bytes_unsigned(&header, 1) != DW_EH_PE_omit)
		bytes_uleb(&header); /* Where the table of types is. */
	uint8_t encoding = bytes_unsigned(&header, 1);
	struct bytes sites = bytes_take(&header, bytes_uleb(&header));
	while (sites.left &&
	       (base_encoding == DW_EH_PE_omit || !is_at_header(sites, base_encoding, base))) {
		uint64_t start = bytes_pointer(&sites, encoding);
		bytes_pointer(&sites, encoding); /* The length. */
		uint64_t pad = bytes_pointer(&sites, encoding);
		bytes_uleb(&sites); /* The action. */
		if (start > fde->range.end - fde->range.start)
			break;
		if (pad && !sites.failed)
			arrput(*pads, base + pad);
	}
	return !sites.failed;
}

bool image_landing_pads(const struct image *image, struct range range, uint64_t **pads)
{
	const struct fde *fdes = image->internal->fdes;
	for (size_t i = image_first_fde(image, range.start);
	     i < arrlenu(fdes) && fdes[i].range.start < range.end; i++)
		if (fdes[i].lsda && !read_pads(image, &fdes[i], pads))
			return false;
	return true;
}
