/* Writes a jump over a function for a while, as libraries of stubs for unit tests do. */
#include "common.h"

#include <stdint.h>
#include <sys/mman.h>

KEEP int real(int number)
{
	return number + 1;
}

KEEP int stub(int number)
{
	return 100;
}

KEEP int use(void)
{
	return real(1);
}

static void swap_entry(char bytes[5])
{
	char *entry = (char *)real, *page = entry - (uintptr_t)entry % 4096, old[5];
	CHECK(!mprotect(page, entry + 5 - page, PROT_READ | PROT_WRITE | PROT_EXEC));
	memcpy(old, entry, 5);
	memcpy(entry, bytes, 5);
	memcpy(bytes, old, 5);
	CHECK(!mprotect(page, entry + 5 - page, PROT_READ | PROT_EXEC));
}

int main(void)
{
	char jump[5] = "\xe9";
	int32_t distance = (char *)stub - (char *)real - 5;
	memcpy(jump + 1, &distance, 4);
	swap_entry(jump);
	printf("%d ", use());
	swap_entry(jump);
	printf("%d\n", use());
	return 0;
}
