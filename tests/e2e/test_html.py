"""The HTML report, in headless Chromium. No test may cause a console message or a request."""
import re

import pytest
from selenium.webdriver import Keys

from harness import PROGRAMS
from harness.builds import WORKLOADS
from harness.profiles import marks_in

LINES = marks_in(PROGRAMS / "callers.c")
MISSED = "✗ 0"


@pytest.fixture
def callers(build, record_auto):
    return record_auto(build("callers.c")).path


@pytest.fixture
def source(show, callers):
    return show(callers, view="source", file="callers.c")


def choose(page, name, opener="#choose-a"):
    page.click(opener)
    page.click("dialog .option", name)


def arms_of_classify(page):
    return page.margin(LINES["negative"]) + page.margin(LINES["positive"])


def test_open_a_file_choose_a_context_and_zoom_the_flame_graph(show, callers):
    page = show(callers)
    page.click("tbody a", "callers.c")
    assert arms_of_classify(page) == ["3", "5"]
    assert page.margin(LINES["test"], "arms") == ["●●"]

    choose(page, "debit")
    assert arms_of_classify(page) == ["3", MISSED]
    assert sorted(page.margin(LINES["test"], "arms")[0]) == ["○", "●"]

    page.click("header button", "✕")
    page.click("nav a", "Flame graph")
    whole = page.find(".frame", "all").rect["width"]
    assert page.find(".frame", "credit").rect["width"] == pytest.approx(whole * 6 / 11, abs=2)
    page.click(".frame", "credit")
    assert page.texts(".frame span") == ["all", "main", "credit", "classify"]
    assert page.find(".frame", "classify").rect["width"] == pytest.approx(whole * 5 / 6, abs=2)

    page.click(".details a", "Coverage in this context")
    assert arms_of_classify(page) == [MISSED, "5"]


def test_a_line_tells_who_reached_it(source):
    source.click(f'.row[data-line="{LINES["test"]}"] code')
    assert source.texts(".arrival b") == ["5 times", "3 times"]
    assert source.texts(".arrival code") == ["main", "credit", "classify",
                                             "main", "debit", "classify"]
    assert f"callers.c:{LINES['credit_call']}" in source.texts(".arrival .place")
    source.click(".arrival button", "Only this")
    assert arms_of_classify(source) == [MISSED, "5"]


def test_two_contexts_stand_side_by_side_and_the_address_keeps_them(source):
    choose(source, "debit")
    choose(source, "credit", ".choices > button")
    source.open(source.driver.current_url)
    assert source.margin(LINES["test"]) == ["3", "5"]
    assert source.margin(LINES["negative"], "only") == ["A only"]
    assert source.margin(LINES["positive"], "only") == ["B only"]


def test_a_key_jumps_to_the_next_missed_line(source):
    source.press("n")
    assert source.texts("[aria-current] .number") == [str(LINES["unused"] - 2)]  # Its heading.
    assert source.texts(".verdict") == ["never ran"]


def test_a_menu_goes_to_a_function(source):
    source.click("select")
    source.click("option", "credit")
    assert source.texts("[aria-current] > code") == ["KEEP void credit(void)"]


def test_a_label_can_be_chosen(build, kernel, covtrace, show, tmp_path):
    for label in ("first", "second"):
        covtrace("--label", label, "-o", label, build("callers.c"))
    covtrace("merge", "-o", "all", "first", "second", "second")
    page = show(tmp_path / "all", view="source", file="callers.c")
    assert arms_of_classify(page) == ["9", "15"]
    choose(page, "second")
    assert arms_of_classify(page) == ["6", "10"]


def test_an_inlined_function_is_a_context(build, record_auto, show):
    page = show(record_auto(build("inlined.c", flags="-O2")).path, view="source", file="inlined.c",
                line=marks_in(PROGRAMS / "inlined.c")["body"])
    assert page.texts(".arrival b") == ["5 times", "3 times"]
    assert page.texts(".arrival code") == ["main", "second", "g", "main", "first", "g"]


def test_a_line_counts_as_its_busiest_statement_over_all_the_chosen_contexts(
        build, record_auto, show):
    page = show(record_auto(build("shared_line.c")).path, view="source", file="shared_line.c")
    line = marks_in(PROGRAMS / "shared_line.c")["shared"]
    assert page.margin(line) == ["13"]
    choose(page, "mixed")
    assert page.margin(line) == ["3"]


def test_functions_without_lines_keep_their_own_branches(build, record_auto, show):
    path = record_auto(build("shared_line.c", flags="-g0")).path
    page = show(path)
    choose(page, "mixed")
    # Both arms of the branch in pick, and of each of the two loops in mixed.
    assert page.texts(".card > :last-child")[0].startswith("6 of ")


def test_markers_follow_the_choice(build, record_auto, show):
    page = show(record_auto(build("markers.c")).path, view="source", file="markers.c")
    assert "◆ cache_miss3" in page.texts(".row .tag")
    choose(page, "warm")
    assert "◆ cache_miss2" in page.texts(".row .tag")


def test_the_margin_shows_where_the_time_went(build, kernel, covtrace, show, tmp_path):
    covtrace("-e", "task-clock", build("hot_line.c"))
    page = show(tmp_path / "Deep.data", view="source", file="hot_line.c")
    [share] = page.margin(marks_in(PROGRAMS / "hot_line.c")["hot"], "cost")
    assert float(share.rstrip("%")) > 80
    page.click("nav a", "Flame graph")
    assert re.fullmatch(r"burn\s*[\d.]+ ms \(.*%\)", page.find(".frame", "burn").text)


def test_functions_sort_and_search(show, callers):
    page = show(callers, view="functions")
    assert page.texts("tbody th")[0] == "classify"
    page.click("thead button", "Calls")
    assert page.texts("tbody th")[0] == "unused"
    page.click("input")
    page.press("BIT")
    assert page.texts("tbody th") == ["debit"]


def test_the_theme_switches(source):
    def background():
        return source.find("body").value_of_css_property("background-color")

    light = background()
    source.click("header button", "Theme")
    assert light == "rgba(255, 255, 255, 1)" != background()


def test_a_static_profile_offers_no_choice(build, record_auto, show):
    page = show(record_auto(build("callers.c"), options=["--static"]).path, view="source",
                file="callers.c", a="c2")
    assert (arms_of_classify(page), page.texts("#choose-a")) == (["3", "5"], [])


def test_what_is_unmeasured_is_not_shown_as_missed(build, record_auto, show):
    profile = record_auto(build("instructions.c", "instructions.S"), deterministic=False,
                          options=["--engine", "uprobe", "--once"])
    unknown = [point["line"] for point in profile.points("arm") if point["count"] is None]
    page = show(profile.path, view="notes")
    page.click(".note a", f":{unknown[0]}")
    assert "?" in page.margin(unknown[0], "arms")[0]


def test_ways_without_names_leave_named_arms_open_in_their_context(build, record_auto, show):
    profile = record_auto(build("lines/untold.c", flags="-O2"))
    page = show(profile.path, view="source", file="lines/untold.c")
    test = (PROGRAMS / "lines/untold.c").read_text().splitlines().index("\tif (a < b) {") + 1
    choose(page, "jumping")
    assert page.margin(test, "arms") == ["●●"]
    choose(page, "moving")
    assert page.margin(test, "arms") == ["??"]


def test_the_users_text_stays_text(build, kernel, covtrace, show, tmp_path):
    markup = "</script><img src=x onerror=alert(1)><!--"
    name = "<b>&amp;\"#.c"
    (tmp_path / name).write_text(f"int main(void) {{ return 0; }} // {markup}\n")
    covtrace("--label", markup, build(tmp_path / name, name="odd"))
    page = show(tmp_path / "Deep.data", "--root", tmp_path)
    page.click("tbody a", name)
    page.click(".rows .row code")
    assert page.texts(".rows code") == [f"int main(void) {{ return 0; }} // {markup}"]
    assert (set(page.texts(".label")), page.texts("h1"), page.texts("img")) == \
        ({markup}, [name], [])


def test_a_file_from_mercury_has_the_views_that_need_no_source(shared, show):
    page = show(shared("deep-data/mandelbrot.data"), view="flame")
    assert "sqrt" in page.texts(".frame span")
    assert page.texts("select option:checked") == ["by quanta"]
    page.click("nav a", "Functions")
    page.click("tbody a", "escape")
    assert "could not be read" in page.texts(".notice")[0]
    assert page.texts("[aria-current] code") == ["escape"]
    assert page.texts("[aria-current] .cost") == ["47.2%"]  # 52 of 110 quanta.


def test_duktape_under_a_function_agrees_with_the_terminal(build, record_auto, show, covtrace):
    program = build.workload("duk")
    path = record_auto(program, WORKLOADS / "duk_bench.js", 1).path
    total = covtrace("report", "--under", "duk_create_heap", path).stdout.splitlines()[-1]
    page = show(path)
    page.click("#choose-a")
    page.press("duk_create_heap" + Keys.ENTER)
    cards = " ".join(page.texts(".card > :last-child")).replace(",", "")
    *shown, functions = re.findall(r"(\d+) of (\d+)", cards)
    *told, called = re.findall(r"\((\d+)/(\d+)\)", total)
    assert functions[0] == called[0] and len(shown) == 2
    # --under deduces anew from its own counts, so a few lines and arms are open for only one.
    assert [int(figure) for ratio in shown for figure in ratio] \
        == pytest.approx([int(figure) for ratio in told for figure in ratio], abs=10)

    page.click("tbody a", "duktape.c")
    page.click("input")
    page.press("DUK_EXTERNAL void duk_destroy_heap(duk_hthread *thr) {" + Keys.ENTER)
    assert "duk_destroy_heap" in page.texts(".rows [aria-current] code")[0]
