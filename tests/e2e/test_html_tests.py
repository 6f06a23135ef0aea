"""In the HTML report, a line shows its tests, and a test its lines."""
import pytest

from harness import PROGRAMS
from harness.profiles import marks_in

LINES = marks_in(PROGRAMS / "suites/shop.c")
SHOP = {"view": "source", "file": "suites/shop.c"}


@pytest.fixture
def rows(build, record_auto):
    return record_auto(build("suites/plain.c", "suites/shop.c"), "rows", "3").path


def counts(page):
    return [page.margin(LINES[mark])[0] for mark in ("sell", "bulk", "open")]


def test_a_line_shows_its_tests_and_each_leads_to_its_own_counts(show, rows):
    page = show(rows, **SHOP, line=LINES["sell"])
    assert "reached by 2 tests" in map(str.lower, page.texts("h3"))
    assert page.texts(".test code") == ["row 0", "row 1"]
    assert counts(page) == ["2", "1", "1"]
    page.click(".test button", "Only this")
    assert counts(page) == ["1", "✗ 0", "✗ 0"]


def test_work_outside_the_tests_is_named_as_such(show, rows):
    page = show(rows, **SHOP, line=LINES["open"])
    assert page.texts(".test code") == ["(plain, outside its tests)"]
    assert page.texts(".test button") == []


def test_a_test_shows_its_lines(show, rows):
    page = show(rows, "--include", "*/shop.c", view="tests")
    assert page.texts("tbody th, tbody td") == [
        "row 0", "plain", "4", "0", "row 1", "plain", "4", "0", "row 2", "plain", "7", "4"]
    page.click("tbody a", "row 2")
    page.click("tbody a", "shop.c")
    assert counts(page) == ["✗ 0", "1", "✗ 0"]
    page.click("nav a", "Flame graph")
    assert "export with --test" in page.texts(".notice")[0]


def test_an_export_says_which_tests_it_kept(show, rows):
    page = show(rows, "--test", "row 2", **SHOP)
    assert "test row 2" in page.texts("#choose-a")[0] and counts(page) == ["✗ 0", "1", "✗ 0"]
