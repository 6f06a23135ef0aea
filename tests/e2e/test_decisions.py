"""Statements and decisions that leave little code, or code that is placed badly."""
import re

import pytest

from harness.lines import BUILDS, KEPT, arms_of, recorded


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_each_operand_in_the_macro_of_a_test_has_arms(checkout, cc):
    source = recorded(checkout, """\
#define IS_BLANK(c) ((c) == ' ' || (c) == '\\t')
int blanks;
void see(int c)
{
  if (IS_BLANK(c))
    blanks++;
}
int main(void) { see(' '); see('a'); see('b'); }
""", cc)
    arms = arms_of(source, 5)
    assert (arms[:2], sorted(arms[2:4]), sorted(arms[4:])) == (["1", "2"], ["1", "2"], ["0", "2"])


CHOICE = """\
int pick(int first, int a, int b)
{
  return first > a ? a : b;
}
int main(int argc, char **argv) { return pick(argc, 5, 0) + pick(argc, 5, 0); }
"""


def test_a_constant_names_the_ways_that_look_alike(checkout):
    recorded(checkout, CHOICE.replace("first > a", "first > 5"), "gcc")
    assert "arms: true 0 | false 2" in checkout.covtrace("annotate", "-b", "a.c").stdout


def test_a_choice_whose_ways_look_alike_has_both_counts_and_no_names(checkout):
    assert arms_of(recorded(checkout, CHOICE, "gcc"), 3) == ["2", "0"]
    assert "arms: one way 2 | one way 0" in checkout.covtrace("annotate", "-b", "a.c").stdout


def test_unnamed_ways_take_no_arm_of_a_build_that_names_them(checkout):
    checkout.write({"a.c": CHOICE})
    for cc in ("gcc", "clang"):
        checkout.record(f"{cc} -g a.c -o program", "-o", f"{cc}.data", "./program")
    checkout.covtrace("merge", "-o", "Deep.data", "gcc.data", "clang.data")
    assert "arms: true ? | false 2+" in checkout.covtrace("annotate", "-b", "a.c").stdout


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_a_range_that_was_never_met_has_a_missed_arm(checkout, cc):
    source = recorded(checkout, f"""\
#include <stdio.h>
volatile unsigned in = 3;
{KEPT} void see(unsigned code)
{{
  if (code >= 0xd800 && code <= 0xdbff)
    puts("surrogate");
}}
int main(void) {{ see(in); see(in); }}
""", f"{cc} -O2")
    assert source.lines[6] == 0 and sorted(arms_of(source, 5)) == ["0", "2"]


@pytest.mark.parametrize("cc, flags", BUILDS)
def test_tests_that_the_compiler_settled_are_listed(checkout, cc, flags):
    text = """\
#include <assert.h>
#include <stdio.h>
#define UNLIKELY(c) __builtin_expect(!!(c), 0)
volatile int in = 1;
int main(void)
{
  int known = 1;
  assert(in);
  assert(known);
  if (UNLIKELY(!known))
    puts("no");
  return 0;
}
"""
    source = recorded(checkout, text, f"{cc} {flags}")
    assert [source.lines.get(line) for line in (8, 9, 10)] == [1, 1, 1]
    assert sorted(arms_of(source, 9)) == ["0", "1"]
    source = recorded(checkout, text, f"{cc} {flags} -DNDEBUG")
    assert [source.lines.get(line) for line in (8, 9, 10)] == [None, None, 1]


@pytest.mark.parametrize("cc, flags", BUILDS[:2])
def test_each_part_of_a_loop_counts_for_itself(checkout, cc, flags):
    source = recorded(checkout, """\
int all[] = { 1, 1, 1, 0, 1 };
int main(void)
{
  int i;
  for (i = 0;
       i < 5 && all[i];
       i++) {
  }
  return i - 3;
}
""", f"{cc} {flags}")
    assert [source.lines[line] for line in (5, 6, 7)] == [1, 4, 3]
    assert arms_of(source, 6) == ["4", "0", "3", "1"]


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_a_loop_that_became_one_call_is_not_missed(checkout, cc):
    source = recorded(checkout, f"""\
long all[4096]; static const int size = 4096;
{KEPT} void clear(void)
{{
  for (int i = 0; i < size; i++)
    all[i] = 0;
}}
int main(void) {{ clear(); }}
""", f"{cc} -O2")
    assert source.lines.get(5) != 0 and "0" not in arms_of(source, 4)
    assert re.search(r"\d\+ +(\S+ +)?4 +for", checkout.covtrace("annotate", "a.c").stdout)


@pytest.mark.parametrize("cc, flags", BUILDS)
@pytest.mark.parametrize("ending", ["", ";"])
def test_the_end_of_a_macro_is_no_hit(checkout, cc, flags, ending):
    source = recorded(checkout, f"""\
#include <stdio.h>
#define COUNT(n) do {{ sum += n; }} while (0){ending}
int sum;
{KEPT} void see(int b)
{{
  puts("before");
  if (b == 7420 && b == 9244)
    COUNT(b + 6);
  puts("after");
}}
int main(int argc, char **argv) {{ see(argc); }}
""", f"{cc} {flags}")
    assert source.lines[9] == 1 and not source.lines.get(8)


@pytest.mark.parametrize("cc, flags", BUILDS[:4])
def test_a_function_may_include_its_table_of_labels(checkout, cc, flags):
    checkout.write({"labels.h": "#define NEXT goto *labels[*at++]\n"
                                "static void *const labels[] = { &&add, &&drop, &&stop };\n"})
    source = recorded(checkout, """\
volatile char code[] = { 0, 0, 2 };
volatile int sum;
int main(void)
{
  volatile char *at = code;
#include "labels.h"
  NEXT;
drop:
  sum -= 2;
  NEXT;
add:
  sum += 3;
  NEXT;
stop:
  return sum - 6;
}
""", f"{cc} {flags}")
    truth = {5: 1, 9: 0, 10: 0, 12: 2, 15: 1}
    if (cc, flags) == ("clang", "-O2"):  # It gives the code at the first two labels no position.
        truth |= {9: None, 10: None, 12: None}
    assert {line: source.lines.get(line) for line in truth} == truth


@pytest.mark.parametrize("flags", ["-O2", "-Os"])
def test_a_chain_of_tests_that_became_a_switch_has_no_false_hit(checkout, flags):
    source = recorded(checkout, f"""\
volatile int in = 4;
{KEPT} int lead(const char *text, int size)
{{
  int value;
  if (size == 2)
    value = *text & 31;
  else if (size == 3)
    value = *text & 15;
  else if (size == 4)
    value = *text & 7;
  else
    return 0;
  for (int i = 1; i < size && text[i]; i++)
    value = value << 6 | text[i];
  return value;
}}
int main(void) {{ return !lead("abcd", in); }}
""", f"clang {flags}")
    assert [source.lines.get(line, true) for line, true in [(6, 0), (8, 0), (10, 1)]] == [0, 0, 1]


@pytest.mark.parametrize("cc, flags", BUILDS[:4])
def test_a_label_counts_all_that_passes_it(checkout, cc, flags):
    source = recorded(checkout, f"""\
#include <stdio.h>
volatile int in;
{KEPT} void see(int k)
{{
  if (k == 1)
    goto done;
  if (puts("") < 0)
    goto fail;
done:
  in = 1;
  return;
fail:
  perror("");
}}
int main(void) {{ see(in); see(in); }}
""", f"{cc} {flags}")
    assert (source.lines[9], source.lines[12]) == (2, 0)


def test_the_later_lines_of_a_statement_are_those_that_gcov_has(checkout):
    source = recorded(checkout, """\
int twice(int k) { return 2 * k; }
int sum(int a, int b, int c) { return a + b + c; }
int main(int argc, char **argv)
{
  static constexpr bool is_wide
    = sizeof(long) == 8 ||
      sizeof(int) == 8;
  return sum(is_wide,
             twice(argc),
             twice(argc) - 5);
}
""", "g++", "a.cpp")
    assert [line for line in source.lines if 3 < line < 11] == [8, 10]


def test_a_choice_has_its_counts_beside_one_that_needs_no_jump(checkout):
    source = recorded(checkout, """\
int size(int color)
{
  return (color & 2 ? 3 : 1) + (color & 4 ? 1 : 0);
}
int main(void) { return size(0) + size(4) + size(2) - 6; }
""", "gcc")
    assert arms_of(source, 3) == ["2", "1"]


def test_a_macro_that_throws_is_listed_where_the_compiler_dropped_it(checkout):
    source = recorded(checkout, """\
#if !defined(NO_EXCEPTIONS)
#define FAIL(code) throw code
#else
#define FAIL(code) __builtin_abort()
#endif
volatile int in;
int main()
{
  int size = in & 7;
  if (size > 9)
    FAIL(size);
  return size;
}
""", "g++ -O2", "a.cpp")
    assert source.lines.get(11) == 0


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_an_assertion_that_may_have_run_has_not_failed(checkout, cc):
    checkout.write({"a.c": f"""\
#include <assert.h>
volatile int in;
{KEPT} int most(int a, int b)
{{
  assert(in == 0);
  if (a < b) {{
    assert(b > a);
    a = b;
  }}
  return a;
}}
int main(void) {{ return most(in, in - 1); }}
"""})
    checkout.record(f"{cc} -g -O2 a.c -o program")
    assert re.search(r"assert\(b > a\);\n(.*open.*\n)?.*arms: [^|]* \? \| [^|]* 0\n",
                     checkout.covtrace("annotate", "-b", "a.c").stdout)


STEPS = """\
switch (code) {
case 1:
  see(1);
  break;
case 2:
  sum = 2;
  drop();
  break;
}
"""
RUNNER = f"""\
volatile int sum, codes[] = {{ 1, 1, 7 }};
{KEPT} void see(int value) {{ sum += value; }} {KEPT} void drop(void) {{ sum = 0; }}
{KEPT} void run(int code)
{{
  if (code > 0) {{
#include "steps.inc"
  }} else {{
    sum--;
  }}
}}
int main(void) {{ run(codes[0]); run(codes[1]); run(codes[2]); }}
"""


@pytest.mark.parametrize("cc, flags", BUILDS)
def test_statements_that_a_function_includes_are_counted_in_their_own_file(checkout, cc, flags):
    checkout.write({"steps.inc": STEPS})
    source = recorded(checkout, RUNNER, f"{cc} {flags}")
    steps = checkout.sources()["steps.inc"]
    assert [source.lines.get(line) for line in (5, 6, 8)] == [3, None, 0]
    assert dict(steps.lines) == {1: 3, 3: 2, 4: 2, 6: 0, 7: 0, 8: 0}
    assert arms_of(steps, 1) == ["2", "0", "1"]


def test_a_list_of_macros_may_be_included_by_two_functions(checkout):
    checkout.write({"kinds.def": "KIND(1)\nKIND(2)\n"})
    recorded(checkout, f"""\
volatile int sum;
{KEPT} void see(int value) {{ sum += value; }}
void add(void)
{{
#define KIND(n) see(n);
#include "kinds.def"
#undef KIND
}}
void subtract(void)
{{
#define KIND(n) see(-n);
#include "kinds.def"
}}
int main(void) {{ add(); add(); subtract(); }}
""", "gcc -O2")
    assert dict(checkout.sources()["kinds.def"].lines) == {1: 3, 2: 3}


@pytest.mark.parametrize("cc, flags", BUILDS)
@pytest.mark.parametrize("size", ["#define SIZE 16", "enum { SIZE = 16 };"])
def test_a_loop_with_constant_rounds_is_counted_whatever_is_left_of_it(checkout, cc, flags, size):
    source = recorded(checkout, f"""\
{size}
int table[4][SIZE];
{KEPT} void fill(int value)
{{
  for (int row = 3; row >= 0; row--)
    for (int i = 0; i < SIZE; i++)
      table[row][i] = value;
}}
int main(int argc, char **argv) {{ fill(argc); fill(argc + 1); return table[1][argc] - 2; }}
""", f"{cc} {flags}")
    assert [source.lines[line] for line in (5, 6, 7)] == [2 * 5, 2 * 4 * 17, 2 * 4 * 16]
    assert (arms_of(source, 5), arms_of(source, 6)) == (["8", "2"], ["128", "8"])


@pytest.mark.parametrize("cc", ["clang++ -O2", "g++ -O3"])
@pytest.mark.parametrize("leaves", [False, True])
def test_an_unrolled_loop_with_calls_is_counted_unless_it_was_left(checkout, cc, leaves):
    source = recorded(checkout, f"""\
volatile int sink, limit = 4; bool modules[8];
static void put(int at, bool bit) {{ modules[at] = bit; }}
static bool bit_of(int bits, int at) {{ return bits >> at & 1; }}
{KEPT} void draw(int bits) {{
  for (int i = 0; i < 6; i++) {{
    if ({int(leaves)} && i == limit)
      break;
    put(i, bit_of(bits, i));
  }}
}}
int main() {{ draw(5); draw(sink); return modules[sink]; }}
""", cc, "a.cpp")
    counts = [source.lines[line] for line in (3, 8)]
    assert max(counts) <= 2 * 4 if leaves else counts == [2 * 6] * 2


@pytest.mark.parametrize("cc", ["clang -O2", "gcc -O3"])
def test_what_one_round_of_an_unrolled_loop_does_is_not_multiplied(checkout, cc):
    source = recorded(checkout, f"""\
volatile int sink;
{KEPT} void note(void) {{ sink = 1; }}
{KEPT} void fill(int *cells) {{
  for (int i = 0; i < 4; i++) {{
    if (i == 2)
      note();
    cells[i] = 0;
  }}
}}
int cells[4];
int main(void) {{ fill(cells); }}
""", cc)
    assert [source.lines[line] for line in (4, 5, 6, 7)] == [5, 4, 1, 4]


@pytest.mark.parametrize("bound, change", [("SIZE", ""), ("8", "i += skip;"),
                                           ("8", "if (skip) break;")])
def test_rounds_are_not_taken_from_a_loop_that_may_end_sooner(checkout, bound, change):
    source = recorded(checkout, f"""\
#ifndef SIZE
#define SIZE 8
#endif
volatile int sum, skip = 7;
int main(void)
{{
  for (int i = 0; i < {bound}; i++) {{
    sum++;
    {change}
  }}
}}
""", "gcc -O2 -DSIZE=1")
    assert source.lines[8] == 1


def test_a_choice_within_a_choice_has_a_jump_for_each(checkout):
    source = recorded(checkout, """\
volatile unsigned char out;
void clamp(int value)
{
  out = (unsigned char)(value < 1 ? 1 : value > 255 ? 255 : value);
}
int main(void) { clamp(0); clamp(7); clamp(8); }
""", "gcc")
    assert arms_of(source, 4) == ["1", "2", "0", "2"]


def test_the_value_of_a_condition_is_no_sign_of_its_last_operand(checkout):
    source = recorded(checkout, """\
int both(int a, int b)
{
  return (a > 5) &&
         (b > 5);
}
int main(int argc, char **argv) { return both(argc, argc); }
""", "gcc")
    assert [source.lines.get(line) for line in (3, 4)] == [1, 0]


def test_two_operands_keep_their_jumps_where_clang_gives_both_one_position(checkout):
    source = recorded(checkout, f"""\
volatile int sum, sizes[] = {{ 0, 5 }};
{KEPT} void grow(int a, int b) {{ sum += a + b; }}
{KEPT} void make(int a, int b)
{{
  if (a > 0 || b > 0)
    grow(a, b);
  sum++;
}}
int main(void)
{{
  for (int i = 0; i < 6; i++)
    make(sizes[i == 0], sizes[i < 3]);
}}
""", "clang -O2")
    assert arms_of(source, 5) == ["1", "5", "2", "3"]


@pytest.mark.parametrize("compiler", ["gcc -O0", "gcc -O2", "clang -O2"])
def test_the_last_brace_gives_no_hit_to_a_statement_on_its_line(checkout, compiler):
    source = recorded(checkout, f"""\
volatile double in = 2;
{KEPT} void scale(double *x)
{{
  *x += in;
  if (*x > 1e20) {{
    *x *= 1e-20; }} }}
int main(void) {{ double x = 1; scale(&x); return 0; }}
""", compiler)
    assert (source.lines[4], source.lines.get(6, 0)) == (1, 0)


def test_members_that_gcc_compares_at_once_have_no_arm_that_seems_missed(checkout):
    source = recorded(checkout, f"""\
struct lexer {{ char next; int token; const char *text; void scan(); }};
volatile int found;
{KEPT} void step() {{ found = found + 1; }}
{KEPT} void lexer::scan()
{{
  if (token == '=' && next == '=') {{
    token = 300;
    step();
  }} else if (token == '!' && next == '=') {{
    token = 301;
    step();
  }}
  found = 0;
}}
lexer all[] = {{ {{ '=', '=' }}, {{ 'x', '=' }}, {{ '=', 'x' }} }};
int main() {{ for (volatile int i = 0; i < 3; i = i + 1) all[i].scan(); }}
""", "g++ -O2", "a.cpp")
    assert "0" not in arms_of(source, 6)
    assert (source.lines[6], source.lines[7]) == (3, 1)


@pytest.mark.parametrize("cc", ["clang", "clang-22"])
def test_a_search_of_a_list_that_succeeds_at_once_has_not_gone_on(checkout, cc):
    source = recorded(checkout, """\
struct class { long pad[7]; struct class *base; };
struct instance { long pad[7]; struct class *class; };
__attribute__((noinline)) _Bool is_a(struct instance *self, struct class *target)
{
  struct class *parent = self->class;
  while (parent != 0) {
    if (parent == target)
      return 1;
    parent = parent->base;
  }
  return 0;
}
struct class root, *volatile wanted = &root;
struct instance one = { .class = &root };
int main(void) { return !is_a(&one, wanted); }
""", f"{cc} -O2")
    assert [source.lines.get(line) for line in (6, 8, 9, 11)] == [1, 1, 0, 0]
