// usage: calls KIND COUNT [TARGETS]. Loops in which a call is nearly all the work.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <ucontext.h>
#include <utility>
#include <vector>

#define KEEP __attribute__((noipa))

extern "C" unsigned library_step(unsigned x);
extern "C" unsigned library_each(unsigned (*step)(unsigned), long count);

struct Shape {
	virtual unsigned step(unsigned x) const = 0;
};

template <int N> struct Kind : Shape {
	unsigned step(unsigned x) const override
	{
		return x & 1 ? x * (2 * N + 3) + 1 : x / 2 + N;
	}
};

template <int... N> static std::vector<Shape *> all_kinds(std::integer_sequence<int, N...>)
{
	return { new Kind<N>... };
}

KEEP static unsigned call_virtually(long count, int targets)
{
	std::vector<Shape *> kinds = all_kinds(std::make_integer_sequence<int, 64>()), shapes;
	for (int i = 0; i < 1024; i++)
		shapes.push_back(kinds[rand() % targets]);
	unsigned x = 1;
	for (long i = 0; i < count; i++)
		x = shapes[i % 1024]->step(x);
	return x;
}

static unsigned step(unsigned x)
{
	return x & 1 ? x * 3 + 1 : x / 2;
}

KEEP static unsigned call_library(long count)
{
	unsigned x = 1;
	for (long i = 0; i < count; i++)
		x = library_step(x);
	return x;
}

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

KEEP static unsigned sort_numbers(long count)
{
	int numbers[1000];
	for (long round = 0; round < count; round++) {
		for (int &number : numbers)
			number = rand() % 1000;
		qsort(numbers, 1000, sizeof(int), compare);
	}
	return numbers[500];
}

KEEP static int compare_words(const void *a, const void *b)
{
	return strcmp((const char *)a, (const char *)b);
}

KEEP static void sort_last(char (*words)[8], size_t count)
{
	qsort(words, count, sizeof(*words), compare_words);
}

KEEP static unsigned sort_words(long count)
{
	static char words[1000][8];
	for (long round = 0; round < count; round++) {
		for (auto &word : words)
			snprintf(word, sizeof(word), "%d", rand() % 1000);
		sort_last(words, 1000);
	}
	return words[500][0];
}

KEEP static unsigned sort_words_aside(long count)
{
	static char stack[1 << 16];
	ucontext_t back, coroutine;
	getcontext(&coroutine);
	coroutine.uc_link = &back;
	coroutine.uc_stack = { stack, 0, sizeof(stack) };
	makecontext(&coroutine, (void (*)())sort_words, 1, count);
	return swapcontext(&back, &coroutine);
}

typedef unsigned Handler(const unsigned char *code, unsigned x, long rounds);
extern Handler *const handlers[];
static unsigned char program[64];

template <int N> KEEP static unsigned handle(const unsigned char *code, unsigned x, long rounds)
{
	return handlers[*code](code + 1, (x ^ N) + (x >> 3), rounds);
}

KEEP static unsigned repeat(const unsigned char *, unsigned x, long rounds)
{
	return rounds ? handlers[*program](program + 1, x, rounds - 1) : x;
}

Handler *const handlers[] = { repeat,	 handle<1>, handle<2>, handle<3>, handle<4>,
			      handle<5>, handle<6>, handle<7>, handle<8> };

KEEP static unsigned interpret(long count)
{
	for (size_t i = 0; i + 1 < sizeof(program); i++)
		program[i] = 1 + rand() % 8;
	return repeat(program, 1, count / sizeof(program));
}

KEEP static void fail()
{
	throw std::runtime_error("failed");
}

KEEP static unsigned catch_exceptions(long count)
{
	unsigned caught = 0;
	for (long i = 0; i < count; i++) {
		try {
			fail();
		} catch (const std::exception &) {
			caught++;
		}
	}
	return caught;
}

int main(int argc, char **argv)
{
	const char *kind = argv[1];
	long count = atol(argv[2]);
	printf("%u\n", !strcmp(kind, "virtual")	   ? call_virtually(count, atoi(argv[argc - 1]))
		       : !strcmp(kind, "library")  ? call_library(count)
		       : !strcmp(kind, "callback") ? library_each(step, count)
		       : !strcmp(kind, "words")	   ? sort_words(count)
		       : !strcmp(kind, "handlers") ? interpret(count)
		       : !strcmp(kind, "aside")	   ? sort_words_aside(count)
		       : !strcmp(kind, "qsort")	   ? sort_numbers(count)
						   : catch_exceptions(count));
}
