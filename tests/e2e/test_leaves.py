"""A leaf keeps its context in a register and is called directly, and nothing shows it."""
import pytest

PLUGIN = """
void (*hook)(void);
int strcmp(const char *a, const char *b)
{
    hook();
    return *a - *b;
}
"""
CALLED_BACK = """
#include <string.h>
extern void (*hook)(void);
volatile int sink;
__attribute__((noipa)) void inner(void) { sink++; }
__attribute__((noipa)) void called_back(void) { inner(); sink += strlen(hook ? "a" : "bc"); }
__attribute__((noipa)) void compare(const char *a) { sink = strcmp(a, a + 1); inner(); sink++; }
int main(int argc, char **argv)
{
    hook = called_back;
    for (int i = 0; i < 5; i++)
        compare(argv[0]);
}
"""


@pytest.fixture(params=["-O0", "-O2"])
def leaves(request, build):
    return build("leaves.cpp", flags=request.param)


@pytest.mark.parametrize("scenario, caught", [("throw", 3), ("backtrace", 0), ("longjmp", 0)])
def test_a_leaf_is_left_by_a_call_that_never_returns(leaves, record, scenario, caught):
    profile = record(leaves, scenario)
    assert profile.hits("checked", "used", "caught") == (9, 9, caught)
    assert profile.chains("give_up") == {"main>attempt>use>check>give_up": 3}


def test_a_leaf_is_left_by_a_fault(leaves, record):
    profile = record(leaves, "fault")
    assert profile.hits("checked", "used") == (6, 6)
    assert profile.chains("check") == {"main>attempt>use>check": 12}


def test_a_leaf_that_was_reached_by_a_tail_call_is_left_by_a_trap(leaves, record):
    assert record(leaves, "trap").chains("crash") == {"main>attempt>pass_on>check_quietly>crash": 3}


def test_a_plain_import_may_call_back_all_the_same(build, record):
    library = build(build.source("calling_back.c", PLUGIN), flags="-O1 -g0 -shared -fPIC")
    program = build(build.source("called_back.c", CALLED_BACK), flags="-O1 -fno-builtin",
                    libs=[library])
    assert record(program).chains("inner") == {"main>compare>called_back>inner": 5,
                                               "main>compare>inner": 5}
