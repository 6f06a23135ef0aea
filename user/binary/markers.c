/* Reads USDT notes, which <sys/sdt.h> and covtrace.h both write. */
#include "binary/internal.h"

#define USDT_OWNER "stapsdt"
#define USDT_NOTE_TYPE 3
#define REGION_PROVIDER "covtrace_region"

static void add_probe(struct image *image, struct bytes note, uint64_t base)
{
	uint64_t vaddr = bytes_unsigned(&note, 8);
	uint64_t noted_base = bytes_unsigned(&note, 8);
	bytes_unsigned(&note, 8); /* The semaphore. */
	const char *provider = bytes_string(&note);
	const char *name = bytes_string(&note);
	/* Tools that move a linked file leave notes alone; .stapsdt.base shows how far it went. */
	if (base && noted_base)
		vaddr += base - noted_base;
	if (note.failed || !image_is_code(image, vaddr))
		return;
	if (strcmp(provider, REGION_PROVIDER) != 0)
		arrput(image->markers, ((struct marker){ name, vaddr }));
	else if (strcmp(name, "start") == 0)
		arrput(image->region_starts, vaddr);
	else if (strcmp(name, "stop") == 0)
		arrput(image->region_stops, vaddr);
}

static struct bytes take_padded(struct bytes *notes, uint64_t size)
{
	struct bytes field = bytes_take(notes, size);
	bytes_take(notes, -size % 4);
	return field;
}

int marker_compare(const void *a, const void *b)
{
	const struct marker *left = a;
	const struct marker *right = b;
	return left->vaddr != right->vaddr ? COMPARE(left->vaddr, right->vaddr)
					   : strcmp(left->name, right->name);
}

void image_read_markers(struct image *image)
{
	Elf *elf = image->internal->elf;
	uint64_t base = section_bytes(section_find(elf, ".stapsdt.base")).vaddr;
	for (struct bytes notes = section_bytes(section_find(elf, ".note.stapsdt")); notes.left;) {
		uint64_t owner_size = bytes_unsigned(&notes, 4);
		uint64_t size = bytes_unsigned(&notes, 4);
		uint64_t type = bytes_unsigned(&notes, 4);
		struct bytes owner = take_padded(&notes, owner_size);
		struct bytes note = take_padded(&notes, size);
		if (type == USDT_NOTE_TYPE && strcmp(bytes_string(&owner), USDT_OWNER) == 0)
			add_probe(image, note, base);
	}
	ARRAY_SORT(image->markers, marker_compare);
	ARRAY_SORT(image->region_starts, compare_leading_address);
	ARRAY_SORT(image->region_stops, compare_leading_address);
}
