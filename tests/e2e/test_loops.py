"""Loops whose code does not go round as their source does."""
import re
from types import SimpleNamespace

import pytest

from harness.lines import KEPT, counts, recorded, untrue_lines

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


@COMPILERS
def test_a_call_of_itself_that_became_a_loop_has_run(checkout, cc):
    source = recorded(checkout, f"""\
struct tree {{ struct tree *left; }} a, b = {{ &a }}, c = {{ &b }};
{KEPT} struct tree *least(struct tree *root)
{{
  if (root->left == 0)
    return root;
  return least(root->left);
}}
int main(void) {{ return least(&c) != &a; }}
""", cc)
    assert source.lines.get(6, 2) == 2


@COMPILERS
def test_loops_that_became_one_call_are_not_missed(checkout, cc):
    source = recorded(checkout, f"""\
int from[8], to[8];
volatile int in = 2;
{KEPT} void rest(int *restrict to, const int *from, int a, int b, int end)
{{
  if (b == end + 1) {{
    while (a < end + 1)
      *to++ = from[a++];
  }} else {{
    while (b < end + 1)
      *to++ = from[b++];
  }}
  in = 2;
}}
int main(void) {{ rest(to, from, in, in + 1, in); rest(to, from, in, in, in); }}
""", cc)
    assert (source.lines.get(7, 1), source.lines.get(10, 1)) == (1, 1)


@COMPILERS
def test_a_loop_over_text_whose_body_asks_about_each_letter_is_not_missed(checkout, cc):
    source = recorded(checkout, """\
#include <stdio.h>
static void rotate(char *s)
{
  for (int i = 0; s[i]; i++) {
    if (s[i] >= 'A' && s[i] <= 'Z') {
      s[i] = 'A' + (s[i] - 'A' + 13) % 26;
    } else if (s[i] >= 'a' && s[i] <= 'z') {
      s[i] = 'a' + (s[i] - 'a' + 13) % 26;
    }
  }
}
int main(void) { char text[] = "Some words, and More of them than fit"; rotate(text); puts(text); }
""", cc)
    assert [source.lines.get(line, count) for line, count in ((6, 2), (8, 27))] == [2, 27]


@COMPILERS
def test_a_loop_with_an_early_way_out_that_was_worked_out_is_not_missed(checkout, cc):
    source = recorded(checkout, """\
volatile int in;
int find(const int *all, int last, int wanted)
{
  int at = 0;
  while (all[at] != wanted) {
    if (at == last)
      return -1;
    at++;
  }
  return at;
}
int main(void) { int all[] = { 4, 5, 6 }; in = find(all, 2, 6); }
""", cc)
    assert source.lines.get(8, 2) == 2


@pytest.mark.parametrize("cc", ["g++", "clang++"])
def test_a_loop_of_cplusplus_that_became_one_call_has_a_lower_bound(checkout, cc):
    recorded(checkout, f"""\
long all[4096];
{KEPT} void clear(int size)
{{
  for (int i = 0; i < size; i++)
    all[i] = 0;
}}
int main(int argc, char **) {{ clear(4095 + argc); }}
""", f"{cc} -O2", "a.cc")
    assert re.search(r"(1\+|\?) +5 +all", checkout.covtrace("annotate", "a.cc").stdout)


@COMPILERS
@pytest.mark.parametrize("loop", ["while (kinds[*at] & 8)\n    at++;",
                                  "while (size < *at)\n    size *= 2;"])
def test_a_body_that_is_worked_out_ahead_of_its_test_is_no_round(checkout, cc, loop):
    source = recorded(checkout, f"""\
unsigned char kinds[256] = {{ [3] = 8 }}, text[] = {{ 3, 3, 1 }};
{KEPT} long skip(const unsigned char *at, long size)
{{
  {loop}
  return size + (long)at;
}}
int main(void) {{ return !skip(text, 1) + !skip(text + 2, 1); }}
""", cc)
    assert counts(source, 4, 5) == [4, 2]


@COMPILERS
@pytest.mark.parametrize("body, truth", [
    ("for (int i = 0; i < sizeof(next) / 2; i++) cells[i] = 0;", {4: 100}),
    ("for (unsigned i = 0; i < size; i++)\n    if (keys[i]) cells[next[keys[i]]++] = i;",
     {4: 22, 5: 21}),
    ("for (unsigned i = 0; i < size; i++)\n    cells[size] += 9;", {4: 22, 5: 21})],
    ids=["one line", "two at once", "a formula"])
def test_a_loop_whose_rounds_do_not_show_has_no_exact_count(checkout, cc, body, truth):
    text = f"""\
unsigned short keys[99] = {{ 1 }}, next[99], cells[99];
{KEPT} void fill(unsigned short *cells, unsigned short *keys, unsigned size)
{{
  {body}
}}
int main(int argc, char **argv) {{ fill(cells, keys, 20 + argc); }}
"""
    assert untrue_lines(checkout, SimpleNamespace(text=text, counts=truth, arms={}), cc) == []
