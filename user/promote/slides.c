#include "promote/slides.h"

#include "promote/writer.h"

enum {
	LONGEST_SLIDE = 256 /* Each step takes a word of the stack. */
};

/* With --once, patches change under running tasks; and there, a probe goes at its first hit. */
bool slide_may_join(const struct promotion *promotion, const struct landing *landing,
		    const struct landing *next)
{
	if (promotion->strategy->keeps_original_calls || landing->block != NO_INDEX ||
	    next != landing + 1 || next->block != NO_INDEX)
		return false;
	size_t length = 0;
	while (next[length].slides)
		length++;
	return length < LONGEST_SLIDE;
}

static const struct landing *entry_of(const struct promotion *promotion, uint32_t function_index)
{
	return &promotion->landings[promotion->functions[function_index].first_landing];
}

static bool is_slid_into(const struct promotion *promotion, const struct landing *landing)
{
	return landing > promotion->landings && landing[-1].slides;
}

bool promotion_slides_into(const struct promotion *promotion, uint32_t function_index)
{
	return is_slid_into(promotion, entry_of(promotion, function_index));
}

static label copy_of(struct writer *writer, const struct landing *landing)
{
	return label_imported(writer->as, function_symbol(landing->function_index, LABEL_ENTRY), 0);
}

label slide_write_way_in(struct writer *writer)
{
	const struct landing *landing = entry_of(writer->promotion, writer->index);
	if (landing->slides || !is_slid_into(writer->promotion, landing))
		return own_label(writer, LABEL_ENTRY);
	label start = label_new(writer->as);
	struct detour detour = detour_begin(writer, start);
	note_outside(writer);
	for (; is_slid_into(writer->promotion, landing); landing--)
		emit_undo_slide(writer->as, copy_of(writer, landing));
	emit_far_jump(writer->as, copy_of(writer, landing));
	detour_end(writer, detour);
	return start;
}
