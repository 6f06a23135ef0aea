"""What an inlined function returns tells the test of its result, and the other way round."""
import pytest

from harness.lines import KEPT, arms_of, recorded

COMPILERS = pytest.mark.parametrize("cc", ["gcc -O2", "clang -O2"])
PARSER = f"""\
volatile int sink;
{KEPT} int scan(int n) {{ sink = n; return n; }}
static int is_good(int n)
{{
  if (scan(n) == 7)
    return 1;
  return 0;
}}
"""


@pytest.mark.parametrize("test", ["if (is_good(n))", "int ok = is_good(n); if (ok)"])
def test_a_test_without_a_jump_goes_as_its_callee_returns(checkout, test):
    source = recorded(checkout, PARSER + f"""\
{KEPT} int query(int n)
{{
  {test}
    return 0;
  return 2;
}}
int main(void) {{ return query(sink + 7) + query(sink) + query(sink); }}
""", "gcc -O2")
    assert [source.lines.get(line) for line in (12, 13)] == [3, 0]
    assert arms_of(source, 11) == ["3", "0"]


@COMPILERS
def test_a_callee_has_returned_what_its_caller_acts_on(checkout, cc):
    source = recorded(checkout, f"""\
volatile int sink, size = 4;
{KEPT} int grow(void) {{ return sink; }}
{KEPT} void note(int n) {{ sink = n; }}
#define PUSH(n) ((sink < size || grow()) ? 1 : 0)
static int add(int n)
{{
  if (!PUSH(n))
    return 0;
  return 1;
}}
{KEPT} void fill(int n)
{{
  if (!add(n)) {{
    note(-1);
    return;
  }}
  note(0);
  sink = 1;
}}
int main(void) {{ fill(1); fill(2); }}
""", cc)
    assert [source.lines.get(line) for line in (8, 9, 14, 17)] == [0, 2, 0, 2]


@COMPILERS
def test_a_result_that_is_worked_on_does_not_answer_the_test(checkout, cc):
    source = recorded(checkout, PARSER + f"""\
{KEPT} int query(int n)
{{
  if (is_good(n) - 1)
    return 5;
  return 2;
}}
int main(void) {{ return query(sink + 7) + query(sink) - 4; }}
""", cc)
    assert (source.lines.get(12, 0), source.lines.get(13, 2)) == (0, 2)


def test_the_one_jump_of_a_returned_condition_is_its_first_operands(checkout):
    source = recorded(checkout, f"""\
struct number {{ int size; unsigned digits[4]; }} zero;
static int is_even(struct number *x) {{
  return x->size == 0 || (x->digits[0] & 1) == 0;
}}
int low, high;
{KEPT} void prepare(struct number *x) {{
  if (is_even(x)) {{
    low = high = 1;
  }} else {{
    low = high = 0;
  }}
}}
int main(void) {{ zero.size = 1; zero.digits[0] = 2; prepare(&zero); prepare(&zero); }}
""", "gcc -O2")
    assert (source.lines.get(8, 2), source.lines.get(10, 0)) == (2, 0)
    assert arms_of(source, 3)[:2] == ["0", "2"]


def test_a_call_that_gcc_puts_at_the_closing_brace_runs_once(checkout):
    source = recorded(checkout, f"""\
#include <memory>
#include <vector>
using item = std::shared_ptr<int>;
static item first_of(std::vector<item> &&all) {{
  if (all.size() == 1)
    return std::move(all[0]);
  return std::make_shared<int>(all.size());
}}
{KEPT} std::vector<item> parse(int n) {{
  std::vector<item> all(n);
  return {{ first_of(std::move(all)) }};
}}
int main(int argc, char **) {{ return parse(argc).size() + parse(argc + 1).size() - 2; }}
""", "g++ -O2", "a.cpp")
    assert source.lines[5] == 2
