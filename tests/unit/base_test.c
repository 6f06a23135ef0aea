/* Sorting, moving and allocating arrays, and sharing work among threads. */
#include "base/parallel.h"
#include "base/search.h"
#include "base/spares.h"

#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include <cmocka.h>

static void numbers_are_sorted_as_by_qsort(void **state)
{
	(void)state;
	for (size_t count = 0; count < 70; count++) {
		uint64_t quick[70], plain[70];
		for (size_t i = 0; i < count; i++)
			quick[i] = plain[i] = (uint64_t)(random() % 16) << 60 | random() % 3;
		numbers_sort(quick, count);
		qsort(plain, count, sizeof(*plain), compare_leading_address);
		assert_memory_equal(quick, plain, count * sizeof(*plain));
	}
}

static void sorting_keeps_the_order_of_equal_items(void **state)
{
	(void)state;
	for (size_t count = 1; count < 2000; count *= 3) {
		struct {
			uint64_t key;
			size_t place;
		} items[count];
		for (size_t i = 0; i < count; i++)
			items[i] = (__typeof__(*items)){ random() % 16, i };
		array_sort(items, count, sizeof(*items), compare_leading_address);
		for (size_t i = 1; i < count; i++)
			assert_true((COMPARE(items[i - 1].key, items[i].key)
					     ?: COMPARE(items[i - 1].place, items[i].place)) < 0);
	}
}

static void each_item_moves_to_its_place(void **state)
{
	(void)state;
	char items[] = "abcdef";
	array_permute(items, 1, (const uint32_t[]){ 2, 0, 1, 3, 5, 4 }, 6);
	assert_string_equal(items, "bcadfe");
}

static void a_block_that_is_used_again_is_whole_and_clear(void **state)
{
	(void)state;
	spares_begin();
	for (size_t size = 1; size < 1 << 20; size += size / 7 + 1) {
		uint8_t *block = xcalloc(size, 1);
		assert_true(!block[0] && !memcmp(block, block + 1, size - 1));
		block = xrealloc(memset(block, 0xff, size), 2 * size);
		assert_true(block[0] == 0xff && !memcmp(block, block + 1, size - 1));
		xfree(memset(block, 0xff, 2 * size));
	}
	spares_end();
}

struct relay {
	struct turns turns;
	char order[9];
};

static void run_leg(void *state, size_t index)
{
	struct relay *relay = state;
	usleep(index % 2 ? 0 : 2000);
	turns_wait(&relay->turns, index);
	relay->order[strlen(relay->order)] = (char)('0' + index);
	turns_pass_on(&relay->turns);
}

static void work_that_takes_turns_ends_in_order(void **state)
{
	(void)state;
	struct relay relay = { TURNS_BEGIN, "" };
	parallel_for_few(8, run_leg, &relay);
	assert_string_equal(relay.order, "01234567");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_are_sorted_as_by_qsort),
		cmocka_unit_test(sorting_keeps_the_order_of_equal_items),
		cmocka_unit_test(each_item_moves_to_its_place),
		cmocka_unit_test(a_block_that_is_used_again_is_whole_and_clear),
		cmocka_unit_test(work_that_takes_turns_ends_in_order),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
