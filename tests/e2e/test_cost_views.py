"""Every view gives the same costs, on optimised code. The JSON export holds the plain samples."""
import re
from collections import Counter

import pytest

from harness import PROGRAMS
from harness.processes import run
from harness.profiles import marks_in

LINES = marks_in(PROGRAMS / "crunch.c")
CLOCK = "task-clock"


@pytest.fixture(params=["gcc", "clang"])
def profile(request, build, record_auto):
    return record_auto(build("crunch.c", flags="-O2", cc=request.param), deterministic=False,
                       options=["-e", f"{CLOCK}/period=200003/"])


def sums(profile, key="name"):
    """Own and untraced nanoseconds, by function or by chain."""
    own, untraced = Counter(), Counter()
    for context in profile.contexts:
        outside = context.get("untraced", {}).get(CLOCK, 0)
        own[context[key]] += context["events"][CLOCK] - outside
        untraced[context[key]] += outside
    return own, untraced


def ms(nanoseconds):
    return f"{nanoseconds / 1e6:.1f} ms" if nanoseconds else ""


def top(profile, *options):
    """Its heading, and {function: (own, untraced, with callees)}."""
    heading, functions, callers = (profile.view("top", *options) + "\n\n").split("\n\n")[:3]
    untraced = {name: cost for cost, name in re.findall(r"(\S+ ms) +\S+  (\w+)", callers)}
    rows = re.findall(r"(\S+ ms) +\S+ +(\S+ ms) +\S+ +[\d,]+  (\w+)", functions)
    return heading.partition(";")[0], {
        name: ("" if own == "0.0 ms" else own, untraced.get(name, ""), total)
        for own, total, name in rows}


def test_inlined_code_is_own_and_the_c_library_is_not(profile):
    own, untraced = sums(profile)
    assert own["crunch"] > 10 * untraced["crunch"] and untraced["clear"] > 10 * own["clear"]
    ranked = top(profile)[1]
    assert list(ranked)[0] == "crunch"
    for name in "crunch", "clear":
        assert ranked[name] == (ms(own[name]), ms(untraced[name]), ms(own[name] + untraced[name]))


def test_tree_keeps_untraced_apart(profile):
    own, untraced = sums(profile)
    heading, *rows = profile.view("tree").splitlines()
    [row] = [row for row in rows if " clear " in row]
    own_end, untraced_end = (heading.index(title) + len(title) for title in ("Own", "Untraced"))
    assert row[heading.index("%") + 1:own_end].strip() == ms(own["clear"])
    assert row[own_end:untraced_end].strip() == ms(untraced["clear"])


@pytest.mark.parametrize("under", [None, "small_job"])
def test_the_pages_functions_are_those_of_top(profile, show, under):
    heading, ranked = top(profile, *["--under", under] * bool(under))
    page = show(profile.path, view="functions")
    if under:
        page.click("#choose-a")
        page.press(under + "\n")
    rows = page.table()
    assert list(rows)[0] == "crunch" and page.texts(".summary") == [heading]
    shown = {name: (row["Own"], row.get("Untraced", ""), row["With callees"])
             for name, row in rows.items() if name in ranked}
    assert shown == ranked and "crunch" in ranked
    assert (rows["mix"]["Own"], rows["mix"]["Inlined"] != "") == ("", True)


def test_the_pages_margin_is_that_of_annotate(profile, show):
    annotated = {int(line): share for share, line in
                 re.findall(r"([\d.]+%) +(\d+)  ", profile.view("annotate", "crunch.c"))}
    assert set(LINES.values()) <= set(annotated)
    page = show(profile.path, view="source", file="crunch.c", line=LINES["memset"])
    assert {line: share for line, share in enumerate(page.texts(".rows .cost"), 1) if share} \
        == annotated
    assert f"with {ms(sums(profile)[1]['clear'])} in untraced code" in page.texts(".verdict")[0]


def test_the_flame_graph_has_a_frame_for_untraced_code(profile, show):
    own, untraced = sums(profile)
    page = show(profile.path, view="flame")
    page.click(".frame", "clear")
    assert page.texts(".frame span") == ["all", "main", "clear", "[untraced]"]
    assert page.texts(".frame small")[3].startswith(ms(untraced["clear"]))
    page.click(".frame", "main")
    page.click(".frame", "small_job")
    page.click(".frame", "crunch")
    own = sums(profile, "chain")[0]["main>small_job>crunch"]
    assert f", {ms(own)} own, " in page.texts(".details .costs")[0]
    assert "mix" in page.texts(".frame.inlined span")


def test_folded_stacks_agree(profile):
    own, untraced = sums(profile, "chain")
    stacks = Counter()
    for line in profile.view("export", "-f", "folded").splitlines():
        stack, cost = line.split()
        stacks[stack.replace(";mix", "")] += int(cost)
    assert stacks["main;crunch"] == own["main>crunch"]
    assert stacks["main;clear"] == own["main>clear"]
    assert stacks["main;clear;[untraced]"] == untraced["main>clear"]


def test_pprof_agrees(profile, tmp_path):
    own, untraced = sums(profile)
    profile.view("export", "-f", "pprof", "-o", tmp_path / "out")
    result = run("go", "tool", "pprof", "-top", "-noinlines", "-nodefraction=0", "-unit=ns",
                 tmp_path / "out")
    flat = {name: int(cost) for cost, name in re.findall(r"^ *(\d+).* (\S+)$", result.stdout, re.M)}
    assert (flat["crunch"], flat["clear"], result.stderr) == (own["crunch"], own["clear"], "")
    assert flat["[untraced]"] == sum(context.get("untraced", {}).get(CLOCK, 0)
                                     for context in profile.json["contexts"])


@pytest.mark.parametrize("inclusive", ["no", "yes"])
def test_callgrind_annotate_agrees(profile, tmp_path, inclusive):
    own, untraced = sums(profile, "chain")
    profile.view("export", "-f", "callgrind", "-o", tmp_path / "out")
    result = run("callgrind_annotate", "--threshold=100", "--show-percs=no", "--auto=no",
                 "--show=task_clock", f"--inclusive={inclusive}", "--sort=task_clock",
                 tmp_path / "out")
    costs = Counter({name: int(cost) for cost, name in
                     re.findall(r"^ *(\d+) +\S+:(\S+)", result.stdout.replace(",", ""), re.M)})
    assert costs["[untraced]'clear'main"] == untraced["main>clear"] and result.stderr == ""
    assert costs["clear'main"] == own["main>clear"] + untraced["main>clear"] * (inclusive == "yes")
