"""Rust's lines, branches and functions are those that its programmer wrote."""
import re

import pytest

from harness import PROGRAMS
from harness.lcov import assert_lcov_2_accepts
from harness.processes import run
from harness.profiles import marks_in

TESTED = PROGRAMS / "tested.rs"
LINES = marks_in(TESTED)
UNTESTED = """\
fn spare(n: u32) -> u32 {
    n + 1
}
struct S;
impl std::fmt::Display for S {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("s")
    }
}
#[cfg(test)]
mod tests {
    fn helper() {}
}
#[inline(never)]
fn pick(word: &str) {
    match word {
        "absent" => println!("absent"),
        _ => println!("other"),
    }
}
fn main() {
    pick(&std::env::args().next().map(|a| a + "!").unwrap_or_else(|| String::new()));
}
"""


@pytest.fixture
def traced(build, record_auto):
    def build_and_record(source, *flags):
        folder = build.command("rustc", "--edition=2021", "-Awarnings", "-g", *flags, source,
                               inputs=[source])
        return record_auto(folder / source.stem, deterministic=False)
    return build_and_record


def arms(profile, mark):
    text = profile.view("annotate", "--branches", "tested.rs")
    return re.search(rf" {LINES[mark]}  .*\n +\^ arms: (.*)", text)[1]


@pytest.mark.parametrize("flags, functions", [([], 15), (["--test"], 16)])
def test_a_fully_tested_program_reaches_everything(traced, flags, functions):
    """It has 12 functions that are built and not only `const`, three closures, and a test."""
    profile = traced(TESTED, *flags)
    report = profile.view("report")
    assert re.search(rf"TOTAL lines 100.0% .* branches 100.0% .*\({functions}/{functions}", report)
    assert "Not measured" not in report
    assert_lcov_2_accepts(profile.view("export", "-f", "lcov"))


def test_a_match_has_a_case_for_each_arm(traced):
    profile = traced(TESTED)
    counts = {"dot": 1, "large": 1, "square": 2, "named": 1}
    assert arms(profile, "shapes") == " | ".join(
        f"case at line {LINES[mark]}: {count}" for mark, count in counts.items())
    assert [profile.lines[TESTED][LINES[mark]] for mark in ("dot", "large", "square")] == [1, 1, 2]


@pytest.mark.parametrize("mark, counts", [
    ("words", [1, 4]), ("try", [1, 3]), ("operands", [1, 1, 1, 2]), ("macro", [1, 1])])
def test_a_decision_has_two_ways_and_a_check_has_none(traced, mark, counts):
    version = re.search(r"1\.(\d+)", run("rustc", "--version").stdout)
    if mark in ("operands", "macro") and int(version[1]) < 80:
        pytest.skip("this rustc gives operands and macros no positions of their own")
    assert sorted(map(int, re.findall(r"\d+", arms(traced(TESTED), mark)))) == counts


def test_machine_branches_has_the_checks(traced):
    assert "branches 100.0%" not in traced(TESTED).view("report", "--machine-branches")


def test_instantiations_are_one_function_in_every_view(traced, show):
    profile = traced(TESTED)
    assert re.findall(r"(\d+)  tested::largest", profile.view("report", "--functions")) == ["2"]
    assert "ran 2 times, through" in profile.view("why", f"tested.rs:{LINES['generic']}")
    page = show(profile.path, view="source", file="tested.rs", line=LINES["generic"])
    page.click("#choose-a")
    page.press("largest\n")
    assert page.margin(LINES["generic"]) == ["2"]


def test_what_nothing_calls_is_missed(build, traced):
    source = build.source("untested.rs", UNTESTED)
    profile = traced(source)
    assert [line for line, count in profile.lines[source].items() if not count] == \
        [1, 2, 3, 6, 7, 8, 17]
    assert "functions 50.0% (3/6)" in profile.view("report")


def test_optimised_what_may_have_left_no_trace_is_open(build, traced):
    source = build.source("untested.rs", UNTESTED)
    profile = traced(source, "-O")
    assert [line for line, count in profile.lines[source].items() if not count] == [1, 2, 3, 17]
    assert "may have run" in profile.view("why", "untested.rs:7")


def test_optimised_no_line_is_wrong_and_neighbours_prove_what_left_no_code(traced):
    source = PROGRAMS / "moved.rs"
    marks, lines = marks_in(source), traced(source, "-O").lines[source]
    assert [lines.get(marks[mark]) for mark in ("deleted", "threaded")] == [2, 2]
    assert not [mark for mark in ("hoisted", "hoister", "returned", "cut", "unpolled")
                if lines.get(marks[mark])]


def test_a_macro_ran_although_its_argument_did_not(traced):
    source = PROGRAMS / "moved.rs"
    assert traced(source).lines[source][marks_in(source)["macro"]] == 1


def test_a_doctest_is_taken_to_be_as_unoptimised_as_the_other_tests(checkout):
    checkout.write({
        "sums.rs": "pub fn used() -> u8 { 1 }\npub fn inner() -> u8 { 2 }\n"
                   "pub fn outer() -> u8 { inner() }\n",
        "main.rs": "fn main() { sums::used(); }\n"})
    checkout.record("rustc -g --crate-type lib sums.rs; rustc -g -L. --extern sums main.rs; "
                    "rustc -L. --extern sums main.rs -o doctest", "sh", "-c", "./main; ./doctest")
    assert checkout.missed()["sums.rs"] == [2, 3]
