"""What one build says of a source does not change what is deduced from another."""
import pytest

from harness.lines import BUILDS, KEPT, arms_of, counts, exported, merged


def looks_complete(source, line):
    arms = arms_of(source, line)
    return bool(arms) and "0" not in arms


@pytest.mark.parametrize("name", ["tails.c", "shared.c", "tables.cpp", "complete.cpp"])
def test_a_line_of_a_merge_is_the_sum_of_its_parts(build, record_auto, covtrace, written, name):
    standard = " -std=c++20" * name.endswith(".cpp")
    runs = [record_auto(build(f"lines/{name}", cc=cc, flags=flags + standard))
            for cc, flags in BUILDS]
    parts = [exported(covtrace, run).lines for run in runs]
    covtrace("merge", "-o", "Deep.data", *(run.path for run in runs))
    whole = exported(covtrace, written()).lines
    sums = {line: sum(part[line] for part in parts)
            for line in set.intersection(*map(set, parts))}
    assert len(sums) > 20
    assert {line: whole.get(line) for line in sums} == sums


def test_a_debug_build_does_not_hide_that_a_release_has_inlined_a_function(checkout):
    source = merged(checkout, {"a.c": f"""\
static int size_of(const int *list)
{{
  return list[0];
}}
{KEPT} int twice(const int *list)
{{
  return size_of(list) * 2;
}}
static int identity(int value)
{{
  return value;
}}
int main(int argc, char **argv) {{ return twice(&argc) != identity(2); }}
"""}, ["gcc -O0", "clang -O2"])["a.c"]
    assert [source.lines.get(line) for line in (3, 7, 11)] == [2, 2, 2]


def test_a_group_that_the_source_turns_on_is_in_every_build(checkout):
    source = merged(checkout, {"a.c": f"""\
#define CHECKED
{KEPT} int parse(int chunk)
{{
  int position = 0;
  if (chunk == 1) {{
    __asm__ volatile("nop");
#ifdef CHECKED
    position = 3;
#endif
  }}
  return chunk;
}}
int main(int argc, char **argv) {{ return parse(argc) != 1; }}
"""}, ["gcc -O0", "clang -O2"])["a.c"]
    assert source.lines[8] == 2


def test_an_arm_that_a_debug_build_missed_is_not_hidden_by_a_release(checkout):
    text = f"""\
{KEPT} int blank(long c, long other)
{{
  return c == other || c * c == other;
}}
int main(int argc, char **argv) {{ return blank(argc, 1) + blank(argc, 7) != 1; }}
"""
    source = merged(checkout, {"a.c": text}, ["gcc -O0", "gcc -O2", "clang -O2"])["a.c"]
    assert source.lines[3] == 6 and not looks_complete(source, 3)


@pytest.mark.parametrize("release", ["gcc -O2", "clang -O2"])
def test_two_builds_that_went_one_way_in_a_macro_do_not_make_two(checkout, release):
    text = f"""\
#define STORE(to, value) if (to) *(to) = (value); else spare = (value) + 1
#define SCAN(c) {{ if (size == 0 || *text != (c)) return 0; ++text; --size; }}
volatile int spare;
{KEPT} int scan(const char *text, int size, int *out)
{{
  SCAN('x');
  SCAN('m');
  STORE(out, size);
  return 1;
}}
int main(int argc, char **argv) {{ return !scan("xml", argc + 2, &argc); }}
"""
    source = merged(checkout, {"a.c": text}, ["gcc -O0", release])["a.c"]
    for line in (6, 7, 8):
        assert not looks_complete(source, line)


def test_a_lambda_without_code_is_missed_if_its_function_never_ran(checkout):
    checkout.write({"a.cpp": f"""\
{KEPT} int unused(int value)
{{
  auto three = [](int) {{
    return 3;
  }};
  return value + three(0);
}}
int main(int argc, char **argv) {{ return argc > 1 ? unused(argc) : 0; }}
"""})
    checkout.record("clang++ -O2 -g a.cpp -o program")
    assert checkout.sources()["a.cpp"].lines.get(4) == 0


@pytest.mark.parametrize("cc", ["g++ -O2", "clang++ -O2"])
def test_a_call_into_a_library_is_counted_once(checkout, cc):
    checkout.write({"same.cpp": "int same(int value)\n{\n  return value;\n}\n"
                                "int again(int value) { return same(value); }\n",
                    "a.cpp": "int same(int);\n"
                             "int main(int argc, char **) { return !same(argc); }\n"})
    checkout.record(f"{cc} -g -shared -fPIC same.cpp -o libsame.so && "
                    f"{cc} -g a.cpp -o program -L. -lsame -Wl,-rpath,$PWD")
    assert counts(checkout.sources()["same.cpp"], 3, 5) == [1, 0]


def test_two_programs_that_link_one_unit_each_add_their_way_of_a_macro(checkout):
    checkout.write({"parse.c": "#define CHECK(c) if (!(c)) return -1\n"
                               "int parse(int x)\n{\n  CHECK(x > 0);\n  return x;\n}\n",
                    "test.c": "int parse(int);\nint main(void) { parse(INPUT); }\n"})
    checkout.record("gcc -g -c parse.c && gcc -DINPUT=1 -g test.c parse.o -o good && "
                    "gcc -DINPUT=0 -g test.c parse.o -o bad", "sh", "-c", "./good; ./good; ./bad")
    assert arms_of(checkout.sources()["parse.c"], 4) == ["2", "1"]
