/* What the test programs share. The tests name a line by a comment that starts with an @. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A function that keeps its name, its calls and its body at every optimisation level. */
#ifdef __clang__
#define KEEP __attribute__((noinline, used))
#else
#define KEEP __attribute__((noipa, used))
#endif

/* Work that the compiler cannot remove. After a call, it also prevents a tail call. */
static volatile long sink __attribute__((unused));

#define REPEAT(times) for (long repeat_ = (times); repeat_ > 0; repeat_--)

#define CHECK(condition)                                                                           \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			perror(#condition);                                                        \
			_exit(99);                                                                 \
		}                                                                                  \
	} while (0)

/* In main: whether the first argument selects this scenario. */
#define SCENARIO(name) (argc > 1 && !strcmp(argv[1], name))

/* Defines a function that calls nothing. */
#define LEAF(name)                                                                                 \
	KEEP void name(void)                                                                       \
	{                                                                                          \
		sink += __LINE__;                                                                  \
	}
