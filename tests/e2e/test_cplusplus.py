"""C++ whose code, or whose names, are not where its source would suggest."""
import re

import pytest

from harness.lines import KEPT, recorded

COMPILERS = pytest.mark.parametrize("cc", ["g++", "clang++"])


def functions_of(checkout):
    """The calls of each, in the order of the source."""
    text = checkout.covtrace("export", "-f", "lcov").stdout
    return [int(calls) for calls in re.findall(r"^FNDA:(\d+),", text, re.M)]


def test_a_wrong_guess_at_a_virtual_calls_target_has_not_run(checkout):
    shape = "struct shape { virtual int sides() const = 0; };\n"
    checkout.write({"b.cpp": shape + """\
struct square : shape { int sides() const override { return 4; } };
shape *other() { return new square; }
""", "a.cpp": shape + f"""\
volatile int sink;
struct frame : shape {{
  shape *inner;
  int sides() const override {{
    sink = 1;
    return inner->sides();
  }}
}};
shape *other();
{KEPT} int ask(shape *any) {{ return any->sides() + 1; }}
int main(int argc, char **) {{ static frame unused; return ask(argc > 5 ? &unused : other()) - 5; }}
"""})
    checkout.record("g++ -O2 -g a.cpp b.cpp -o program")
    lines = checkout.sources()["a.cpp"].lines
    assert [lines.get(line) for line in (5, 6, 7, 11)] == [0, 0, 0, 1]


@COMPILERS
@pytest.mark.parametrize("before, after", [("", ""), ("static ", " object")])
def test_the_members_of_a_local_class_do_not_run_where_it_is_defined(checkout, cc, before, after):
    source = recorded(checkout, f"""\
volatile int sink;
int main(int argc, char **) {{
  {before}struct reporter {{
    void report(int *status) {{
      if (status && *status)
        sink = status ? 1 : 2;
    }}
  }}{after};
  if (argc > 5)
    reporter().report(&argc);
}}
""", cc, "a.cpp")
    assert [source.lines.get(line) for line in (4, 5, 6, 9)] == [0, 0, 0, 1]


@COMPILERS
def test_the_copies_of_a_function_with_internal_linkage_are_one_function(checkout, cc):
    recorded(checkout, """\
volatile int sink;
namespace {
struct box { int twice(int x) { return 2 * x + sink; } };
template <class T> T thrice(T x) { return 3 * x + sink; }
}
static int half(int x) { return x / 2 + sink; }
auto volatile member = &box::twice;
int (*volatile hooks[])(int) = { thrice<int>, half };
int main(int argc, char **) {
  box b;
  sink = (b.*member)(0) + hooks[0](0) + hooks[1](0);
  return argc > 5 ? b.twice(argc) + thrice(argc) : half(argc) * sink;
}
""", f"{cc} -O2", "a.cpp")
    assert functions_of(checkout) == [1, 1, 2, 1]


def test_a_for_over_a_range_counts_each_round_once(checkout):
    lines = recorded(checkout, f"""\
#include <map>
volatile int sink;
{KEPT} void note(int x) {{ sink = x; }}
{KEPT} void see(const std::map<int, int> &all) {{
  for (auto &item : all) {{
    note(item.second);
  }}
}}
int main() {{ see({{ {{1, 2}}, {{2, 3}}, {{3, 4}}, {{4, 5}} }}); }}
""", "g++ -O2", "a.cpp").lines
    assert (lines.get(5), lines.get(6)) == (5, 4)


def test_the_split_part_of_a_function_with_a_bare_name_is_not_another_call(checkout):
    lines = recorded(checkout, """\
volatile int sink;
struct visitor;
struct node { virtual void accept(visitor &) { sink = 1; } } leaf;
struct left { node *next; } l = { &leaf }; struct right { node *next; };
struct visitor { virtual void visit(left &) = 0; virtual void visit(right &) = 0; };
int main() {
  struct finder : visitor {
    int found = 0;
    void visit(left &at) override {
      if (!found) at.next->accept(*this);
    }
    void visit(right &at) override {
      if (!found) at.next->accept(*this);
    }
  } mine;
  visitor *volatile any = &mine;
  any->visit(l);
}
""", "g++ -O2", "a.cpp").lines
    assert [lines.get(line) for line in (9, 10, 12, 13)] == [1, 1, 0, 0]


@COMPILERS
def test_a_constrained_template_has_its_statements(checkout, cc):
    lines = recorded(checkout, f"""\
volatile int sink, in = 1;
{KEPT} int note(int x) {{ return sink = x; }}
template <class T> requires (sizeof(T) > 1) && (sizeof(T) < 9)
int leading(T t) {{
  if (t)
    return note(1);
  return note(2) + 1;
}}
template <class T> int trailing(T t) requires requires (T u) {{ -u; }} && requires {{ t + 1; }} {{
  if (!t)
    return note(3) + 2;
  return note(4);
}}
int main() {{ return leading(in) + trailing(in) != 5; }}
""", f"{cc} -O2 -std=c++20", "a.cpp").lines
    assert [lines.get(line) for line in (5, 6, 7, 10, 11, 12)] == [1, 1, 0, 1, 0, 1]


@COMPILERS
def test_a_lambda_that_left_no_code_is_open_and_not_absent(checkout, cc):
    recorded(checkout, """\
template <class F> bool holds(F f) { return f(3); }
int main() {
  return holds([](int x) {
    return x > 7;
  });
}
""", f"{cc} -O2", "a.cpp")
    text = checkout.covtrace("annotate", "a.cpp").stdout
    assert re.search(r"^ *(\?|1\+?) +4 +return x > 7", text, re.M)


@COMPILERS
def test_what_only_a_dropped_function_used_is_missed(checkout, cc):
    lines = recorded(checkout, """\
volatile int sink;
inline int helper(int x) {
  return sink = x;
}
struct writer {
  writer(int n) {
    for (int i = 0; i < n; i++)
      sink = i;
  }
};
int unused(int n) {
  writer out(n);
  return helper(n);
}
int main() { return sink; }
""", f"{cc} -O2 -flto", "a.cpp").lines
    assert [lines.get(line) for line in (3, 8, 12, 15)] == [0, 0, 0, 1]


@pytest.mark.parametrize("compiler", ["g++ -O0", "g++ -O2", "clang++ -O2"])
@pytest.mark.parametrize("option", ["-I", "-isystem"])
def test_the_message_of_a_check_that_held_has_not_run(checkout, compiler, option):
    checkout.write({"sdk/check.h": """\
struct Failure { Failure &operator<<(long); };
#define CHECK(x) if (x) ; else Failure()
""", "b.cpp": """\
#include <check.h>
volatile long said;
Failure &Failure::operator<<(long value) { said = value; return *this; }
""", "a.cpp": """\
#include <check.h>
volatile int in;
long next() { return in + 1; }
int main(int argc, char **)
{
  CHECK(argc == 1)
    << next() << 1;
  CHECK(argc == 2)
    << next() << 2;
  return in;
}
"""})
    checkout.record(f"{compiler} -g {option} sdk a.cpp b.cpp -o program")
    lines = checkout.sources()["a.cpp"].lines
    assert [lines[line] for line in range(6, 11)] == [1, 0, 1, 1, 1]


@COMPILERS
def test_what_initialises_a_static_runs_once_though_it_is_inlined(checkout, cc):
    source = recorded(checkout, f"""\
volatile int in;
static int measure()
{{
  return in + 1;
}}
{KEPT} int width()
{{
  static int known = measure();
  return known;
}}
int main() {{ return width() + width() + width() - 3; }}
""", f"{cc} -O2", "a.cpp")
    assert [source.lines[line] for line in (4, 8, 9)] == [1, 3, 3]


def test_a_header_that_c_includes_too_has_its_classes_listed(checkout):
    checkout.write({"both.h": """\
int start(void);
#if defined(__cplusplus)
struct Box {
  volatile int size;
  int grow(int by) { return size += by; }
  virtual int shrink() { return size--; }
};
#endif
""", "a.c": '#include "both.h"\nint start(void) { return 1; }\n', "b.cpp": """\
#include "both.h"
int main(int argc, char **) { Box box; box.size = 0; return box.grow(argc) - 1; }
"""})
    checkout.record("gcc -g -O2 a.c b.cpp -lstdc++ -o program")
    assert dict(checkout.sources()["both.h"].lines) == {5: 1, 6: 0}


@COMPILERS
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_the_members_that_the_compiler_writes_make_no_line_of_the_class(checkout, cc, level):
    source = recorded(checkout, f"""\
volatile int in;
{KEPT} int next() {{ return in = in + 1; }}
struct Base {{ virtual ~Base() {{ in = 0; }} }};
struct Box : Base {{
  int size = next();
}};
Base *volatile box;
int main() {{ box = new Box; delete box; }}
""", f"{cc} {level}", "a.cpp")
    assert (source.lines.get(4), source.lines.get(5, 1)) == (None, 1)


def test_a_constructor_that_gcc_splits_and_joins_again_runs_once(checkout):
    source = recorded(checkout, """\
volatile int sink;
__attribute__((noipa)) void note(int kind) { sink = kind; }
struct Value {
  Value(int kind);
  int kind;
};
Value::Value(int kind) : kind(kind)
{
  if (kind == 0)
    return;
  note(1); note(2); note(3); note(4); note(5); note(6); note(7); note(8);
}
int main(int argc, char **)
{
  for (int kind = argc - 1; kind < 3; kind++)
    Value value(kind);
}
""", "g++ -O2 -fPIC", "a.cc")
    assert [source.lines.get(line) for line in (7, 9, 11)] == [3, 3, 2]


@pytest.mark.parametrize("cc", ["g++", "clang++", "g++ -O2", "clang++ -O2"])
def test_the_head_of_a_lambda_that_never_ran_is_no_hit(checkout, cc):
    source = recorded(checkout, f"""\
#include <cstdio>
template <class Action> {KEPT} int each(int count, Action action)
{{
  for (int i = 1; i < count; i++)
    action(i);
  return 0;
}}
int main(int count, char **)
{{
  return each(count,
              [](int i) {{
                std::printf("%d", i);
              }});
}}
""", cc, "a.cpp")
    assert [source.lines[line] for line in (10, 11, 12)] == [1, 0, 0]
