"""Jumps that even an unoptimised build has, or lacks, beside those of the source's tests."""
import pytest

from harness.lines import arms_of, recorded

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


def test_an_operand_that_settles_the_outcome_passes_the_next_by(checkout):
    source = recorded(checkout, """\
struct stream { int at; int column() const { return at; } } out;
int spaces;
void pad(bool needs_space)
{
  if (out.column() > 0 && needs_space)
    spaces++;
}
int main() { pad(true); out.at = 1; pad(true); pad(true); pad(true); pad(false); pad(false); }
""", "g++", "a.cpp")
    assert arms_of(source, 5) == ["5", "1", "3", "2"]


def test_a_test_that_makes_a_call_is_not_joined_with_one_that_the_compiler_decided(checkout):
    source = recorded(checkout, """\
int pushed;
bool push() { return ++pushed > 9; }
template <int axis> void step(bool once)
{
  const int kind = axis;
  if (kind == 2)
    if (push() & once)
      return;
  pushed--;
}
int main() { step<2>(true); step<2>(false); }
""", "g++", "a.cpp")
    assert [source.lines.get(line) for line in (7, 8, 9)] == [2, 0, 2]


def test_an_earlier_comparison_does_not_hide_what_a_jump_asks(checkout):
    source = recorded(checkout, """\
struct node { unsigned kind; const char *data; };
const char *text_of(struct node *node)
{
  switch (node->kind) {
  case 5: case 6: case 11: case 14: case 15:
    return node->data ? node->data : "";
  default:
    return 0;
  }
}
int main(void) { struct node node = { 5, "a" }; return *text_of(&node) - *text_of(&node); }
""", "gcc")
    assert arms_of(source, 6) == ["2", "0"]


def test_the_jumps_of_macros_among_operands_are_in_order(checkout):
    source = recorded(checkout, """\
#define IS_BLANK(p) ((p)[0] == ' ' || (p)[0] == '\\t')
#define IS_BREAK(p) ((p)[0] == '\\n' || (p)[0] == '\\f' || ((p)[0] == '\\r' && (p)[1] == '\\n') \\
  || ((p)[0] == 'x' && (p)[1] == 'y' && (p)[2] == 'z'))
int skip(const char *at)
{
  int count = 0;
  while (IS_BLANK(at) || IS_BREAK(at)) {
    if (IS_BLANK(at) || IS_BREAK(at))
      count++;
    at++;
  }
  return count;
}
int main(void) { return skip("  \\n\\r\\nab") - 5; }
""", "gcc")
    assert [source.lines.get(line) for line in (7, 8, 9, 12)] == [6, 5, 5, 1]
    assert (arms_of(source, 7)[:2], arms_of(source, 8)[:2]) == (["2", "4"], ["2", "3"])
