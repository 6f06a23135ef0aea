#include "base/alloc.h"
#include "base/ticker.h"

#include <fcntl.h>
#include <poll.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

static int screen, real_stderr;

static int open_terminal(void **state)
{
	(void)state;
	screen = posix_openpt(O_RDWR | O_NOCTTY);
	if (screen < 0 || unlockpt(screen) || setenv("TERM", "xterm", true))
		return -1;
	AUTO(close) int terminal = open(ptsname(screen), O_RDWR | O_NOCTTY);
	real_stderr = dup(STDERR_FILENO);
	return dup2(terminal, STDERR_FILENO) < 0;
}

static int close_terminal(void **state)
{
	(void)state;
	return dup2(real_stderr, STDERR_FILENO) < 0 || close(real_stderr) || close(screen);
}

static void assert_next_shown(const char *expected)
{
	char shown[100] = "";
	for (size_t i = 0; i < strlen(expected); i++) {
		assert_int_equal(poll(&(struct pollfd){ screen, POLLIN, 0 }, 1, 30000), 1);
		assert_int_equal(read(screen, &shown[i], 1), 1);
	}
	assert_string_equal(shown, expected);
}

static void long_work_shows_a_line_and_erases_it(void **state)
{
	(void)state;
	struct ticker *ticker = ticker_start("working");
	assert_next_shown("\r\033[Kcovtrace: working, 1 s so far");
	ticker_stop(ticker);
	assert_next_shown("\r\033[K");
}

static void brief_work_shows_nothing(void **state)
{
	(void)state;
	ticker_stop(ticker_start("working"));
	assert_int_equal(write(STDERR_FILENO, "next", 4), 4);
	assert_next_shown("next");
}

static void a_dumb_terminal_gets_no_ticker(void **state)
{
	(void)state;
	setenv("TERM", "dumb", true);
	assert_null(ticker_start("working"));
}

#define ON_TERMINAL(test) cmocka_unit_test_setup_teardown(test, open_terminal, close_terminal)

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_TERMINAL(long_work_shows_a_line_and_erases_it),
		ON_TERMINAL(brief_work_shows_nothing),
		ON_TERMINAL(a_dumb_terminal_gets_no_ticker),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
