#define STB_DS_IMPLEMENTATION
#include "base/array.h"

void array_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
	if (count > 1)
		qsort(items, count, size, compare);
}

void auto_arrfree(void *array_variable)
{
	char **array = array_variable;
	arrfree(*array);
}
