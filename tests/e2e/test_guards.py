"""Decisions that have no jump of their own, and whose arms something else tells."""
import pytest

from harness.lines import KEPT, arms_of, recorded

GUARDED = f"""\
#include <stdlib.h>
#define CHECK(p) do {{ if (!(p)) return -1; }} while (0)
int sum;
static int *make(int n)
{{
  if (n > 5)
    return 0;
  int *p = malloc(n);
  if (!p)
    abort();
  return p;
}}
{KEPT} void keep(int *p) {{ sum += !!p; }}
{KEPT} int use(int n)
{{
  int *p = make(n);
  CHECK(p);
  keep(p);
  return 0;
}}
int main(int argc, char **argv) {{ for (int n = argc; n <= LAST; n++) use(n); return 0; }}
"""


@pytest.mark.parametrize("cc", ["gcc -O0", "gcc -O2", "clang -O2"])
@pytest.mark.parametrize("last, arms", [(3, ["3", "0"]), (12, ["5", "7"])])
def test_a_macro_that_may_leave_has_the_way_on_and_then_the_way_out(checkout, cc, last, arms):
    assert arms_of(recorded(checkout, GUARDED, f"{cc} -DLAST={last}"), 17) == arms


def test_a_select_may_read_the_comparison_that_made_its_flag(checkout):
    source = recorded(checkout, f"""\
{KEPT} unsigned long size_for(unsigned bits)
{{
  int is_wide = bits > 8;
  return is_wide ? 65536 : 256;
}}
volatile unsigned long size;
int main(int argc, char **argv) {{ for (int n = argc; n <= 10; n++) size = size_for(n); }}
""", "gcc -O2")
    assert sorted(arms_of(source, 4)) == ["2", "8"]
