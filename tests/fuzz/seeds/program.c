/* A seed for the ELF fuzzer, as C and as C++: a little of everything that the analysis reads. */
#include <covtrace.h>

#ifdef __cplusplus
extern "C" {
#endif
int _setjmp(void *buffer);
void abort(void) __attribute__((noreturn));
int report(int number, void *data);
#ifdef __cplusplus
}
#endif

static inline __attribute__((always_inline)) int step(int n)
{
	COVTRACE_POINT(stepped);
	return n & 1 ? report(n, 0) : n / 2;
}

static __attribute__((noinline)) int choose(unsigned n)
{
	switch (n) {
	case 0:
		return step(4);
	case 1:
		return report(3, 0);
	case 2:
		abort();
	case 3:
		return 2 * choose(n - 2);
	case 5:
		return 7;
	default:
		return step((int)n + 1);
	}
}

static int interpret(const unsigned char *code)
{
	static const void *const labels[] = { &&add, &&stop };
	int sum = 0;
	goto *labels[*code++];
add:
	sum += *code++;
	goto *labels[*code++];
stop:
	return sum;
}

int (*volatile interpreter)(const unsigned char *) = interpret;

void *(*volatile next_allocator)(unsigned long);

void *valloc(unsigned long size) __asm__("valloc");
void *valloc(unsigned long size)
{
	return size > 9 ? next_allocator(size) : next_allocator((unsigned long)choose(size)) ?: valloc(size + 1);
}

int main(int argc, char **argv)
{
	long buffer[argc + 32];
	if (_setjmp(buffer))
		return 1;
	COVTRACE_START();
#ifdef __cplusplus
	try {
#endif
		while (argc--)
			buffer[argc] = choose(argc);
#ifdef __cplusplus
	} catch (int thrown) {
		return thrown;
	}
#endif
	COVTRACE_STOP();
	return interpreter((const unsigned char *)*argv);
}
