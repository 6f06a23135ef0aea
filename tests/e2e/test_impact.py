"""`tests --changed` chooses every test that a change needs, and few others."""
import re

import pytest

from harness.checkout import Checkout

FILES = {
    ".gitignore": "suite\n*.data\n",
    "README.md": "A shop.\n",
    "Makefile": "# Builds it.\nall:\n",
    "prices.txt": "3\n",
    "tax.h": """
        #define RATE 20
        struct Bill { int net; };
        int tax(int net);
        static inline int twice(int n) { return 2 * n; }
        constexpr int digits() { return 2; }
        """,
    "tax.cpp": """
        #include "tax.h"
        int limit = 50;
        static const int table[] = { 1, 2, 3 };
        static volatile int calls;
        int tax(int net) { calls++; return net * RATE / 100; }
        int band(int index) { calls++; return table[index]; }
        int unused(int n) { return n - 1; }
        """,
    "stock.cpp": """
        static volatile int stock;
        // What is left.
        int sell(long count) { return stock -= count; }
        __attribute__((noinline)) int load() { return stock + 7; }
        int cached() { static int value = load(); return value; }
        """,
    "tax_test.cpp": """
        #include "tax.h"
        int band(int);
        extern volatile int seen;
        void test_tax() { seen = tax(100); }
        void test_band() { seen = band(1); }
        void test_twice() { seen = twice(4); }
        """,
    "limit_test.cpp": """
        extern int limit;
        extern volatile int seen;
        void test_limit() { seen = limit; }
        """,
    "stock_test.cpp": """
        int sell(long), cached();
        extern volatile int seen;
        void test_sell() { seen = sell(1); }
        void test_first() { seen = cached(); }
        void test_second() { seen = cached() + 1; }
        """,
    "main.cpp": """
        void test_tax(), test_band(), test_twice(), test_limit(), test_sell(), test_first(),
            test_second();
        volatile int seen;
        int main()
        {
            test_tax(), test_band(), test_twice(), test_limit(), test_sell(), test_first();
            test_second();
        }
        """,
}
ALL = "band first limit second sell tax twice"
TAX_HEADER, TAX_SOURCE = "band limit tax twice", "band limit tax"


def recorded(folder, files, *recording):
    checkout = Checkout(folder / "project")
    checkout.commit(files)
    checkout.record(*recording)
    return checkout


def restored(checkout):
    yield checkout
    checkout.git("reset", "-q", "--hard")
    checkout.git("clean", "-qfd")


@pytest.fixture(scope="module", params=["g++ -O0", "g++ -O2", "clang++ -O2"])
def recorded_shop(request, kernel, tmp_path_factory):
    return recorded(tmp_path_factory.mktemp("shop"), FILES, f"{request.param} -g *.cpp -o suite",
                    "--test-function", "test_*", "./suite")


@pytest.fixture
def shop(recorded_shop):
    yield from restored(recorded_shop)


def changed(checkout, *options, format="names"):
    return checkout.covtrace("tests", "--changed", "HEAD", "-f", format, *options)


def chosen(checkout, *options):
    return " ".join(changed(checkout, *options).stdout.replace("test_", "").split())


@pytest.mark.parametrize("name, old, new, expected", [
    ("tax.cpp", "/ 100", "/ 10", "tax"),
    ("tax.cpp", "n - 1", "n - 2", ""),
    ("tax.h", "2 * n", "3 * n", "twice"),  # The optimiser has worked it out in the caller.
    ("stock.cpp", "-=", "+=", "sell"),
    ("stock.cpp", "+ 7", "+ 8", "first second"),  # One ran it, and the other got its result.
    ("stock.cpp", "// What is left.", "/* What\nremains. */\n\n", ""),
    ("stock.cpp", "\n", "\r\n", ""),
    ("stock.cpp", "// What", "static int spare() { return 1; }\n//", ""),
    ("tax_test.cpp", "band(1)", "band(2)", "band"),
    ("tax_test.cpp", "void test_tax", "void test_new() { seen = 1; }\nvoid test_tax", "new"),
    ("main.cpp", "    test_second();\n        }", "}", ALL),
    ("README.md", "shop", "store", ""),
    ("Makefile", "Builds", "Makes", ""),
])
def test_an_edit_of_a_function_needs_the_tests_that_ran_it(shop, name, old, new, expected):
    shop.edit(name, old, new)
    assert chosen(shop) == expected


@pytest.mark.parametrize("name, old, new, expected, why", [
    ("tax.h", "20", "21", TAX_HEADER, "tax.h:2: a macro"),
    ("tax.h", "int net;", "long net;", TAX_HEADER, "tax.h:3: a type"),
    ("tax.h", "return 2;", "return 3;", TAX_HEADER, "the compiler may run"),
    ("tax.cpp", "2, 3 }", "5, 3 }", TAX_SOURCE, "a constant"),
    ("tax.cpp", "50", "60", TAX_SOURCE, "a variable"),  # test_limit runs none of that file.
    ("stock.cpp", "// What", "int sell(int) { return 0; }\n//", "first second sell",
     "in place of another"),
    ("stock.cpp", "count; }", "count;", "first second sell", "every test that could see it"),
    ("Makefile", "all:", "all: more", ALL, "Makefile: a build or data file"),
    ("prices.txt", "3", "4", ALL, "prices.txt: a build or data file"),
])
def test_other_edits_widen_the_choice_and_say_why(shop, name, old, new, expected, why):
    shop.edit(name, old, new)
    assert chosen(shop) == expected
    assert why in changed(shop).stderr


def test_files_that_come_and_go_count(shop):
    shop.write({"more.txt": "4\n"})
    assert (chosen(shop), chosen(shop, "--ignore", "*.txt")) == (ALL, "")
    shop.git("rm", "-q", "stock.cpp")
    assert chosen(shop, "--ignore", "*.txt") == "first second sell"


def test_a_profile_of_another_revision_chooses_all(shop):
    shop.edit("tax.cpp", "/ 100", "/ 10")
    shop.commit()
    result = changed(shop)
    shop.git("reset", "-q", "--hard", "HEAD~")
    assert len(result.stdout.split()) == 7 and "recorded from another version" in result.stderr


CASES = """
#include <gtest/gtest.h>
static int half(int n) { return n / 2; }
TEST(Half, Even) { EXPECT_TRUE(half(4) == 2); }
TEST(Other, One) { SUCCEED(); }
// The end.
"""


@pytest.fixture(scope="module")
def recorded_cases(kernel, tmp_path_factory):
    files = {".gitignore": "suite\n*.data\nTesting\n", "cases.cpp": CASES, "flags.txt": "",
             "CTestTestfile.cmake": "".join(f"add_test({name} ./suite --gtest_filter={name})\n"
                                            for name in ["Half.Even", "Other.One"])}
    return recorded(tmp_path_factory.mktemp("cases"), files,
                    "g++ -g cases.cpp -o suite -lgtest -lgtest_main", "--object", "suite", "ctest")


@pytest.fixture
def cases(recorded_cases):
    yield from restored(recorded_cases)


@pytest.mark.parametrize("name, old, new, expected", [
    ("cases.cpp", "The end", "No more", []),
    ("cases.cpp", "n / 2", "n / 3", ["Half.Even"]),
    ("cases.cpp", "SUCCEED()", "FAIL()", ["Other.One"]),
    ("flags.txt", "", "-O2", ["Half.Even", "Other.One"]),
])
def test_the_runners_run_exactly_the_choice_even_if_it_is_empty(cases, name, old, new, expected):
    cases.edit(name, old, new)
    cases.write({runner: changed(cases, "--ignore", "gtest", format=runner).stdout
                 for runner in ["gtest", "ctest"]})
    assert re.findall(r"RUN +\] (.*)", cases.sh('./suite --gtest_filter="$(cat gtest)"').stdout
                      ) == expected
    assert re.findall(r"Start +\d+: (.*)", cases.sh('ctest -R "$(cat ctest)"').stdout) == expected


def test_a_new_case_is_in_each_runners_filter(cases):
    cases.edit("cases.cpp", "// The end.", "TEST(Half, Odd) { half(3); }")
    assert changed(cases, format="gtest").stdout == "Half.Odd\n"
    pattern = changed(cases, format="ctest").stdout.strip()
    assert re.search(pattern, "Half.Odd") and not re.search(pattern, "Other.One")
