"""Functions that have no code of their own: dropped, folded, or inlined without a trace."""
import pytest

from harness.lines import KEPT, recorded


@pytest.mark.parametrize("cc", ["gcc", "clang", "clang -gdwarf-4"])
def test_a_file_that_lto_dropped_is_missed(checkout, cc):
    """Without a type to describe, clang would leave the unit out."""
    checkout.write({"a.c": "int main(void) { return 0; }\n",
                    "b.c": "enum { ONE } one; int unused(int x)\n{\n#ifndef SMALL\n"
                           "  x *= 3;\n#endif\n  return x;\n}\n"})
    checkout.record(f"{cc} -g -O2 -flto a.c b.c -o program")
    source = checkout.sources()["b.c"]
    assert (source.lines[4], source.lines[6], dict(source.calls)) == (0, 0, {"unused": 0})


@pytest.mark.parametrize("is_new", [False, True], ids=["default", "new"])
def test_members_that_gcc_folded_are_not_credited_to_the_other_class(checkout, request, is_new):
    folder = f"{request.getfixturevalue('new_gcc')}/" if is_new else ""
    members = """\
struct NAME { static int skip(Text &); static int twice(Text &); };
int NAME::skip(Text &text)
{
  while (text.at != text.end && *text.at == ' ')
    text.at++;
  return text.at != text.end;
}
int NAME::twice(Text &text)
{
  int first = skip(text);
  return first + skip(text);
}
"""
    source = recorded(checkout, f"""\
struct Text {{ const char *at, *end; }};
{members.replace("NAME", "Old")}{members.replace("NAME", "New")}\
const char *volatile in = "  a";
int main() {{ Text text{{ in, in + 3 }}; return New::twice(text) - 2; }}
""", f"{folder}g++ -O2", "a.cpp")
    assert (source.lines.get(6, 0), source.lines.get(12, 0)) == (0, 0)
    assert (source.lines.get(18, 2), source.lines.get(24, 1)) == (2, 1)
    assert source.lines[27] == 1


def test_a_function_that_vanished_beside_a_library_call_has_run(checkout):
    source = recorded(checkout, f"""\
#include <ctype.h>
static inline bool is_wide(char c)
{{
  return (c & 0x80) != 0;
}}
static inline bool is_space(char c)
{{
  return !is_wide(c) && isspace(static_cast<unsigned char>(c));
}}
{KEPT} const char *skip(const char *at)
{{
  while (is_space(*at))
    at++;
  return at;
}}
const char *volatile in = " a";
int main() {{ return *skip(in) != 'a'; }}
""", "g++ -O2", "a.cpp")
    assert (source.lines[4], source.lines[8]) == (2, 2)


def test_a_virtual_member_is_listed_though_its_table_was_dropped(checkout):
    source = recorded(checkout, """\
struct Visitor {
  virtual bool enter(int) { return true; }
  virtual bool leave(int) { return true; }
};
struct Printer : Visitor {
  bool enter(int) override;
};
bool Printer::enter(int depth) { return depth > 1; }
struct Counter : Printer {
  bool leave(int) override { return false; }
};
Visitor *volatile chosen = new Counter;
int main(int argc, char **) { return chosen->enter(argc); }
""", "clang++ -O2", "a.cpp")
    assert [source.lines.get(line) for line in (2, 3, 8)] == [0, 0, 1]


@pytest.mark.parametrize("cc", ["g++", "clang++"])
def test_a_lambda_hides_a_function_of_its_name(checkout, cc):
    source = recorded(checkout, """\
volatile int in;
struct Reader {
  int skip(int n);
};
int Reader::skip(int n) { return n + in; }
int main()
{
  auto skip = [&](int n) { in = n; };
  auto twice = [&] { skip(1); skip(0); };
  twice();
  return in;
}
""", f"{cc} -O2", "a.cpp")
    assert (source.lines[5], source.lines[10]) == (0, 1)


@pytest.mark.parametrize("compiler", ["g++ -O0", "g++ -O2", "clang++ -O2"])
def test_making_a_closure_does_not_reach_its_line(checkout, compiler):
    source = recorded(checkout, f"""\
volatile int in;
template <class F> {KEPT} void if_asked(F &f) {{ if (in) f(); }}
int main(int argc, char **)
{{
  auto complain = [&] {{ in = argc; }};
  if_asked(complain);
}}
""", compiler, "a.cpp")
    assert (source.lines[5], source.lines[6]) == (0, 1)


def test_a_function_in_capitals_is_no_macro(checkout):
    source = recorded(checkout, f"""\
struct object {{ int size; }} one;
static inline struct object *AS_OBJECT(void *base)
{{
  return base;
}}
{KEPT} int size_of(void *base) {{ return AS_OBJECT(base)->size; }}
void *volatile in = &one;
int main(void) {{ return size_of(in) + size_of(in); }}
""", "clang -O2")
    assert source.lines[4] == 2


def test_an_empty_destructor_that_vanished_is_not_missed(checkout):
    source = recorded(checkout, """\
struct Shape {
  virtual ~Shape();
};
Shape::~Shape() {}
volatile int closed;
struct Square : Shape {
  ~Square() override { closed = 1; }
};
Shape *volatile shape = new Square;
int main() { delete shape; }
""", "clang++ -O2", "a.cpp")
    assert (source.lines.get(4, 1), source.lines[7]) == (1, 1)


def test_a_template_that_nothing_uses_is_not_listed_beside_a_function_that_vanished(checkout):
    source = recorded(checkout, """\
template <class T> struct Pool {
  T take(int n) { while (n--) last += n; return last; }
  T last;
};
static int one() { return 1; }
int main(int argc, char **) { return argc - one(); }
""", "clang++ -O2", "a.cpp")
    assert dict(source.lines) == {5: 1, 6: 1}


def test_a_function_that_lto_dropped_is_missed_if_a_build_has_to_opt_out_of_it(checkout):
    source = recorded(checkout, """\
int puts(const char *); int unused(const char *x) { return puts(x) + 1; }
#ifndef LIB_NO_STDIO
int load(int x)
{
  return x * 3;
}
#endif
#ifndef HAVE_QUINTUPLE
int quintuple(int x)
{
  return x * 5;
}
#endif
#ifndef LIB_SMALL
#define LIB_HAS_SAVE
#endif
#if defined(_WIN32) || defined(LIB_TINY)
#elif defined(LIB_HAS_SAVE)
int save(int x)
{
  return x * 7;
}
#endif
int main(void) { return 0; }
""", "clang -O2 -flto -DHAVE_QUINTUPLE")
    assert [source.lines.get(line) for line in (3, 5, 9, 11, 19, 21)] == [0, 0, None, None, 0, 0]


def test_a_folded_function_that_ran_through_a_pointer_is_not_missed(checkout):
    function = "static int NAME(int k)\n{\n  if (k > in)\n    in += k * 3;\n  return in;\n}\n"
    source = recorded(checkout, "volatile int in;\n" + function.replace("NAME", "first") +
                      function.replace("NAME", "second") + """\
int (*volatile table[])(int) = { first, second };
int main(void) { table[1](1); table[1](0); return 0; }
""", "g++ -O2 -flto", "a.cpp")
    for line, truth in {2: 0, 4: 0, 5: 0, 6: 0, 8: 2, 10: 2, 11: 1, 12: 2}.items():
        assert source.lines.get(line, truth) == truth


def test_a_member_that_clang_inlined_without_a_word_is_listed(checkout):
    source = recorded(checkout, """\
struct Box {
  int size;
  bool isOpen() const { return true; }
  bool isUnused() const { return false; }
};
volatile int sink;
int main(int argc, char **)
{
  Box box{argc};
  if (argc > 5)
    sink = box.isOpen();
}
""", "clang++ -O2", "a.cc")
    assert (source.lines.get(3), source.lines.get(4)) == (0, None)


def test_a_group_is_listed_if_one_alternative_of_its_condition_surely_holds(checkout):
    source = recorded(checkout, f"""\
#define ON_LINUX
static int scaled(int value)
{{
#if defined(ON_MACOS) || defined(ON_LINUX)
  value *= 1;
#endif
  return value + 3;
}}
{KEPT} int use(int value) {{ return scaled(value); }}
int main(int argc, char **argv) {{ return use(argc) - 4; }}
""", "clang -O2")
    assert source.lines.get(5) == 1
