"""Jumps that even an unoptimised build has, or lacks, beside those of the source's tests."""
import pytest

from test_decisions import recorded
from test_lines import arms_of

COMPILERS = pytest.mark.parametrize("cc", ["g++", "clang++"])


@COMPILERS
def test_a_jump_on_the_outcome_of_operands_is_none_of_theirs(checkout, cc):
    source = recorded(checkout, """\
bool is_busy(int n) { return n > 4; }
bool is_late(int n) { return n == 2; }
int sent;
void send(int n)
{
  if (!is_busy(n) && !is_late(n))
    sent++;
}
int main() { for (int n = 0; n < 7; n++) send(n); }
""", cc, "a.cpp")
    assert [source.lines.get(line) for line in (6, 7)] == [7, 4]
    assert arms_of(source, 6) == ["5", "2", "4", "1"]


@COMPILERS
def test_the_last_operand_of_a_value_has_run_without_a_jump(checkout, cc):
    source = recorded(checkout, """\
bool is_even(int n) { return n % 2 == 0; }
bool is_small(int n) { return n < 3; }
bool fits(int n)
{
  return is_even(n) &&
         !is_small(n);
}
int main() { return fits(1) + fits(2) + fits(4) - 1; }
""", cc, "a.cpp")
    assert [source.lines.get(line) for line in (5, 6)] == [3, 2]
    assert arms_of(source, 5) == ["2", "1"]


@COMPILERS
def test_a_function_that_a_macro_defines_has_its_branches(checkout, cc):
    source = recorded(checkout, """\
int errors;
#define HANDLER(name) void name(int code) { if (code) errors++; }
HANDLER(on_read)
int main() { on_read(0); on_read(0); }
""", cc, "a.cpp")
    assert sorted(arms_of(source, 3)) == ["0", "2"]


def test_one_call_beside_an_assertion_does_not_turn_them_all_on(checkout):
    checks = "  assert(n >= 0);\n" * 20
    source = recorded(checkout, f"""\
#include <assert.h>
int twice(int n) {{ return 2 * n; }}
int main(int n, char **argv)
{{
{checks}  assert(n < 9); return twice(n) - 2;
}}
""", "gcc -DNDEBUG")
    assert sorted(source.lines) == [2, 3, 25, 26]
