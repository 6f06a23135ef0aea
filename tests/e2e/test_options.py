"""The reader is not told the compiler's options, nor given the system's headers."""
import pytest

from harness.lines import KEPT, arms_of, recorded

CONFIGURED = """\
#ifdef HAVE_CONFIG_H
#include "config.h"
#endif
#if {condition}
#define NEXT(c, at) c = *at++; if (c > 127) c = widen(c)
#else
#define NEXT(c, at) c = *at++
#endif
int widen(int c) {{ return c << 8; }}
int first(const unsigned char *at) {{
  int c;
  NEXT(c, at);
  return c;
}}
int main(void) {{
#if {shown}
  first("b");
#endif
  return first("a") != 'a';
}}
"""


@pytest.mark.parametrize("option, condition, shown", [
    ("-DWIDE", "defined WIDE", "defined(WIDE) && __linux__"),
    ("-DWIDTH=8", "WIDTH > 4", "WIDTH == 8"),
    ("-DHAVE_CONFIG_H", "FROM_CONFIG", "1"),
    ("", "__BYTE_ORDER__ != __ORDER_BIG_ENDIAN__ && _LP64", "1")])
def test_a_macro_has_the_decisions_that_the_build_gave_it(checkout, option, condition, shown):
    checkout.write({"config.h": "#define FROM_CONFIG 1\n"})
    text = CONFIGURED.format(condition=condition, shown=shown)
    assert arms_of(recorded(checkout, text, f"gcc -w {option}"), 12) == ["2", "0"]


def test_a_declaration_is_listed_though_its_type_is_a_doubtful_macro(checkout):
    lines = recorded(checkout, f"""\
#ifdef TINY
#define WORD short
#else
#define WORD int
#endif
volatile int sink;
{KEPT} void see(int x) {{
  WORD copy = x;
  LIST_OF(int) *none = 0;
  sink = copy + !none;
}}
int main(void) {{ see(1); }}
""", "clang -O2 '-DLIST_OF(type)=type'").lines
    assert [lines.get(line) for line in (8, 9, 10)] == [1, 1, 1]


def test_a_case_may_take_all_32_bits(checkout):
    lines = recorded(checkout, f"""\
volatile unsigned sink, in = 0x80020000u;
{KEPT} void see(unsigned code, int step) {{
  switch (code) {{
  case 0x80010000u:
    step = 7;
    break;
  case 0x80020000u:
    step = 11;
    sink = 1;
    break;
  case 0x80070000u:
    step = 13;
    break;
  }}
  sink = step;
}}
int main(void) {{ see(in, 0); see(in + 0x50000, 0); see(in + 0x50000, 0); }}
""", "clang -O2").lines
    assert [lines.get(line) for line in (5, 8, 12)] == [0, 1, 2]
