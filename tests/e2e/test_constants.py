"""A constant counts the same however it is spelled, unless its name may mean something else."""
import pytest

from harness.lines import KEPT, arms_of, recorded

CLEAR = f"""\
DECLARATIONS
long all[4096];
{KEPT} void clear(void)
{{
  for (int i = 0; i < BOUND; i++)
    all[i] = 0;
}}
int main() {{ clear(); }}
"""


def cleared(checkout, declarations, bound, cc="g++", name="a.cc"):
    text = CLEAR.replace("DECLARATIONS", declarations).replace("BOUND", bound)
    recorded(checkout, "#include <limits.h>\n#include <stddef.h>\n" + text, f"{cc} -O2", name)
    body, = [row for row in checkout.covtrace("annotate", name).stdout.splitlines()
             if "all[i] = 0" in row]
    return body.split()[0]


@pytest.mark.parametrize("declarations, bound", [
    ("static const int kSize = 255;", "kSize"),
    ("constexpr size_t HALF = 128; constexpr int SIZE = 2 * HALF - 1;", "SIZE"),
    ("struct Table { static constexpr unsigned kRows = 250; }; const int ALL = Table::kRows + 5;",
     "ALL"),
    ("", "UCHAR_MAX"),
])
def test_a_loop_up_to_a_named_constant_has_its_rounds(checkout, declarations, bound):
    assert cleared(checkout, declarations, bound) == "255"


@pytest.mark.parametrize("declarations", [
    "const int kSize = 255; OTHER", "OTHER int kSize = 255;", "int kSize = 255; OTHER",
    "int first = 1, kSize = 255; OTHER"])
def test_a_name_with_two_meanings_is_no_constant(checkout, declarations):
    other = "int other(void) { const int kSize = 9; return kSize; }"
    declarations = declarations.replace("OTHER", other)
    assert cleared(checkout, declarations, "kSize", "gcc", "a.c") in ("1+", "?")


PICK = f"""\
DECLARATIONS
volatile int sink;
{KEPT} int pick(Kind kind, int a, int b)
{{
  if (kind < VALUE)
    a = b;
  return a;
}}
int main(int argc, char **)
{{
  for (int i = argc; i < 11; i++)
    sink = pick(Kind(i), i, argc + 20);
}}
"""


@pytest.mark.parametrize("cc", ["g++", "clang++"])
@pytest.mark.parametrize("declarations, value", [
    ("enum class Other { flow = 3 }; enum class Kind { flow = 7 };", "Kind::flow"),
    ("struct A { enum type { flow = 3 }; }; struct B { enum { flow = 7 }; }; using Kind = int;",
     "B::flow"),
    ("enum class Kind { none };", "static_cast<Kind>(7)"),
    ("using Kind = int; const int kFlow = 7;", "kFlow"),
])
def test_a_select_is_named_by_its_constant(checkout, cc, declarations, value):
    text = PICK.replace("DECLARATIONS", declarations).replace("VALUE", value)
    source = recorded(checkout, text, f"{cc} -O2", "a.cc")
    assert (arms_of(source, 5), source.lines.get(6)) == (["6", "4"], 6)
