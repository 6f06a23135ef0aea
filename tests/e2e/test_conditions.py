"""What a jump asks, and what an inlined call is given, tell tests apart where positions cannot."""
import re

import pytest

KEPT = "__attribute__((noinline))"
COMPILERS = pytest.mark.parametrize("cc", ["gcc", "clang"])


def arms_at(checkout, files, compiler, line):
    """As `annotate` shows them, with ? for an open one."""
    checkout.write(files)
    checkout.record(f"{compiler} -g {next(iter(files))} -o program")
    text = checkout.covtrace("annotate", "-b", next(iter(files))).stdout
    return re.search(rf"^.* {line}  .*\n(?:.*open: .*\n)?.*arms: (.*)", text, re.M)[1]


@COMPILERS
def test_one_check_of_a_range_does_not_say_on_which_side_a_value_fell(checkout, cc):
    arms = arms_at(checkout, {"a.c": f"""\
#include <stdio.h>
volatile int in = 'a';
{KEPT} void see(int c)
{{
  if (c >= '0' && c <= '9')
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


@COMPILERS
def test_a_parameter_that_a_reference_changes_is_no_constant(checkout, cc):
    checkout.write({"a.cpp": f"""\
volatile int sink = 1;
inline void load(int &into) {{ into = sink; }}
{KEPT} void note() {{ sink = 2; }}
static inline void check(int flag)
{{
  load(flag);
  if (flag)
    note();
}}
int main() {{ check(0); }}
"""})
    checkout.record({"gcc": "g++", "clang": "clang++"}[cc] + " -O2 -g a.cpp -o program")
    assert checkout.sources()["a.cpp"].lines[8] == 1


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
