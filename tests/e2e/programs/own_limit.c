/* Plain C that checks its stack, as interpreters do. The limit's address does not last a call. */
#include <stdint.h>
#include <stdio.h>

struct machine {
	uintptr_t limit;
};

__attribute__((noipa)) void complain(long code)
{
	__asm__ volatile("" : : "D"(code));
}

__attribute__((noipa)) int has_room(const struct machine *machine)
{
	uintptr_t end;
	__asm__("lea -4096(%%rsp), %0" : "=r"(end));
	if (__builtin_expect(end >= machine->limit, 1))
		return 1;
	complain(1);
	return 0;
}

int main(void)
{
	printf("%d\n", has_room(&(struct machine){ 0 }));
	printf("%d\n", has_room(&(struct machine){ UINTPTR_MAX }));
	return 0;
}
