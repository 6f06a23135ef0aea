"""Tests that expect an exception, of which the compiler knows that it will come."""
import pytest

from harness.lines import counts, recorded

BUILDS = pytest.mark.parametrize(
    "cc", ["g++ -O2", "g++ -Os -static-libstdc++", "clang++ -O2", "clang++ -O2 -flto"])

THROWER = """\
#include <cstdio>
#include <stdexcept>
static int positive(int k) {
  if (k < 0)
    throw std::range_error("");
  return k;
}
"""


@BUILDS
def test_what_follows_a_call_that_always_throws_is_counted(checkout, cc):
    source = recorded(checkout, THROWER + """\
static bool rejects_negative() {
  bool has_thrown = false;
  try {
    positive(-1);
  } catch (const std::range_error &) {
    has_thrown = true;
  }
  return has_thrown;
}
static void report(bool has_passed) {
  std::puts(has_passed ? "passed" : "failed");
}
int main() {
  bool has_passed = rejects_negative();
  report(has_passed);
  std::puts("done");
}
""", cc, "a.cpp")
    assert counts(source, 12, 13, 15, 18, 22, 23) == [1] * 6


@BUILDS
def test_what_follows_a_macro_that_expects_an_exception_is_counted(checkout, cc):
    source = recorded(checkout, THROWER + """\
#define EXPECT_THROW(call) try { call; std::puts("no"); } catch (...) {}
volatile int in = 3;
int main() {
  EXPECT_THROW(positive(-1));
  for (int i = 0; i < in; i++) {
    if (i == in - 1)
      std::puts("last");
    else
      std::printf("%d", i);
  }
}
""", cc, "a.cpp")
    assert counts(source, 13, 14, 16) == [3, 1, 2]


@BUILDS
def test_only_the_try_that_caught_has_run_its_handler(checkout, cc):
    source = recorded(checkout, THROWER + """\
volatile int in = 3;
int main() {
  int caught = 0;
  try {
    positive(in);
  } catch (...) {
    caught += 1;
  }
  try {
    positive(-in);
  } catch (...) {
    caught += 2;
  }
  return caught - 2;
}
""", cc, "a.cpp")
    assert counts(source, 13, 14, 18, 19) == [0, 0, 1, 1]
