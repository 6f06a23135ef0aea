"""A call runs no function of the sources that merely has its name."""
import pytest

from harness.lines import IN_C, IN_CPLUSPLUS, KEPT, counts, recorded


@IN_C
def test_a_parameter_hides_a_function(checkout, cc):
    source = recorded(checkout, f"""\
int compare(int a, int b) {{ return a - b; }}
static int visit(int a) {{ return a + 1; }}
volatile int in = 3;
int unused(void) {{ return visit(in); }}
typedef int visitor(int);
{KEPT} int best(int (*compare)(int, int), visitor *visit)
{{
  int n = compare(in, 2);
  return n + visit(in);
}}
static int after(int a, int b) {{ return a > b; }}
static int same(int a) {{ return a; }}
int (*volatile order)(int, int) = after, (*volatile each)(int) = same;
int main(void) {{ return best(order, each) - 4; }}
""", cc)
    assert counts(source, 1, 2, 8) == [0, 0, 1]


@IN_CPLUSPLUS
def test_a_variable_hides_a_function(checkout, cc):
    source = recorded(checkout, """\
int score(int k) { return k + 2; }
int rank(int k) { return k + 4; }
int count(int k) { return k + 9; }
#include <functional>
volatile int in = 3;
template <class F> int each(F rank) { return [&] { return rank(in); }(); }
int main() {
  std::function<int(int)> score = [](int k) { return k; };
  int count(in);
  in = score(count);
  in = each([](int k) { return k; });
}
""", cc, "a.cpp")
    assert counts(source, 1, 2, 3) == [0, 0, 0]


@IN_C
def test_a_variable_hides_a_function_only_within_its_block(checkout, cc):
    source = recorded(checkout, """\
static int limit(void) { return 7; }
volatile int in;
int main(void)
{
  { int limit = in; in = limit; }
  in = limit();
  return 0;
}
""", cc)
    assert source.lines[1] == 1


@IN_CPLUSPLUS
def test_a_call_of_the_library_runs_no_namesake(checkout, cc):
    source = recorded(checkout, """\
namespace text {
int isspace(const char *s) { return s[0] == ' '; }
int abs(const char *s) { return s[0] & 127; }
}
struct Range { int high; int max(int, int) const; static int lowest(); };
int Range::max(int a, int b) const { return a + b + high; }
int Range::lowest() { return 1; }
#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <limits>
using namespace std;
volatile int in = 3;
int main() {
  in = ::isspace(in);
  in = abs(in);
  in = max(+in, 2);
  in = numeric_limits<int>::lowest();
}
""", cc, "a.cpp")
    assert counts(source, 2, 6) == [0, 0]
    assert not any(counts(source, 3, 7))


@IN_CPLUSPLUS
def test_a_virtual_call_does_not_run_the_member_that_is_overridden(checkout, cc):
    source = recorded(checkout, f"""\
volatile int in = 3;
struct Visitor {{
  {KEPT} int walk() {{ return visit(in) + 1; }}
  virtual int visit(int) {{ return -1; }}
  virtual ~Visitor() {{}}
}};
struct Adder : Visitor {{
  int visit(int k) override {{ return k + in; }}
}} adder;
Visitor *volatile visitor = &adder;
int main() {{ return visitor->walk() - 7; }}
""", cc, "a.cpp")
    assert (source.lines.get(4, 0), source.lines[8]) == (0, 1)


@IN_CPLUSPLUS
def test_a_friend_in_a_class_is_called_from_outside(checkout, cc):
    source = recorded(checkout, """\
struct Unit {
  friend int weight(Unit) { return 7; }
};
volatile int in;
int main() { in = weight(Unit()); }
""", cc, "a.cpp")
    assert source.lines[2] == 1


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_an_exported_function_that_became_a_constant_is_not_missed(checkout, cc):
    checkout.write({"values.c": """\
static long boxed(int type, long data) { return (long)type << 48 | data; }
long undefined(void) { return boxed(3, 0); }
long scaled(long value) { return value * value + 5; }
""", "a.c": """\
#include "values.c"
volatile long in;
int main(void) { in = undefined(); in = scaled(in >> 48); return 0; }
"""})
    checkout.record(f"{cc} -g -O2 a.c -o program")
    assert checkout.sources()["values.c"].lines.get(2, 1) == 1


@IN_CPLUSPLUS
def test_a_call_that_an_exception_forestalled_has_not_run(checkout, cc):
    source = recorded(checkout, f"""\
static int plus(int k) {{ return k + 30; }}
volatile int in = 3;
{KEPT} int checked(int k) {{ if (k == in) throw 1; return k; }}
{KEPT} void update() {{
  in = plus(checked(in));
}}
int main() {{ try {{ update(); }} catch (int) {{}} }}
""", cc, "a.cpp")
    assert (source.lines.get(1, 0), source.lines[5]) == (0, 1)


@IN_CPLUSPLUS
def test_a_call_that_only_the_compiler_works_out_has_not_run(checkout, cc):
    source = recorded(checkout, """\
constexpr int argument(int k) { return k + 1; }
constexpr int bound(int k) { return k + 2; }
constexpr int enumerator(int k) { return k + 3; }
int measured(int k) { return k + 4; }
int typed(int k) { return k + 5; }
static int index(int k) { return k - 3; }
#include <array>
#include <typeinfo>
volatile int in = 3;
int unused() { return argument(in) + bound(in) + enumerator(in); }
int main() {
  std::array<int, argument(1)> pair{};
  volatile int row[bound(1)];
  enum Kind : int { LAST = enumerator(1) };
  row[index(in)] = pair[in % 2] + LAST;
  in = sizeof measured(in) + row[0];
  in = typeid(typed(in)) == typeid(int);
}
""", cc, "a.cpp")
    assert not any(counts(source, 1, 2, 3, 4, 5))
    assert source.lines[6] == 1


MEMBERS = f"""\
#include <string>
struct Box {{
  int side;
  int width_in_cells() const {{
    return side;
  }}
  const char *c_str() const {{
    return side ? "box" : "";
  }}
}};
volatile int in = 3;
{KEPT} int area(const Box &a, const Box &b) {{ return a.width_in_cells() * b.width_in_cells(); }}
{KEPT} int twice(const Box &a) {{ return a.width_in_cells() + a.width_in_cells(); }}
{KEPT} int first(const std::string &text) {{ return *text.c_str(); }}
int main()
{{
  Box box{{ in }};
  if (in > 5)
    return *box.c_str();
  return area(box, box) + twice(box) + first("") - 15;
}}
"""


@IN_CPLUSPLUS
def test_a_member_runs_with_each_call_unless_the_library_has_its_name(checkout, cc):
    source = recorded(checkout, MEMBERS, cc, "a.cpp")
    assert source.lines[5] == 4
    assert not source.lines.get(8)


def test_a_data_member_that_is_called_does_not_run_a_method_of_its_name(checkout):
    source = recorded(checkout, """\
volatile int sink;
struct Unused {
  int n;
  int hash() const { return n + 6; }
};
struct Hasher { int operator()() const { return 1; } };
struct Table { Hasher hash; };
__attribute__((noinline)) int ask(Table &table) { return table.hash(); }
int main() { Table table; sink = ask(table); }
""", "clang++ -O2", "a.cpp")
    assert source.lines[8] == 1
    assert not source.lines.get(4)
