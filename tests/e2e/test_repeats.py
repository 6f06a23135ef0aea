"""What ran once is counted once, however often the debug information comes back to it."""
import pytest

from harness.lines import KEPT, assert_right_or_open, counts, recorded


def test_a_statement_before_a_loop_that_shares_its_body_is_no_round(checkout):
    source = recorded(checkout, f"""\
{KEPT} const char *skip(const char *p)
{{
  if (*p == '.') {{
    p++;
    while (*p >= '0' && *p <= '9')
      p++;
  }}
  return p;
}}
int main(int argc, char **argv) {{ return !*skip(".x" + argc - 1); }}
""", "gcc -Os")
    assert counts(source, 4, 5, 6) == [1, 1, 0]


@pytest.mark.parametrize("cc", ["clang -O2", "gcc -O2 -flto"])
def test_instructions_out_of_order_are_no_second_round(checkout, cc):
    source = recorded(checkout, f"""\
typedef unsigned char byte; byte dst[64], cover[16] = {{ 1, 2, 3 }};
static inline int div255(int x) {{ return ((x + 1) * 257) >> 16; }}
{KEPT} void blend(byte *dst, int count, byte *cover, int cr, int cg, int ca)
{{
  for (int i = 0; i < count; i++) {{
    int a = div255(cover[0] * ca);
    int r = div255(cr * a);
    int g = div255(cg * a);
    r += div255((255 - a) * dst[0]);
    g += div255((255 - a) * dst[1]);
    dst[0] = r;
    dst[1] = g;
    cover++;
    dst += 4;
  }}
}}
int main(int argc, char **argv) {{ blend(dst, argc + 2, cover, argc, argc + 7, argc + 9); }}
""", cc)
    assert counts(source, 2, 5, 6, 12) == [15, 4, 3, 3]


def test_the_mark_of_a_for_at_its_next_round_is_no_round_of_the_loop_around_it(checkout):
    source = recorded(checkout, f"""\
#include <cstdio>
{KEPT} void show(int rows, int columns)
{{
  for (int y = 0; y < rows; y++)
    for (int x = 0; x < columns; x++)
      for (int z = 0; z < columns; z++)
        std::printf("%d", x + y);
}}
int main(int argc, char **) {{ show(argc + 1, argc + 2); }}
""", "g++ -O2", "a.cpp")
    assert counts(source, 4, 5, 6, 7) == [3, 8, 24, 18]


def test_a_comparator_that_a_library_inlines_is_called_once(checkout):
    source = recorded(checkout, """\
#include <algorithm>
#include <string>
#include <vector>
std::vector<std::string> names = { "bc", "a" };
int main() {
  auto shorter = [](const auto &left, const auto &right) {
    return left.size() == right.size() ? left < right : left.size() < right.size();
  };
  std::sort(names.begin(), names.end(), shorter);
}
""", "g++ -O2", "a.cpp")
    assert counts(source, 6, 7) == [1, 1]


def test_a_call_that_clang_inlines_without_a_place_is_not_also_a_vanished_one(checkout):
    checkout.write({"a.c": """\
void flush(int is_last);
volatile int mode, size;
int main(void)
{
  for (int i = 0; i < 2; i++) {
    if (mode && size)
      flush(mode == 2);
    else if (size < 9)
      flush(0);
  }
}
""", "b.c": """\
volatile int blocks, ends;
void flush(int is_last)
{
  blocks++;
  if (is_last)
    ends++;
  for (int i = 0; i < blocks; i++)
    ends += i;
}
"""})
    checkout.record("clang -O2 -flto -g a.c b.c -o program")
    assert counts(checkout.sources()["b.c"], 4, 5) == [2, 2]


@pytest.mark.parametrize("cc", ["g++ -O2 -flto", "clang++ -O2"])
def test_a_constructor_is_not_missed_if_a_member_has_run(checkout, cc):
    source = recorded(checkout, f"""\
#include <memory>
struct Shape {{ virtual int size() = 0; virtual ~Shape() {{}} }};
struct Square : Shape {{
  int side;
  Square(int side) : side(side) {{}}
  {KEPT} int size() override {{ return side * side; }}
}};
Shape *volatile kept;
int main(int argc, char **) {{
  if (argc > 5)
    kept = new Square(argc);
  auto square = std::make_shared<Square>(argc);
  kept = square.get();
  return kept->size() != 1;
}}
""", cc, "a.cpp")
    assert_right_or_open(source, {5: 1})
