"""What compilers do that are newer than Debian's defaults, and what newer standards allow."""
import re

import pytest

from harness.lines import KEPT, arms_of, assert_right_or_open, counts, recorded

CLANG = "clang-22 -O2"


def test_the_merged_tail_of_two_inlined_calls_is_no_third_call(checkout):
    source = recorded(checkout, f"""\
#include <stdlib.h>
struct value {{ void *parent; int type, truth; }};
static struct value *boolean(int truth)
{{
  struct value *made = malloc(sizeof(*made));
  if (!made)
    return NULL;
  made->parent = NULL;
  made->type = 6;
  made->truth = truth;
  return made;
}}
{KEPT} struct value *parse(const char **text)
{{
  if (**text == 't') {{
    *text += 4;
    return boolean(1);
  }} else if (**text == 'f') {{
    *text += 5;
    return boolean(0);
  }}
  return NULL;
}}
const char *text = "truefalsetrue";
struct value *volatile last;
int main(void) {{ while (*text) last = parse(&text); }}
""", CLANG)
    assert counts(source, 3, 5, 6) == [3, 3, 3]
    assert_right_or_open(source, {7: 0, 8: 3, 9: 3, 10: 3, 11: 3})


def test_a_switch_on_powers_of_two_is_not_counted_by_their_exponents(checkout):
    source = recorded(checkout, f"""\
enum option {{ BEAUTIFY = 1, INDENT = 2, PRINT = 4, VALIDATE = 8, ESCAPE = 16 }};
volatile int flags, indent, print, refused;
{KEPT} void configure(enum option option)
{{
  switch (option) {{
  case BEAUTIFY:
  case VALIDATE:
  case ESCAPE:
    flags |= option;
    break;
  case INDENT:
    indent++;
    break;
  case PRINT:
    print += 2;
    break;
  default:
    refused += 3;
  }}
}}
int main(int argc, char **argv) {{ configure(argc); configure(argc * 8); configure(argc * 2); }}
""", CLANG)
    assert source.lines[9] == 2
    assert_right_or_open(source, {12: 1, 15: 0, 18: 0})


def test_the_start_of_a_split_part_is_counted_once(checkout, new_gcc):
    source = recorded(checkout, f"""\
#include <stdio.h>
volatile int sink;
static void check(const char *text, int size)
{{
  if (size == 0)
    return;
  int first = 0;
  if (puts(text) < first)
    fprintf(stderr, "%s %d\\n", text, size);
  if (puts(text + 1) < first)
    fprintf(stderr, "%d %s\\n", size, text);
  printf("%d %s %d\\n", size, text, sink);
}}
{KEPT} void one(int size) {{ check("one", size); sink++; }}
{KEPT} void two(int size) {{ check("two", size); sink--; }}
{KEPT} void six(int size) {{ check("six", size); sink *= 2; }}
int main(int argc, char **argv) {{ one(argc); two(argc); six(argc - 1); }}
""", f"{new_gcc}/gcc -O2")
    assert counts(source, 5, 6, 7, 8, 10) == [3, 1, 2, 2, 2]


def test_the_guesses_at_a_virtual_call_are_not_missed(checkout, new_gcc):
    source = recorded(checkout, f"""\
struct Node {{
  virtual bool is_text() const
  {{
    return false;
  }}
}};
struct Text : Node {{
  bool is_text() const override
  {{
    return true;
  }}
}};
Node node;
Text text;
Node *nodes[] = {{ &node, &text, &text }};
volatile int sink;
{KEPT} void visit(const Node *visited)
{{
  if (visited->is_text())
    sink++;
}}
int main() {{ for (Node *each : nodes) visit(each); }}
""", f"{new_gcc}/g++ -O2", "a.cpp")
    assert source.lines[19] == 3
    assert 0 not in counts(source, 4, 10)


def test_the_headers_of_a_sysroot_are_the_systems(checkout):
    checkout.write({
        "root/usr/include/assert.h": "#define assert(x) ((void)0)\n",
        "root/usr/include/tiny.h": "static inline int twice(int x)\n{\n  return 2 * x;\n}\n"})
    source = recorded(checkout, """\
#include <assert.h>
#include <tiny.h>
int main(int argc, char **argv)
{
  assert(argc > 0);
  return twice(argc) - 2;
}
""", "gcc -O0 -idirafter root/usr/include")
    assert source.lines.get(5) == 1 and len(source.arms) == 2


def test_an_inlined_call_that_the_debug_information_omits_is_not_missed(checkout):
    """gcc 16 loses a few. Here all become plain blocks."""
    checkout.write({"a.cpp": """\
#include <cstdio>
struct Print {
  void operator()(int value) const
  {
    if (value > 1)
      std::puts("many");
    std::printf("%d\\n", value);
    std::fflush(stdout);
  }
};
int main(int argc, char **) { Print print; print(argc); }
"""})
    checkout.record("g++ -O2 -g -dA -S a.cpp && "
                    "sed -i '/TAG: DW_TAG_inlined_subroutine/s/0x1d/0xb/' a.s && "
                    "g++ a.s -o program")
    text = checkout.covtrace("annotate", "a.cpp").stdout
    assert re.findall(r"^ *(\S+) +[78]  ", text, re.M) == ["?", "?"]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_what_runs_only_in_the_compiler_is_not_listed(checkout, level):
    source = recorded(checkout, f"""\
#include <type_traits>
volatile int sink;
{KEPT} constexpr int first(int n)
{{
  if consteval {{
    return n < 2 ? n : 2;
  }} else {{
    sink = n;
  }}
  if !consteval {{
    sink = 2;
  }} else {{
    return 4;
  }}
  if (std::is_constant_evaluated())
    return 3;
  if constexpr (std::is_constant_evaluated())
    return n;
  return 5;
}}
int main(int argc, char **) {{ return first(argc) - 1; }}
""", f"g++ -std=c++23 -w {level}", "a.cpp")
    assert counts(source, 6, 8, 11, 13, 16, 18, 19) == [None, 1, 1, None, None, 1, None]
    assert not source.arms


@pytest.mark.parametrize("cc", ["g++ -O0", "clang++ -O0", "g++ -O2"])
def test_a_defaulted_comparison_has_no_branches(checkout, cc):
    source = recorded(checkout, f"""\
#include <compare>
struct Point {{
  int x, y;
  {KEPT} auto operator<=>(const Point &) const = default;
}};
int main(int argc, char **) {{ return Point{{ argc, 2 }} > Point{{ 3, 4 }}; }}
""", f"{cc} -std=c++20", "a.cpp")
    assert source.lines[4] == 1 and not source.arms


def test_a_break_and_a_continue_may_name_their_loop(checkout, new_gcc):
    source = recorded(checkout, """\
volatile int sink;
int main(int argc, char **argv)
{
  typeof_unqual(argc) last = 4;
outer: rows:
  for (int i = 0; i < 10; i++) {
    for (int j = 0; j < 3; j++) {
      if (j == argc)
        continue rows;
      if (i == last)
        break outer;
    }
    sink = -1;
  }
}
""", f"{new_gcc}/gcc -std=gnu2y")
    assert counts(source, 6, 7, 8, 9, 10, 11, 13) == [5, 9, 9, 4, 5, 1, 0]


def test_a_macro_for_if_constexpr_decides_nothing(checkout):
    source = recorded(checkout, """\
#ifdef __cpp_if_constexpr
#define IF_CONSTEXPR if constexpr
#else
#define IF_CONSTEXPR if
#endif
template <bool is_strict> int parse(int value)
{
  IF_CONSTEXPR (is_strict) {
    return -value;
  }
  return value - 1;
}
int main(int argc, char **) { return parse<false>(argc); }
""", "g++ -O0", "a.cpp")
    assert counts(source, 9, 11) == [None, 1] and not source.arms


def test_a_test_before_a_split_part_takes_the_arm_that_leads_there(checkout):
    source = recorded(checkout, f"""\
#include <stdio.h>
volatile int sink;
static void check(const char *text)
{{
  if (!text)
    return;
  if (puts(text) < 0)
    fprintf(stderr, "%s %d\\n", text, sink);
  if (puts(text + 1) < 0)
    fprintf(stderr, "%d %s\\n", sink, text);
  printf("%s %d\\n", text, sink);
}}
{KEPT} void one(void) {{ check("one"); sink++; }}
{KEPT} void two(void) {{ check("two"); sink--; }}
{KEPT} void any(const char *text) {{ check(text); sink *= 2; }}
int main(int argc, char **argv) {{ one(); two(); if (argc > 1) any(argv[1]); }}
""", "gcc -O2")
    assert arms_of(source, 5) == ["0", "2"]
