"""Lines are the source's statements, and branches its decisions, at every level of optimisation."""
import os
import re

import pytest

from harness import PROGRAMS
from harness.lines import BUILDS, OPTIMISED, arms_of, exported, merged, recorded, truths
from harness.loop_generator import LoopGenerator
from harness.object_generator import ObjectGenerator
from harness.processes import run
from harness.statement_generator import Generator, generate_statements

FIRST, _, LAST = os.environ.get("COVTRACE_TEST_SEEDS", "24").rpartition("-")


@pytest.mark.parametrize("name", ["tails.c", "tables.cpp", "complete.cpp"])
@pytest.mark.parametrize("cc, flags", BUILDS)
def test_a_line_is_right_or_open(build, record_auto, covtrace, name, cc, flags):
    standard = " -std=c++20" * name.endswith(".cpp")
    source = exported(covtrace, record_auto(build(f"lines/{name}", cc=cc, flags=flags + standard)))
    counts, arms = truths(name)
    known = {line: count for line, count in counts.items() if line in source.lines or count is None}
    assert {line: source.lines.get(line) for line in known} == known
    assert len(known) >= len(counts) * (1 if flags == "-O0" else 0.75)
    found = {line: arms_of(source, line) for line in arms
             if arms_of(source, line) or flags == "-O0"}
    assert found == {line: arms[line] for line in found}


@pytest.mark.parametrize("cc, flags", BUILDS)
def test_constants_leave_no_decision_open(build, record_auto, covtrace, cc, flags):
    source = exported(covtrace, record_auto(build("lines/conditions.c", cc=cc, flags=flags)))
    counts, arms = truths("conditions.c")
    assert {line: arms_of(source, line) for line in arms} == arms
    assert {line: source.lines.get(line) for line in counts} == counts


@pytest.mark.parametrize("cc, flags", BUILDS)
def test_shared_code_gives_at_most_a_lower_bound(build, record_auto, covtrace, cc, flags):
    profile = record_auto(build("lines/shared.c", cc=cc, flags=flags))
    text = covtrace("annotate", "-b", "shared.c", profile.path).stdout.replace("#####", "0")
    counts, arms = truths("shared.c")
    shown = re.findall(r"^ *([\d?]+\+?) +(?:[\d/?]+ +)?(\d+)  .*(?:\n.*arms: (.*))?", text, re.M)
    pairs = [(count, counts[int(line)]) for count, line, _ in shown if int(line) in counts]
    for _, line, each in shown:
        true = list(map(int, arms.get(int(line), [])))
        pairs += zip(re.findall(r"[\d?]+\+?", each),
                     sorted(true, reverse=True) if "one way" in each else true)
    assert [(count, true) for count, true in pairs if count not in ("?", str(true))
            and not (count.endswith("+") and int(count[:-1]) <= true)] == []
    assert sum(count == str(true) for count, true in pairs) >= (20 if flags != "-O0" else 31)


@pytest.mark.parametrize("cc, flags", BUILDS)
def test_a_program_that_ran_whole_is_covered_whole(build, record_auto, covtrace, cc, flags):
    source = exported(covtrace, record_auto(build("lines/complete.cpp", cc=cc,
                                                  flags=flags + " -std=c++20")))
    assert [line for line, count in source.lines.items() if not count] == []
    assert [arm for arm, count in source.arms.items() if count in "-0"] == []
    assert [name for name, calls in source.calls.items() if not calls] == []


def test_every_build_lists_the_same_statements_and_arms(build, record_auto, covtrace):
    def listed(cc, flags):
        path = record_auto(build("lines/tails.c", cc=cc, flags=flags)).path
        rows = covtrace("annotate", "-b", "tails.c", path).stdout.splitlines()
        return ([int(found[1]) for row in rows
                 if (found := re.match(r" *(?:[\d,]+\+?|#####|\?) +(?:[\d/?]+ +)?(\d+)  ", row))],
                [re.sub(r" [\d,?]+(?= \||;|$)", "", row.strip()) for row in rows if "arms:" in row])

    plain = listed("gcc", "-O0")
    assert len(plain[0]) > 50 and len(plain[1]) == 9
    assert [listed(*other) for other in BUILDS] == [plain] * len(BUILDS)


def test_merging_a_debug_and_a_release_run_takes_no_new_arm(build, record_auto, covtrace, written):
    runs = [record_auto(build("lines/tails.c", cc=cc, flags=flags)).path
            for cc, flags in BUILDS[:4]]
    covtrace("merge", "-o", "Deep.data", *runs)
    whole = exported(covtrace, written())
    for line, arms in truths("tails.c")[1].items():
        assert [count != "0" for count in arms_of(whole, line)] == [count != "0" for count in arms]


def random_lines(build, record_auto, covtrace, seed, language=Generator):
    """The counts that a random program prints for itself, and those of the report."""
    plain, counting = generate_statements(seed, language)
    cc, flags = OPTIMISED[seed % len(OPTIMISED)]
    name = f"{seed}.{language.SUFFIX}"
    printed = run(build(build.source(f"counting{name}", counting), flags="-w")).stdout
    truth = {int(line): int(count) for line, count in map(str.split, printed.splitlines())}
    program = build(build.source(f"seed{name}", plain), cc=cc, flags=f"-w {flags}")
    lines = exported(covtrace, record_auto(program)).lines
    assert sum(line in lines for line in truth) > 0.6 * len(truth)
    return truth, lines


@pytest.mark.parametrize("seed", range(int(FIRST or 1), int(LAST) + 1))
@pytest.mark.parametrize("language", [Generator, ObjectGenerator, LoopGenerator],
                         ids=["c", "c++", "loops"])
def test_a_random_program_has_no_false_hit(build, record_auto, covtrace, seed, language):
    truth, lines = random_lines(build, record_auto, covtrace, seed, language)
    assert [line for line, count in truth.items() if lines.get(line) and not count] == []


MISLEADING = {"two cases share a test": 208, "a test shares the jump of a macro": 372,
              "two tests share a jump": 1376, "a function that decides has vanished": 651,
              "a jump is placed at an assignment": 766, "a case has only another's marks": 170,
              "a call looks merged in a loop": 39, "a call looks merged in an if": 43,
              "only the end of a macro is marked": 378,
              "nested tests share a jump": 998, "a jump is moved to the next statement": 627,
              "a test's second jump is a later test's": 67, "so is its first": 289,
              "a way without landmarks would drop one": 319, "a mark lies in a merged tail": 364,
              "a merged call rules out no way": 510, "operands are swapped": 668,
              "a whole condition shares a macro's jump": 782, "a jump's place is a guess": 1029,
              "both readings are of shared code": 1078, "another's flow fills a way out": 1264,
              "two macros share a jump": 1382, "no operand tells the outcome": 1492,
              "two cases are spelled alike": 1550, "inlined tests share a jump": 1558,
              "two arms are spelled alike": 1612, "nothing after a jump fits": 1974,
              "a decision is hoisted out of its loop": 1983,
              "neither a jump nor its way has a position": 3263, "two arms begin alike": 3582,
              "a select follows the jump of a later operand": 1528,
              "an earlier test shares the jumps of two operands": 370,
              "only the way that never ran fits badly": 2081, "a test is put off": 2590,
              "a statement under a doubtful arm shares its call": 583,
              "a later statement's test is made first": 608,
              "a sure arm is of swapped operands": 1605}


MISLEADING_OBJECTS = {"a call's answer changes nothing": 180, "two handlers are alike": 94,
                      "ways meet at the top of a loop": 974, "a flag outlives a destructor": 89,
                      "a destructor's jump is put before a call": 655,
                      "two throws share their call": 419, "a call's test is moved": 133,
                      "the ways out of a block share a destructor": 35,
                      "cases share a call that throws": 669,
                      "what must follow is thrown past": 1799}


@pytest.mark.parametrize("language, seed", [
    pytest.param(language, seed, id=kind)
    for language, seeds in ((Generator, MISLEADING), (ObjectGenerator, MISLEADING_OBJECTS))
    for kind, seed in seeds.items()])
def test_misleading_code_is_right_or_open(build, record_auto, covtrace, language, seed):
    truth, lines = random_lines(build, record_auto, covtrace, seed, language)
    assert [line for line, count in truth.items()
            if bool(lines.get(line, count)) != bool(count)] == []


@pytest.mark.parametrize("language, seed, line", [
    pytest.param(Generator, 155, 12, id="on every way to one that ran"),
    pytest.param(Generator, 540, 15, id="on every way from one that ran"),
    pytest.param(ObjectGenerator, 465, 22, id="under an arm that its jump's constant tells")])
def test_the_graph_settles_a_line_whose_code_fits_badly(build, record_auto, covtrace, language,
                                                        seed, line):
    truth, lines = random_lines(build, record_auto, covtrace, seed, language)
    assert lines.get(line) == truth[line]


def test_instructions_out_of_order_add_no_round(build, record_auto, covtrace):
    truth, lines = random_lines(build, record_auto, covtrace, 927)
    assert 0 < lines[18] <= truth[18]


def test_an_inlined_function_has_not_run_for_a_tail_that_lies_in_it(build, record_auto, covtrace):
    truth, lines = random_lines(build, record_auto, covtrace, 1078)
    assert [(truth[line], lines.get(line, 0)) for line in (240, 241, 245, 246)] == [(0, 0)] * 4


TWINS = """\
volatile int sink;
STORAGE __attribute__((noinline)) int to_left(int x)
{
  sink = x;
  return x * 7 + 1;
}
STORAGE __attribute__((noinline)) int to_right(int y)
{
  sink = y;
  return y * 7 + 1;
}
int main(int argc, char **argv)
{
  if (argc < 5)
    return CALLED(argc) - 8;
  return OTHER(argc) - 8;
}
"""
FOLDERS = ["gcc -O2 -DSTORAGE=static", "gcc -O2 -DSTORAGE=", "gcc -O2 -flto -DSTORAGE=",
           "clang -O2 -DSTORAGE= -ffunction-sections -fuse-ld=gold -Wl,--icf=all"]
EITHER_TWIN = pytest.mark.parametrize("called, other, lines", [("to_left", "to_right", (4, 9)),
                                                               ("to_right", "to_left", (9, 4))])


def twins(compiler, called, other):
    storage = "static" if "=static" in compiler else ""
    return TWINS.replace("CALLED", called).replace("OTHER", other).replace("STORAGE", storage)


@EITHER_TWIN
@pytest.mark.parametrize("compiler", FOLDERS)
def test_a_folded_function_is_not_credited_with_its_twins_calls(checkout, compiler, called, other,
                                                                lines):
    source = recorded(checkout, twins(compiler, called, other), compiler)
    assert (source.lines.get(lines[0], 1), source.lines.get(lines[1], 0)) == (1, 0)
    assert (source.calls.get(called, 1), source.calls.get(other, 0)) == (1, 0)
    if lines[0] not in source.lines:
        assert "folded with an identical one" in checkout.covtrace("annotate", "a.c").stdout


@EITHER_TWIN
@pytest.mark.parametrize("compiler", FOLDERS)
def test_what_one_build_folded_is_not_confused_with_another(checkout, compiler, called, other,
                                                            lines):
    files = {"a.c": twins(compiler, called, other)}
    source = merged(checkout, files, [compiler, "gcc -O0"])["a.c"]
    assert source.lines.get(lines[0]) in (1, 2) and not source.lines.get(lines[1])


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_a_function_that_the_linker_dropped_is_missed(checkout, cc):
    checkout.write({"a.c": "int dropped(int x)\n{\n  return x + 1;\n}\n"
                           "int main(void) { return 0; }\n"})
    checkout.record(f"{cc} -g -O2 -ffunction-sections -Wl,--gc-sections a.c -o program")
    source = checkout.sources()["a.c"]
    assert source.lines[3] == 0 and dict(source.calls) == {"dropped": 0, "main": 1}


def test_functions_of_one_name_are_told_apart_by_place(checkout):
    checkout.write({"a.c": "#ifdef WIDE\nint width(int c) { return c * 2; }\n#else\n"
                           "int width(int c) { return c; }\n#endif\n"
                           "int main(void) { return !NARROW || width(0); }\n"})
    checkout.record("gcc -g -DNARROW=1 a.c -o program", "-o", "1.data", "./program")
    checkout.record("gcc -g -DNARROW=0 -DWIDE a.c -o program", "-o", "2.data", "./program",
                    status=1)
    checkout.covtrace("merge", "-o", "Deep.data", "1.data", "2.data")
    source = checkout.sources()["a.c"]
    assert {line: source.calls[name] for name, line in source.starts.items()} == {2: 0, 4: 1, 6: 2}


MACROS = """\
#include <assert.h>
#include <stdio.h>
#define REQUIRE(c) do { if (!(c)) return puts("no"); } while (0)
volatile int in;
int check(int value)
{
  assert(value < 9);
  REQUIRE(value != 1);
  REQUIRE(in != 5);
  return 0;
}
int main(void) { check(in); check(in); check(in + 1); }
"""


@pytest.mark.parametrize("cc, flags", BUILDS[:4])
def test_a_decision_in_a_macro_has_two_arms(checkout, cc, flags):
    checkout.write({"a.c": MACROS})
    checkout.record(f"{cc} -g {flags} -fno-inline a.c -o program")
    source = checkout.sources()["a.c"]
    assert [sorted(arms_of(source, line)) for line in (7, 8, 9)] == [
        ["0", "3"], ["1", "2"], ["0", "2"]]


def test_a_choice_without_a_jump_is_open_and_says_why(checkout):
    checkout.write({"a.c": "__attribute__((noipa)) int most(int a, int b)\n{\n  if (a < b)\n"
                           "    a = b;\n  return a;\n}\n"
                           "int main(void) { return most(0, -1) + most(0, -2); }\n"})
    checkout.record("gcc -g -O2 a.c -o program")
    assert 4 not in checkout.sources()["a.c"].lines
    assert re.search(r"\? +4 +a = b;\n +\^ open: the compiler left no jump",
                     checkout.covtrace("annotate", "a.c").stdout)
    assert "no jump" in checkout.covtrace("why", "a.c:4").stdout
    assert "1 line, 2 branches" in checkout.covtrace("report").stdout


def test_the_count_of_a_vectorised_loop_is_a_lower_bound(checkout):
    checkout.write({"a.c": "int all[1024];\n__attribute__((noipa)) void add(int k)\n{\n"
                           "  for (int i = 0; i < (int)(sizeof(all) / sizeof(*all)); i++)\n"
                           "    all[i] += k;\n}\n"
                           "int main(void) { add(1); }\n"})
    checkout.record("gcc -g -O3 a.c -o program")
    assert re.search(r"\d\+ +5 +all", checkout.covtrace("annotate", "a.c").stdout)


def test_machine_branches_are_the_jumps(checkout):
    checkout.write({"a.c": "volatile int key = 404;\nint main(void)\n{\n  switch (key) {\n"
                           "  case 200: case 301: case 404: case 500: return 0; }\n"
                           "  return 1;\n}\n"})
    checkout.record()
    assert arms_of(checkout.sources()["a.c"], 4) == ["1", "0"]
    assert len(arms_of(checkout.sources("--machine-branches")["a.c"], 4)) >= 8


@pytest.mark.parametrize("change", [lambda text: "\ufeff" + text.replace("\n", "\r\n"),
                                    lambda text: text.replace("\t", "    ")])
def test_a_source_as_editors_save_it_counts_the_same(checkout, change):
    text = (PROGRAMS / "lines/tails.c").read_text()
    checkout.write({"a.c": text, "b.c": change(text)})
    checkout.record("gcc -g -O2 a.c -o program")
    clean = checkout.sources()["a.c"]
    checkout.record("gcc -g -O2 b.c -o program")
    assert checkout.sources()["b.c"] == clean


def test_a_source_that_cannot_be_parsed_falls_back_alone(checkout):
    checkout.write({"a.c": "int half(int x) BEGIN\n  return x / 2;\n}\n",
                    "b.c": "int half(int);\nint main(void)\n{\n  if (half(1))\n    return 1;\n}\n"})
    checkout.record("gcc -g '-DBEGIN={' a.c b.c -o program")
    warning, = checkout.covtrace("report").warnings
    assert "cannot parse" in warning and "a.c, as the } on line 3 closes nothing" in warning
    assert checkout.sources()["a.c"].lines[2] == 1
    assert "true 0 | false 1" in checkout.covtrace("annotate", "-b", "b.c").stdout


def test_missing_sources_fall_back_with_one_word_of_it(checkout):
    checkout.write({"a.c": "int zero(void) { return 0; }\n",
                    "b.c": "int zero(void);\nint main(void) { return zero(); }\n"})
    checkout.record()
    checkout.sh("rm a.c b.c")
    assert checkout.covtrace("report").stderr.count("are the machine code's") == 1
    assert checkout.sources()["b.c"].lines[2] == 1


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_the_chains_of_why_add_up_to_the_line(build, record_auto, covtrace, cc):
    profile = record_auto(build("lines/tails.c", cc=cc, flags="-O2"))
    for line, count in exported(covtrace, profile).lines.items():
        text = covtrace("why", f"tails.c:{line}", profile.path).stdout
        assert sum(map(int, re.findall(r"^(\d+) times? \(", text, re.M))) == count


@pytest.mark.parametrize("calls, arms", [("limit(argc);", ["0", "1"]),
                                         ("limit(argc); limit(9);", [])])
def test_a_test_that_ran_once_went_one_way(checkout, calls, arms):
    checkout.write({"a.c": "volatile int out;\n__attribute__((noipa)) void limit(int k)\n{\n"
                           "  out = k > 5 ? 5 : k;\n}\n"
                           f"int main(int argc, char **argv) {{ {calls} }}\n"})
    checkout.record("gcc -g -O2 a.c -o program")
    assert sorted(arms_of(checkout.sources()["a.c"], 4)) == arms


@pytest.mark.parametrize("included", ['#include "part.inc"\n#include "part.inc"\n',
                                      '#include "self.inc"\n'])
def test_a_function_that_includes_a_file_twice_is_counted_by_its_rows(checkout, included):
    checkout.write({"part.inc": "sum++;\n",
                    "self.inc": 'sum++;\n#ifndef AGAIN\n#define AGAIN\n#include "self.inc"\n'
                                "#endif\n",
                    "a.c": f"volatile int sum;\nint main(void)\n{{\n{included}"
                           "  return sum - 2;\n}\n"})
    checkout.record()
    sources = checkout.sources()
    assert sources["a.c"].lines[4 + included.count("\n")] == 1
    assert sources[included.split('"')[1]].lines[1] > 0


def counted(checkout, text, compiler):
    checkout.write({"a.c": text})
    checkout.record(f"{compiler} -g a.c -o program")
    return checkout.sources()["a.c"]


def test_a_table_that_also_ends_its_loop_is_the_switchs(checkout):
    source = counted(checkout, """\
volatile int sum;
int program[] = { 0, 1, 1, 3, 4, 2 };
__attribute__((noinline)) void run(const int *at)
{
  for (; *at != 2; at++) {
    switch (*at) {
    case 0: sum += 1; continue;
    case 1: sum = sum < 7; continue;
    case 3: sum *= 5; continue;
    case 4: sum -= 9; continue;
    case 5: sum ^= 3; continue;
    default: __builtin_trap();
    }
  }
}
int main(void) { run(program); }
""", "clang -O2")
    assert [source.lines.get(line) for line in range(7, 11)] == [1, 2, 1, 1]
    assert not source.lines.get(11)


def test_an_accessor_that_has_code_of_its_own_may_still_vanish(checkout):
    source = counted(checkout, """\
volatile int sum;
int same(int value)
{
  return value;
}
__attribute__((noinline)) void add(int value)
{
  int copy = same(value);
  sum += copy;
}
int main(int argc, char **argv) { add(argc); add(argc); }
""", "clang -O2")
    assert [source.lines.get(line) for line in (4, 8, 9)] == [2, 2, 2]
