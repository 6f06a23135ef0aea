"""The HTML report in use: small windows, keys, going back, and reports that lack things."""
import re
from signal import SIGSEGV

import pytest
from selenium.webdriver import Keys

from harness import PROGRAMS
from harness.firefox import Firefox
from harness.profiles import marks_in

LINES = marks_in(PROGRAMS / "callers.c")
SIDES = marks_in(PROGRAMS / "sides.c")
NEEDLE = "needle(1.5)"


@pytest.fixture
def callers(build, record_auto):
    return record_auto(build("callers.c")).path


@pytest.fixture
def source(show, callers):
    return show(callers, view="source", file="callers.c", line=LINES["test"])


@pytest.fixture
def labelled(build, record_auto, covtrace, tmp_path):
    """Two runs of sides.c, with the labels left and right, and with samples."""
    runs = [record_auto(build("sides.c"), side, deterministic=False,
                        options=["--label", side, "-e", "task-clock/period=200003/"]).path
            for side in ("left", "right")]
    covtrace("merge", "-o", "labelled", *runs)
    return tmp_path / "labelled"


def selected(page):
    return [int(number) for number in page.texts(".rows [aria-current] .number")]


def room_for_code(page):
    """The width of the code that is in sight. The selected row must be too."""
    scroller, row = page.box(".scroller"), page.box(".rows [aria-current]")
    assert scroller["top"] < row["top"] and row["bottom"] <= scroller["bottom"]
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    return scroller["right"] - page.box(".rows .margin")["right"]


def test_code_can_be_read_beside_the_panel_in_a_narrow_window(labelled, show, chromium):
    chromium.resize(390, 700)
    page = show(labelled, view="source", file="sides.c")
    page.click(f'.row[data-line="{SIDES["spin"]}"] .number')
    assert room_for_code(page) >= 220 and page.box("aside")["width"] == 390
    assert page.box(".scroller")["height"] >= 200


@pytest.mark.parametrize("width", [800, 1024, 1400])
def test_code_can_be_read_beside_two_margins(labelled, show, chromium, width):
    chromium.resize(width)
    page = show(labelled, view="source", file="sides.c", a="l0", b="l1", line=SIDES["spin"])
    assert room_for_code(page) >= 450 and page.find("aside").is_displayed()


@pytest.mark.parametrize("option, value, title", [
    ("--label", "right", "label right"), ("--under", "go_right", "under go_right")])
def test_the_page_names_the_exports_filter(labelled, show, option, value, title):
    page = show(labelled, option, value, view="source", file="sides.c", line=SIDES["left"])
    assert title in page.texts("#choose-a")[0]
    assert f"({title}), and none of those reached it" in page.texts("aside")[0]
    page.click("nav a", "Notes")
    assert title in page.texts(".notes")[0] and "all contexts" not in page.texts("body")[0]


@pytest.mark.parametrize("selector, text", [
    ("header button", "Theme"), ("h1", ""), (".titles .count", ""), ("aside h2", "")])
def test_keys_work_wherever_the_last_click_was(source, selector, text):
    source.click(selector, text)
    source.press("n")
    assert source.texts(".verdict") == ["never ran"]
    source.click(selector, text)
    source.press(Keys.ESCAPE)
    assert source.texts("aside") == selected(source) == []


def test_keys_leave_the_source_alone_while_the_reader_types_elsewhere(source):
    source.click("#choose-a")
    source.press("n" + Keys.ESCAPE)
    assert selected(source) == [LINES["test"]]


def test_a_crash_under_once_is_a_link_to_its_line(build, record_auto, show):
    line = marks_in(PROGRAMS / "crashes.c")["store"]
    profile = record_auto(build("crashes.c", flags="-O2"), "store", status=128 + SIGSEGV,
                          options=["--once"], deterministic=False)
    page = show(profile.path, view="notes")
    page.click(".note a", f"crashes.c:{line}")
    assert selected(page) == [line] and "died here" in page.texts("[aria-current] .tag")[0]


def test_the_flame_graph_falls_back_to_calls(build, record_auto, show):
    """The region holds a call of inside(), but only outside() is traced."""
    profile = record_auto(build("costs.c", flags="-O2"), "regions", deterministic=False,
                          options=["-e", "page-faults", "--paused", "--function", "outside"])
    assert profile.json["contexts"][0]["events"]["page-faults"] > 0
    page = show(profile.path, view="flame")
    assert page.texts(".frame span") == ["all", "outside"]
    assert page.texts(".frame small")[1] == "100 (100.0%)"  # Twice in each of 50 rounds.
    assert "shows calls" in page.texts(".notice")[0]


def test_going_back_finds_the_place_in_a_long_table(build, record_auto, show, tmp_path):
    source = build.source("many.c", "".join(f"void f{n:03}(void) {{}}\n" for n in range(400))
                          + "int main(void) {}")
    page = show(record_auto(build(source)).path, "--root", source.parent, view="functions",
                sort="name")
    page.click("button", "Show more")
    page.evaluate("document.querySelectorAll('tbody tr')[350].scrollIntoView({block: 'center'})")
    place = page.box("tbody tr:nth-child(351)")
    page.click("tbody tr:nth-child(351) a", "f350")
    assert selected(page) == [351]
    page.back()
    assert page.box("tbody tr:nth-child(351)") == place


def test_the_theme_outlasts_a_reload(source):
    source.click("header button", "Theme")
    source.reload()
    assert source.evaluate("document.documentElement.dataset.theme") == "dark"


@pytest.mark.parametrize("width", [390, 1280])
def test_a_match_on_a_long_line_is_marked_in_view_and_in_the_address(
        build, record_auto, show, chromium, width):
    def assert_in_view():
        scroller = page.box(".scroller")
        assert "".join(page.texts("mark.current")) == NEEDLE
        assert page.evaluate("[...document.querySelectorAll('mark.current')].every(mark => {"
                             "const {x, y, width} = mark.getBoundingClientRect();"
                             "return document.elementFromPoint(x + width / 2, y + 5) == mark})")
        assert page.box("mark.current")["right"] < scroller["right"]

    gap = " " * 400
    source = build.source("long.c", f"#define needle(x) 0\nint main(void) {{{gap}{NEEDLE};"
                                    f"{gap}return {NEEDLE}; }}\n")
    chromium.resize(width)
    page = show(record_auto(build(source, flags="-w")).path, "--root", source.parent,
                view="source", file="long.c")
    page.click("input")
    for position in "1 of 2", "2 of 2":
        page.press(NEEDLE.upper() * (position == "1 of 2") + Keys.ENTER)
        assert_in_view()
        assert page.texts("[role=status]") == [position]
    assert (page.settings["search"], page.settings["line"]) == (NEEDLE.upper(), "2")
    page.reload()
    assert_in_view()


def test_sorting_with_enter_keeps_the_focus(show, callers):
    page = show(callers, view="functions")
    page.evaluate("document.querySelector('thead button').focus()")
    page.press(Keys.ENTER)
    assert page.texts("tbody th")[0] == "classify"
    page.press(Keys.ENTER)
    assert (page.texts("tbody th")[0], page.focus.text) == ("unused", "Function ▼")


def test_arrows_step_through_the_menu_of_functions(source):
    source.evaluate("document.querySelector('select').focus()")
    for name in "classify", "debit", "credit":
        source.press(Keys.DOWN)
        assert name in source.texts(".rows [aria-current] > code")[0]
    assert source.focus.tag_name == "select"


@pytest.mark.parametrize("view, title", [("files", "Functions"), ("functions", "Own")])
def test_a_second_side_leaves_the_sort_in_its_column(labelled, show, view, title):
    page = show(labelled, view=view, a="l0")
    page.click("thead button", title)
    [before] = page.texts("[aria-sort]")
    page.click(".choices > button", "Compare")
    page.click("dialog .option", "right")
    assert page.texts("[aria-sort]") == [f"A: {before}"]


def test_n_stops_where_either_side_missed_a_line(labelled, show):
    page = show(labelled, view="source", file="sides.c", a="l0", b="l1")
    stops = []
    for _ in range(4):
        page.press("n")
        stops += page.texts(".rows [aria-current] .only")
    assert {"A only", "B only"} <= set(stops)


def test_both_sides_zoom(labelled, show):
    page = show(labelled, view="flame", a="l0", b="l1", by="calls")
    page.click("section:last-child .frame", "work")
    assert [page.texts(f"section:{side}-child .frame span") for side in ("first", "last")] == [
        ["all", "[left] main", "work", "go_left"], ["all", "[right] main", "work", "go_right"]]
    assert page.texts(".frame.above span") == ["all", "[left] main", "all", "[right] main"]


def test_files_shows_what_only_one_side_reached(labelled, show, covtrace):
    def reached(label):
        records = covtrace("export", "-f", "lcov", "--label", label, labelled).stdout
        return set(re.findall(r"^DA:(\d+),[1-9]", records, re.M))

    left, right = reached("left"), reached("right")
    row, *_ = show(labelled, "--include", "sides.c", a="l0", b="l1").table().values()
    assert (int(row["A only"]), int(row["B only"])) == (len(left - right), len(right - left))
    assert row["A only"] != row["B only"]


def test_a_missing_source_is_marked_among_the_files(callers, show):
    page = show(callers, "--map-path", f"{PROGRAMS}={PROGRAMS}/gone")
    assert page.texts("tbody .tag") == ["source missing"]
    page.click("nav a", "Notes ⚠ 1")
    assert page.texts(".notes h2") == ["Sources that could not be read (1)"]


@pytest.mark.parametrize("view", ["files", "functions", "notes"])
def test_the_page_says_when_every_source_is_left_out(callers, show, view):
    page = show(callers, "--exclude", "*", view=view)
    assert "Every source is left out" in page.texts("main .notice")[0]
    assert "no warnings" not in page.texts("main")[0]


@pytest.mark.parametrize("view", ["files", "source", "notes"])
def test_the_page_says_that_only_markers_were_counted(build, record_auto, show, view):
    page = show(record_auto(build("markers.c"), options=["--markers"]).path, view=view,
                file="markers.c")
    assert "--markers" in page.texts("main .notice")[0]
    assert "no warnings" not in page.texts("main")[0]


@pytest.mark.parametrize("settings", [{"a": "c999"}, {"a": "c2", "b": "l0"}, {"a": "what"},
                                      {"view": "flame", "zoom": 999}])
def test_the_page_says_when_the_address_names_an_unknown_context(callers, show, settings):
    [notice] = show(callers, **settings).texts(".notice")
    assert "that this report does not have" in notice


def test_a_merge_names_both_programs(callers, labelled, covtrace, show, tmp_path):
    covtrace("merge", "-o", "both", callers, labelled)
    page = show(tmp_path / "both", view="notes")
    assert sorted(page.texts("header code")[0].split(", ")) == ["callers", "sides"]
    assert re.findall(r"/(callers|sides),", page.texts(".notes p")[0]) in (
        ["callers", "sides"], ["sides", "callers"])


def test_the_programs_of_a_suite_get_a_list(build, record_auto, show):
    programs = [build("callers.c", flags=level) for level in ("-O0", "-O1", "-O2", "-Os")]
    page = show(record_auto("sh", "-c", "; ".join(map(str, programs))).path, view="notes")
    assert re.match(r"A profile of \d programs, ", page.texts(".notes p")[0])
    assert set(map(str, programs)) <= set(page.texts(".note"))


def test_firefox_shows_every_view(labelled, covtrace, tmp_path):
    covtrace("export", "-f", "html", "-o", "report.html", "--root", PROGRAMS, labelled)
    with Firefox(tmp_path / "firefox") as page:
        page.open((tmp_path / "report.html").as_uri())
        page.click("tbody a")
        page.click(f'.row[data-line="{SIDES["left"]}"] .number')
        assert page.texts(".arrival code") == ["main", "work", "go_left"]
        page.click("#choose-a")
        page.click('dialog a[href*="a=l1"]')
        assert page.texts(".rows [aria-current] .count.missed") == ["✗ 0"]
        page.click('nav a[href*="functions"]')
        assert page.texts(".functions tbody th")[0] == "work"
        page.click('nav a[href*="flame"]')
        assert "[right] main" in page.texts(".frame span")
        page.click('nav a[href*="notes"]')
        assert "/sides" in page.texts(".notes p")[0]
