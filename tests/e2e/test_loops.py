"""Loops whose code does not go round as their source does."""
import pytest

from test_decisions import KEPT, recorded

COMPILERS = pytest.mark.parametrize("cc", ["gcc -O2", "clang -O2"])


@COMPILERS
def test_a_loop_whose_first_operand_is_known_in_later_rounds_has_gone_round(checkout, cc):
    source = recorded(checkout, f"""\
struct link {{ long value; struct link *next; }} a, b, c, d;
{KEPT} struct link *before_last(struct link *at)
{{
  while (at->next != 0 && at->next->next != 0) {{
    at = at->next;
  }}
  return at;
}}
int main(void)
{{
  before_last(&a);
  a.next = &b, b.next = &c, c.next = &d;
  return before_last(&a) != &c;
}}
""", cc)
    assert (source.lines.get(5, 2), source.lines[7]) == (2, 2)


@COMPILERS
def test_a_jump_that_leads_back_to_itself_is_a_round_of_an_endless_loop(checkout, cc):
    source = recorded(checkout, f"""\
float keys[] = {{ 5, 1, 2, 9, 3, 8, 7 }};
{KEPT} int split(float *keys, int last)
{{
  int first = 1;
  for (;;) {{
    for (;; ++first) {{
      if (!(keys[first] < keys[0])) break;
    }}
    for (;; --last) {{
      if (!(keys[0] < keys[last])) break;
    }}
    if (first >= last) return last;
    float key = keys[first];
    keys[first] = keys[last];
    keys[last] = key;
    ++first, --last;
  }}
}}
int main(void) {{ return split(keys, 6) != 3; }}
""", cc)
    assert (source.lines.get(6, 2), source.lines.get(9, 2)) == (2, 2)


@COMPILERS
def test_loops_within_one_whose_result_is_unused_are_not_missed(checkout, cc):
    source = recorded(checkout, f"""\
unsigned char bytes[40];
volatile int in = 40;
{KEPT} void check(unsigned size)
{{
  unsigned sum = 0;
  for (unsigned row = 0; row < size; row++) {{
    for (unsigned i = 0; i < row; i++)
      sum += bytes[i];
    sum %= 65521;
  }}
  in = 0;
}}
int main(void) {{ check(in); }}
""", cc)
    assert (source.lines.get(8, 780), source.lines.get(9, 40)) == (780, 40)
