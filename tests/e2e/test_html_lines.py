"""Open lines and the source's decisions, in the HTML report."""
import re

import pytest

from harness import PROGRAMS
from harness.profiles import marks_in

LINES = marks_in(PROGRAMS / "decisions.c")
NO_JUMP = "the compiler left no jump that tells this way from another"


@pytest.fixture
def profile(build, record_auto):
    return record_auto(build("decisions.c", flags="-O2"))


@pytest.fixture
def at(show, profile):
    return lambda mark: show(profile.path, view="source", file="decisions.c", line=LINES[mark])


def choose_function(page, name):
    page.click("#choose-a")
    page.press(name + "\n")


def test_each_operand_has_a_true_and_a_false(at):
    page = at("test")
    assert page.texts(".branch") == ["Branch 1true: 4false: 1", "Branch 2true: 1false: 3"]


def test_a_switch_has_its_cases(at):
    page = at("switch")
    assert page.texts(".branch .arm") == [
        f"case at line {LINES['zero']}: 1", f"case at line {LINES['seven']}: ✗ 0", "default: 4"]
    assert page.margin(LINES["switch"], "arms") == ["●○●"]


def test_an_open_line_gives_its_reason_in_the_row_the_panel_and_the_notes(at):
    page = at("open")
    assert page.margin(LINES["open"]) == ["?"]
    assert page.margin(LINES["open"], "reason") == [f"open: {NO_JUMP}"]
    assert page.texts(".verdict, .doubt") == ["may have run", f"It is open, as {NO_JUMP}."]
    page.click("nav a", "Files")
    page.click(".card a", "and 1 open")
    assert f"decisions.c:{LINES['open']} the line: {NO_JUMP}" in page.texts(".note")


def test_open_arms_give_their_reason(at):
    page = at("open")
    page.press("k")
    assert page.texts(".branch .arm, .doubt") == [
        f"An arm is open, as {NO_JUMP}.", "true: ?", "false: ?"]


@pytest.mark.parametrize("function, shown", [("clamper", "?"), ("sorter", "✗ 0")])
def test_a_line_is_open_only_in_contexts_that_came_near_it(at, function, shown):
    page = at("open")
    choose_function(page, function)
    assert page.margin(LINES["open"]) == [shown]


@pytest.mark.parametrize("under", [None, "sorter", "clamper"])
def test_the_margin_has_the_counts_and_arms_of_annotate(at, profile, under):
    text = profile.view("annotate", "--branches", *["--under", under] * bool(under), "decisions.c")
    text = text.replace("#####", "0")
    page = at("test")
    if under:
        choose_function(page, under)
    counts = [count.replace("✗ ", "") for count in page.texts(".rows .count") if count]
    assert counts == re.findall(r"^ {0,4}([\d?]+\+?) ", text, re.M) != []
    titles = page.evaluate("[...document.querySelectorAll('.rows .arms[title]')].map(e => e.title)")
    assert [title.replace("✗ ", "") for title in titles if title] == [
        re.sub(r" \| |;  ", ", ", arms).replace(":", "") for arms in re.findall("arms: (.*)", text)]


def test_a_source_that_cannot_be_parsed_is_among_the_warnings(checkout, show):
    checkout.write({"main.c": "int main(void) {\n  return 0; }\n"})
    checkout.record()
    checkout.edit("main.c", "}", "")
    page = show(checkout.path / "Deep.data", "--root", checkout.path, view="notes")
    assert "cannot parse" in page.texts(".note")[0]
