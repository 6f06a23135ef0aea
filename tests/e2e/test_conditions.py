"""What a jump asks, and what an inlined call is given, tell tests apart where positions cannot."""
import re

import pytest

from harness.lines import KEPT, arms_at

COMPILERS = pytest.mark.parametrize("cc", ["gcc", "clang"])


@COMPILERS
def test_one_check_of_a_high_range_does_not_say_on_which_side_a_value_fell(checkout, cc):
    arms = arms_at(checkout, {"a.c": f"""\
#include <stdio.h>
volatile int in = 'a';
{KEPT} void see(int c)
{{
  if (c >= 0x660 && c <= 0x669)
    puts("digit");
}}
int main(void) {{ see(in); see(in); }}
"""}, f"{cc} -O2", 5)
    assert arms == "true ? | false ?;  true 0 | false ?"


@COMPILERS
def test_a_table_for_a_chain_of_tests_counts_each_of_them(checkout, cc):
    chain = "\n  else ".join(f"if (kind == {n}) f{n}();" for n in range(3, 11))
    callees = " ".join(f"{KEPT} void f{n}(void) {{ sink += {n}; }}" for n in range(3, 11))
    arms = arms_at(checkout, {"a.c": f"""\
volatile int sink, in = 4;
{callees}
{KEPT} void act(int kind)
{{
  {chain}
  sink = 0;
}}
int main(void) {{ act(in); act(in + 5); act(in + 5); act(in + 6); }}
"""}, f"{cc} -O2", 11)
    assert arms == "true 2 | false 1"


def test_a_select_is_counted_though_its_comparison_lies_in_an_accessor(checkout):
    arms = arms_at(checkout, {"a.cpp": f"""\
struct options {{
  bool is_wide;
  bool wide() const {{ return is_wide; }}
}};
{KEPT} int flags_of(const options &given, int flags, int other)
{{
  if (given.wide())
    flags = other;
  return flags;
}}
volatile bool yes = true;
int main() {{
  options wide{{yes}}, narrow{{!yes}};
  return flags_of(wide, 1, 0) + flags_of(wide, 2, 0) + flags_of(narrow, 0, 1);
}}
"""}, "clang++ -O2", 7)
    assert arms == "one way 2 | one way 1"


# A parameter, what comes before its test, the test, the argument, and whether the test then holds.
MISLEADING_ARGUMENTS = [
    ("bool b", "", "b == 1", "4", True),
    ("unsigned char c", "", "c == 0", "256", True),
    ("signed char c", "", "c < 0", "200", True),
    ("unsigned u", "", "u > -1", "1", False),
    ("unsigned u", "", "u < 5", "-1", False),
    ("long x", "", "x < 0", "~0u", False),
    ("int x", "", "x == 1", "(bool)2", True),
    ("int x", "", "x > LEVEL", "2", False),
    ("int x", "", "x == 3", "THAT_LEVEL", True),
    ("int x", "enum { ON = 2 };", "x == ON", "1", False),
    ("opposite o", "", "o", "1", False),
    ("int x", "clear(x);", "x", "1", False),
    ("int x", "int &same = x; same = 0;", "x", "1", False),
    ("int x", "if (x) return check(x - 1);", "!x", "2", True),
]


@pytest.mark.parametrize("cc", ["g++", "clang++"])
def test_an_argument_decides_no_test_that_sees_another_value(checkout, cc):
    head = """\
#ifndef LEVEL
#define LEVEL 1
#endif
enum { THAT_LEVEL = LEVEL, ON = 1 };
struct opposite { bool is; opposite(int x) : is(!x) {} operator bool() const { return is; } };
inline void clear(int &x) { x = 0; }
int yes, no;
"""
    functions = [f"""\
static inline void check({parameter}) {{ {before}
  if ({test})
    yes += 3;
  else
    no ^= 5;
}}
{KEPT} void call{n}() {{ check({argument}); }}
""".replace("check", f"check{n}")
        for n, (parameter, before, test, argument, _) in enumerate(MISLEADING_ARGUMENTS)]
    calls = "".join(f"call{n}(); " for n in range(len(functions)))
    checkout.write({"a.cpp": head + "".join(functions) + f"int main() {{ {calls}}}\n"})
    checkout.record(f"{cc} -O2 -g -w -DLEVEL=3 a.cpp -o program")
    lines = checkout.sources()["a.cpp"].lines
    wrong = [case for n, case in enumerate(MISLEADING_ARGUMENTS)
             for line, ran in ((10 + 7 * n, case[-1]), (12 + 7 * n, not case[-1]))
             if bool(lines.get(line, ran)) != ran]
    assert wrong == []


RUNS = [("int", "x > 0 && x < 100", "x == 0", -1, [0, 1, 0, 0]),
        ("int", "x != 0 && x < 8", "x == 9", 9, [1, 0, 0, 1]),
        ("unsigned long", "x < 5 || x == -1", "x == 7", -1, [0, 1, 1, 0])]


@pytest.mark.parametrize("cc, kind, test, other, value, truth", [
    *((cc, *run) for cc in ("gcc", "clang") for run in RUNS),
    ("gcc", "int", "x == 10 || x == LIMIT", "x == 7", 20, [0, 1, 1, 0])])
def test_the_arms_of_a_run_are_right_or_open(checkout, cc, kind, test, other, value, truth):
    arms = arms_at(checkout, {"a.c": f"""\
#ifndef LIMIT
#define LIMIT 10
#endif
int total; volatile {kind} sink, in = {value};
{KEPT} void note(int x) {{ sink = x; }}
{KEPT} void see({kind} x)
{{
  if ({test})
    note(1);
  else if ({other})
    total += 3;
  note(0);
}}
int main(void) {{ see(in); }}
"""}, f"{cc} -O2 -DLIMIT=20", 8)
    shown = re.findall(r"(true|false|one way) (\S)", arms)
    assert len(shown) == 4
    assert [count for (name, count), true in zip(shown, truth)
            if name != "one way" and count not in ("?", str(true))] == []


@COMPILERS
def test_the_build_may_give_a_label_another_value(checkout, cc):
    arms = arms_at(checkout, {"a.c": """\
#ifndef FIRST
#define FIRST 5
#define SECOND 10
#endif
volatile int sink, in = 10;
int main(void)
{
  switch (in) {
  case FIRST: sink = 7; break;
  case SECOND: sink = 8; break;
  }
}
"""}, f"{cc} -DFIRST=10 -DSECOND=20", 8)
    assert arms == "case at line 9: 1 | case at line 10: 0 | default 0"


@COMPILERS
def test_the_cases_in_one_macro_do_not_all_run(checkout, cc):
    checkout.write({"a.c": f"""\
volatile int sink, other, in = 2;
static inline void start_1(int value)
{{
  sink = value;
}}
static inline void start_2(int value)
{{
  other += value;
}}
#define START(n) case n: start_##n(in); break;
#define EACH(do_it) do_it(1) do_it(2)
{KEPT} void start(int kind)
{{
  switch (kind) {{
    EACH(START)
  default:
    break;
  }}
}}
int main(void) {{ start(in); }}
"""})
    checkout.record(f"{cc} -O2 -g a.c -o program")
    lines = checkout.sources()["a.c"].lines
    assert (lines[4], lines[8]) == (0, 1)


@COMPILERS
def test_a_header_that_makes_several_functions_calls_only_what_each_one_does(checkout, cc):
    checkout.write({"each.h": f"""\
{KEPT} void NAMED(run_)(void)
{{
  NAMED(step_)();
}}
""", "a.c": """\
volatile int sink, other;
static inline void step_first(void)
{
  sink = 1;
}
static inline void step_second(void)
{
  other = 2;
}
#define NAMED(name) name##first
#include "each.h"
#undef NAMED
#define NAMED(name) name##second
#include "each.h"
int main(int argc, char **argv) { argc > 1 ? run_first() : run_second(); }
"""})
    checkout.record(f"{cc} -O2 -g a.c -o program")
    lines = checkout.sources()["a.c"].lines
    assert (lines[4], lines[8]) == (0, 1)


def test_clangs_jump_at_the_start_of_a_condition_is_its_last_operands(checkout):
    assert arms_at(checkout, {"a.c": f"""\
struct value {{ double real; char tag; }};
#define IS_WHOLE(v) ((v)->tag == 3)
#define AS_REAL(v, r) ((v)->tag == 19 ? ((r) = (v)->real, 1) : IS_WHOLE(v) ? ((r) = 2, 1) : 0)
{KEPT} void put(double x) {{ static volatile double sink; sink = x; }}
{KEPT} int add(struct value *a, struct value *b)
{{
  double x, y;
  if (IS_WHOLE(a) && IS_WHOLE(b)) {{
    put(1);
    return 1;
  }} else if (AS_REAL(a, x) && AS_REAL(b, y)) {{
    put(x + y);
    return 1;
  }}
  return 0;
}}
int main(void)
{{
  struct value a = {{ 1, 3 }}, b = {{ 2, 19 }};
  add(&a, &a); add(&b, &a); add(&b, &b);
}}
"""}, "clang -O2", 8) == "true 1 | false 2;  true 1 | false 0"


@pytest.mark.parametrize("ranges", [120, 300])
def test_no_line_of_a_long_run_of_ranges_is_missed_for_a_value_beyond_them(checkout, ranges):
    operands = "".join(f"    (code >= {100 * n} && code <= {100 * n + 7}) ||"
                       f" code == {100 * n + 9} || code == {100 * n + 20} ||\n"
                       for n in range(1, ranges + 1))
    checkout.write({"a.c": f"""\
{KEPT} int is_listed(int code)
{{
  return
{operands}    code == 3;
}}
int main(int argc, char **argv) {{ return is_listed({100 * ranges} + 50 * argc); }}
"""})
    checkout.record("gcc -O2 -g a.c -o program")
    lines = checkout.sources()["a.c"].lines
    assert {lines.get(line, 1) for line in range(4, ranges + 4)} == {1}
