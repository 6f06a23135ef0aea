/*
 * label_rows SCENARIO [ROUNDS]: runs each row of label_rows.S three times on end. From "outside",
 * generated code jumps to it.
 */
#include "common.h"

#include <sys/mman.h>

enum {
	ROWS = 400
};

extern void *const labels[ROWS + 1];
void interpret(void **code);

static long calls;

static void (*volatile opaque)(void);

/* It may unwind, so its callers' return addresses have to be the original ones. */
KEEP void note(void)
{
	if (opaque)
		opaque();
	calls++;
}

/* movabs $label, %rax; jmp *%rax */
static void *jump_to(void *label)
{
	unsigned char *code = mmap(NULL, 12, PROT_READ | PROT_WRITE | PROT_EXEC,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(code != MAP_FAILED);
	memcpy(code, (unsigned char[]){ 0x48, 0xb8, [10] = 0xff, 0xe0 }, 12);
	memcpy(code + 2, &label, sizeof(label));
	return code;
}

int main(int argc, char **argv)
{
	static void *code[3 * ROWS + 1];
	for (int i = 0; i < 3 * ROWS; i++)
		code[i] = SCENARIO("outside") ? jump_to(labels[i / 3]) : labels[i / 3];
	code[3 * ROWS] = labels[ROWS];
	REPEAT(argc > 2 ? atol(argv[2]) : 1)
	interpret(code);
	printf("%ld\n", calls);
	return 0;
}
