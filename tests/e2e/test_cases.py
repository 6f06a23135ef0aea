"""covtrace knows each test case, and what the case owns."""
import re

import pytest

from harness import COVTRACE, PROGRAMS
from harness.lcov import read_sources
from harness.processes import ANY, run
from harness.profiles import marks_in

SUITES = PROGRAMS / "suites"
LEVELS = ["-O0", "-O2"]
COMPILERS = ["gcc", "clang"]
FUNCTIONS = ["--test-function", "test_*"]
GTEST_CASES = ["Shop.Delivers", "Shop.Sells", "ShopDeathTest.Refunds", "Some/Sizes.Sell/0",
               "Some/Sizes.Sell/1", "Table.Rows", "Typed/0.Refunds", "Typed/1.Refunds"]


def place(mark, source="shop.c"):
    return f"{source}:{marks_in(SUITES / source)[mark]}"


def names(profile, *options):
    return profile.view("tests", "-f", "names", *options).splitlines()


def reaching(profile, mark, source="shop.c"):
    return names(profile, "--reaching", place(mark, source))


def filter_for(profile, runner, mark):
    return profile.view("tests", "-f", runner, "--reaching", place(mark)).rstrip("\n")


@pytest.fixture(scope="session")
def suite(build):
    def build_suite(source, flags="-O0", libs=(), **settings):
        shop = build("suites/shop.c", flags=f"{flags} -c", name="shop.o")
        return build(f"suites/{source}", flags=flags, libs=[shop, *libs], **settings)
    return build_suite


@pytest.fixture(scope="session")
def gtest(suite):
    return lambda level="-O0", cc="gcc": suite("gtest.cpp", level, ["-lgtest", "-lgtest_main"],
                                               cc=cc)


@pytest.fixture
def gtest_profile(gtest, record_auto):
    return record_auto(gtest(), deterministic=False)


@pytest.mark.parametrize("cc", COMPILERS)
@pytest.mark.parametrize("level", LEVELS)
def test_googletest_cases_own_their_fixtures_threads_and_processes(gtest, record_auto, level, cc):
    check_googletest(record_auto(gtest(level, cc), deterministic=False))


def test_googletest_cases_are_the_same_on_either_engine(gtest, record):
    check_googletest(record(gtest("-O2"), deterministic=False))


@pytest.mark.parametrize("backend", ["auto", "ptrace"])
def test_googletest_cases_are_the_same_on_either_backend(gtest, record_auto, backend):
    check_googletest(record_auto(gtest(), options=["--backend", backend], deterministic=False))


def check_googletest(profile):
    assert names(profile) == [*GTEST_CASES, "row 1"]
    assert reaching(profile, "open") == ["Shop.Delivers", "Shop.Sells"]
    assert reaching(profile, "deliver") == ["Shop.Delivers"]
    assert reaching(profile, "refund") == ["ShopDeathTest.Refunds", "Typed/1.Refunds"]
    assert reaching(profile, "bulk") == ["Some/Sizes.Sell/1"]
    assert reaching(profile, "restock") == ["Some/Sizes.Sell/1", "Table.Rows", "row 1"]
    assert reaching(profile, "audit") == names(profile)  # The suite's set-up is no one case's.


def test_the_filter_of_googletest_runs_the_chosen_cases(gtest, gtest_profile):
    output = run(gtest(), f"--gtest_filter={filter_for(gtest_profile, 'gtest', 'restock')}").stdout
    assert sorted(re.findall(r"\[ RUN +\] (.*)", output)) == ["Some/Sizes.Sell/1", "Table.Rows"]


def test_a_framework_without_lines_leaves_no_function_in_the_profile(gtest_profile):
    assert not [name for name in gtest_profile.names if "OnTest" in name or "covtrace_test" in name]
    assert gtest_profile.result.warnings == []


MAINS = {"catch2": ("catch2/catch.hpp", "-g0 -DCATCH_CONFIG_MAIN -DCATCH_CONFIG_FAST_COMPILE"),
         "doctest": ("doctest/doctest.h", "-O1 -DDOCTEST_CONFIG_IMPLEMENT_WITH_MAIN")}


@pytest.fixture(scope="session")
def reporters(build, suite):
    """The framework's own code is slow to compile, so all builds share it."""
    def build_suite(runner, level="-O0", cc="gcc"):
        header, flags = MAINS[runner]
        main = build(build.source("main.cpp", f"#include <{header}>\n"), flags=f"-c {flags}",
                     name="main.o")
        return suite("reporters.cpp", level + " -DCATCH" * (runner == "catch2"), [main], cc=cc)
    return build_suite


@pytest.mark.parametrize("cc", COMPILERS)
@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("runner", MAINS)
def test_catch2_and_doctest_cases_have_their_own_names(reporters, record_auto, runner, level, cc):
    program = reporters(runner, level, cc)
    profile = record_auto(program, deterministic=False)
    assert names(profile) == ["a thread delivers", "sells", "sells, one by one"]
    assert reaching(profile, "deliver") == ["a thread delivers"]
    assert reaching(profile, "bulk") == ["sells"]
    assert reaching(profile, "open") == ["sells, one by one"]
    option = "-r\nxml\n" if runner == "catch2" else "-r=xml\n--test-case="
    for mark, expected in [("open", ["sells, one by one"]), ("audit", [])]:
        words = (option + filter_for(profile, runner, mark)).split("\n")
        report = run(program, *words, status=ANY).stdout
        assert re.findall(r'<TestCase name="([^"]*)"(?![^>]*skipped)', report) == expected


@pytest.mark.parametrize("cc", ["g++", "clang++"])
def test_a_hook_that_has_a_call_in_a_loop_is_measured(checkout, cc):
    """As doctest's has, to free the names of the last case's subcases."""
    checkout.write({"a.cpp": """\
#include <cstdlib>
namespace doctest {
struct Case { const char *file; unsigned line; const char *name; long rest[2]; };
struct Reporter {
  char *names[4] = {};
  volatile int count = 4;
  virtual void test_case_start(const Case &) {
    for (int i = 0; i < count; i++)
      if (names[i])
        free(names[i]);
    count = 3;
  }
};
}
doctest::Reporter *volatile reporter = new doctest::Reporter;
int main() {
  reporter->test_case_start({"a.cpp", 1, "first"});
  reporter->test_case_start({"a.cpp", 2, "second"});
}
"""})
    checkout.record(f"{cc} -g -O2 a.cpp -o program")
    assert checkout.sources()["a.cpp"].lines[11] == 2


@pytest.mark.parametrize("cc", COMPILERS)
@pytest.mark.parametrize("level", LEVELS)
def test_cmocka_cases_that_share_functions_are_told_apart(suite, record, level, cc):
    profile = record(suite("cmocka.c", level, ["-lcmocka"], cc=cc))
    assert names(profile) == ["delivers", "sells few", "sells many"]
    assert reaching(profile, "open") == ["sells few", "sells many"]
    assert reaching(profile, "sell") == ["sells few"]
    assert reaching(profile, "bulk") == ["sells many"]
    assert reaching(profile, "deliver") == ["delivers"]
    assert reaching(profile, "audit") == reaching(profile, "refund") == names(profile)


@pytest.mark.parametrize("level, threads", [("0", "1"), ("2", "1"), ("2", "3")])
def test_rust_cases_have_the_names_that_their_program_lists(build, record_auto, level, threads):
    source = SUITES / "shop.rs"
    program = build.command("rustc", "-g", f"-Copt-level={level}", "--test", source,
                            inputs=[source]) / "shop"
    profile = record_auto(program, f"--test-threads={threads}", deterministic=False)
    assert names(profile) == re.findall("(.*): test", run(program, "--list").stdout)
    assert reaching(profile, "restock", "shop.rs") == ["tests::sells_many"]
    assert reaching(profile, "deliver", "shop.rs") == ["tests::delivers"]
    words = profile.view("tests", "-f", "cargo", "--test", "tests::sells").split()
    assert re.findall(r"test (\S+) \.\.\.", run(program, *words).stdout) == ["tests::sells"]
    kept = read_sources(profile.view("export", "-f", "lcov", "--exclude-tests"))[str(source)]
    assert 0 < max(kept.lines) < source.read_text().split("\n").index("#[cfg(test)]")


@pytest.mark.parametrize("cc", COMPILERS)
@pytest.mark.parametrize("level", LEVELS)
def test_functions_are_cases_even_when_inlined(suite, record, level, cc):
    profile = record(suite("plain.c", level, cc=cc), "functions", options=FUNCTIONS)
    assert names(profile) == ["test_calls_nothing", "test_delivers", "test_runs_program",
                              "test_starts_worker"]
    assert reaching(profile, "nothing", "plain.c") == ["test_calls_nothing"]
    assert reaching(profile, "deliver") == ["test_delivers"]
    assert reaching(profile, "sell") == reaching(profile, "refund") == ["test_runs_program"]
    assert reaching(profile, "audit") == names(profile)  # The worker outlives its test.
    only = profile.narrowed("--test", "test_calls_nothing")
    assert only.hits("nothing", "deliver", "open") == (1, 0, 0)


@pytest.mark.parametrize("cc", COMPILERS)
@pytest.mark.parametrize("level", LEVELS)
def test_a_mark_splits_the_function_that_makes_it(suite, record, level, cc):
    profile = record(suite("plain.c", level, cc=cc), "rows", "3")
    assert names(profile) == ["row 0", "row 1", "row 2"]
    assert reaching(profile, "bulk") == ["row 2"]
    assert profile.narrowed("--test", "row [01]").hits("sell", "bulk", "open") == (2, 0, 0)
    assert profile.hits("sell", "bulk", "open") == (2, 1, 1)
    second = reaching(profile, "second", "plain.c")
    if (cc, level) == ("clang", "-O2"):  # It peels the loop, which leaves the line open.
        assert "row 1" in second
    else:
        assert second == ["row 1"] and profile.hits("second", "bulk") == (1, 1)


def test_views_of_calls_add_the_cases_together(suite, record_auto):
    profile = record_auto(suite("plain.c"), "rows", "3")
    assert profile.chains("shop_sell") == {"main>run_rows>shop_sell": 3}
    assert profile.view("tree").count("shop_sell") == 1
    assert "shop_restock" in profile.view("top", "--test", "row 2")
    assert "shop_restock" not in profile.view("top", "--test", "row 1")


@pytest.mark.parametrize("view", [
    ["report"], ["annotate", "shop.c"], ["why", place("restock")], ["tree"], ["top"], ["stack"],
    *(["export", "-f", format] for format in ["lcov", "sonar", "json", "folded", "callgrind"])],
    ids=" ".join)
def test_every_view_can_be_narrowed_to_tests(suite, record_auto, view):
    profile = record_auto(suite("plain.c"), "rows", "3")
    first, last = (profile.view(*view, "--test", f"row {row}") for row in (0, 2))
    assert first != last and last == profile.view(*view, "--test", "row [2-9]")


def test_the_table_has_the_lines_that_a_test_alone_reaches(suite, record_auto):
    table = record_auto(suite("plain.c"), "rows", "3").view("tests", "--include", "*/shop.c")
    # shop_sell has a heading, a test, two returns and a brace; shop_restock has three lines.
    assert [row.split(maxsplit=2) for row in table.splitlines()[1:]] == [
        ["4", "0", "row 0"], ["4", "0", "row 1"], ["7", "4", "row 2"]]


def test_the_minimal_set_leaves_out_what_adds_nothing(suite, record_auto):
    assert names(record_auto(suite("plain.c"), "rows", "9"), "--minimal") == ["row 1", "row 8"]


def test_a_cases_own_code_does_not_keep_it_in_the_minimal_set(suite, record_auto):
    profile = record_auto(suite("plain.c"), "functions", options=FUNCTIONS)
    assert names(profile, "--minimal") == ["test_delivers", "test_runs_program"]


@pytest.mark.parametrize("runner", MAINS)
def test_why_begins_with_the_tests_and_folds_the_harness(reporters, record_auto, runner):
    text = record_auto(reporters(runner), deterministic=False).view("why", place("sell"))
    assert re.search(r"2 tests reached it:\nTimes +Test\n +1 +sells\n +1 +sells, one by one", text)
    assert "doctest::" not in text and "Catch::" not in text and "of the harness" in text


def test_lcov_has_a_record_for_each_test(gtest_profile):
    text = gtest_profile.view("export", "-f", "lcov")
    line = place("refund").split(":")[1]
    records = [record for record in text.split("end_of_record\n") if "shop.c\n" in record]
    assert [record.split()[0] for record in records if f"DA:{line},1\n" in record] == [
        "TN:ShopDeathTest_Refunds", "TN:Typed_1_Refunds"]
    assert read_sources(text)[str(SUITES / "shop.c")].lines[int(line)] == 2


@pytest.mark.parametrize("source, options", [("gtest.cpp", []), ("cmocka.c", []),
                                             ("plain.c", FUNCTIONS)])
def test_the_cases_own_code_can_be_left_out(suite, gtest, record_auto, source, options):
    program = gtest() if source == "gtest.cpp" else suite(source, "-O0", ["-lcmocka"])
    profile = record_auto(program, *["functions"] * bool(options), options=options,
                          deterministic=False)
    own = int(place("nothing" if options else "own", source).split(":")[1])
    whole, kept = (read_sources(profile.view("export", "-f", "lcov", *more))
                   for more in ([], ["--exclude-tests"]))
    assert own in whole[str(SUITES / source)].lines and own not in kept[str(SUITES / source)].lines
    assert kept[str(SUITES / "shop.c")].lines == whole[str(SUITES / "shop.c")].lines


def test_tests_survive_a_merge(suite, record_auto, covtrace, written):
    parts = [record_auto(suite("plain.c"), "rows", count).path for count in "12"]
    covtrace("merge", "-o", "sum.data", *parts)
    assert names(written("sum.data")) == reaching(written("sum.data"), "bulk") == ["row 0", "row 1"]
    assert reaching(written("sum.data"), "sell") == ["row 0"]


def test_ten_thousand_cases_are_told_apart(suite, record_auto):
    profile = record_auto(suite("plain.c"), "rows", "10000", deterministic=False)
    assert len(names(profile)) == 10000 and profile.result.warnings == []
    assert reaching(profile, "bulk") == ["row 9999"]


def test_cases_beyond_the_memory_cap_are_chosen_together(suite, record_auto):
    profile = record_auto(suite("plain.c"), "rows", "5000", options=["--max-memory", "1M"],
                          deterministic=False)
    merged = re.findall(r"(row \d+) +merged", profile.view("tests"))
    assert "row 4999" in merged and "row 1" not in merged and len(names(profile)) == 5000
    assert reaching(profile, "bulk") == sorted(merged)
    assert f"{len(merged)} tests began at the memory cap" in profile.result.stderr
    assert profile.hits("sell", "bulk") == (4999, 1)


RUNNERS = {
    "ctest": (
        {"CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.20)
        project(shop NONE)
        enable_testing()
        add_test(NAME "sells (few)" COMMAND @ sell)
        add_test(NAME sells COMMAND @ sell)
        add_test(NAME refunds COMMAND sh -c "@ refund; true")
        add_test(NAME rows COMMAND @ rows 2)
        set_tests_properties("sells (few)" PROPERTIES ENVIRONMENT COUNT=1)
        set_tests_properties(sells PROPERTIES ENVIRONMENT COUNT=7)"""},
        "cmake -B build", "ctest --test-dir build -j2", 'ctest --test-dir build -R "$(cat filter)"',
        r"Test +#\d+: (.*?) \.+ +Passed"),
    "meson": (
        {"meson.build": """
        project('shop')
        shop = find_program('@')
        test('sells (few)', shop, args: 'sell', env: {'COUNT': '1'})
        test('sells', shop, args: 'sell', env: {'COUNT': '7'})
        test('refunds', find_program('sh'), args: ['-c', '@ refund; true'])
        test('rows', shop, args: ['rows', '2'])"""},
        "meson setup build", "meson test -C build", r"xargs -d '\n' meson test -C build <filter",
        r"\d/\d (.*?) +OK"),
}


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_runners_tests_are_known_by_their_processes(checkout, build, runner):
    files, configure, run_all, run_some, passed = RUNNERS[runner]
    unmarked = build("suites/plain.c", "suites/shop.c", flags="-DCOVTRACE_H -DCOVTRACE_TEST=(void)")
    checkout.write({name: text.replace("@", str(unmarked)) for name, text in files.items()})
    checkout.record(configure, "--object", unmarked, *run_all.split())

    def chosen(*options):
        return checkout.covtrace("tests", *options).stdout

    assert chosen("-f", "names") == "refunds\nrows\nsells\nsells (few)\n"
    assert chosen("-f", "names", "--reaching", place("refund")) == "refunds\n"
    for mark, expected in [("sell", ["rows", "sells (few)"]), ("audit", [])]:
        checkout.write({"filter": chosen("-f", runner, "--reaching", place(mark))})
        assert sorted(re.findall(passed, checkout.sh(f"{run_some} || true").stdout)) == expected


def test_automakes_tests_are_known_by_their_driver(checkout):
    checkout.write({
        "configure.ac": "AC_INIT([a], [1])\nAM_INIT_AUTOMAKE([foreign no-dependencies])\n"
                        "AC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
        "Makefile.am": "TESTS = one two\n", "one.c": "int main(void) { return 0; }\n",
        "two.c": "int main(void)\n{\n\treturn 0;\n}\n"})
    checkout.record("autoreconf -i; ./configure; gcc -g one.c -o one; gcc -g two.c -o two",
                    "make", "check")
    assert checkout.covtrace("tests", "-f", "names").stdout == "one\ntwo\n"
    assert checkout.covtrace("tests", "-f", "names", "--reaching", "two.c:3").stdout == "two\n"


def test_cases_under_a_runner_lead_to_its_tests(checkout, gtest):
    tests = "".join(f'add_test({name} "{gtest()}" "--gtest_filter={name}*")\n'
                    for name in ["Shop.", "Some", "Typed"])
    checkout.write({"CTestTestfile.cmake": tests})
    checkout.record("true", "--object", gtest(), "ctest")
    assert checkout.covtrace("tests", "-f", "ctest", "--reaching", place("sell")).stdout == (
        "^(Shop\\.|Some)$\n")
    assert checkout.covtrace("tests", "-f", "names", "--test", "Some").stdout == (
        "Some/Sizes.Sell/0\nSome/Sizes.Sell/1\n")


@pytest.mark.parametrize("words, options, question, remedy", [
    (["rows", "2"], ["--once"], [], "record without --once"),
    (["rows", "2"], ["--static"], ["--minimal"], "record without --static"),
    (["refund"], [], [], "name the cases with --test-function or COVTRACE_TEST"),
    (["rows", "2"], [], ["-f", "gtest"], "has no tests of gtest"),
    (["rows", "2"], [], ["-f", "gtests"], "did you mean 'gtest'"),
    (["rows", "2"], [], ["--test", "row 7"], "has no test 'row 7'"),
])
def test_an_error_says_what_to_record(suite, record_auto, words, options, question, remedy):
    profile = record_auto(suite("plain.c"), *words, options=options, deterministic=False)
    assert remedy in run(COVTRACE, "tests", *question, profile.path, status=2).stderr
