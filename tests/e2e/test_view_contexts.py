"""why, tree, top, stack, diff and merge, with --label and --under."""
import json
import re

import pytest

from harness import PROGRAMS
from harness.profiles import Profile, marks_in

MARKS = marks_in(PROGRAMS / "callers.c")

# walk recurses to the depths 4 and 8. twice is inlined at two places in main.
RECURSION = """\
#include "common.h"
KEEP void walk(int depth) { if (depth > 1) walk(depth - 1); sink++; }
static inline __attribute__((always_inline)) void twice(int depth)
{
    walk(depth);
    sink++;
}
int main(void)
{
    twice(4);
    twice(8);
    return 0;
}
"""


@pytest.fixture(scope="module")
def callers(build, record_auto):
    """Records callers.c, where debit calls classify 3 times and credit 5 times."""
    return lambda *options, flags="-O0": record_auto(build("callers.c", flags=flags),
                                                     options=options)


@pytest.fixture(scope="module")
def recursion(build, record_auto, tmp_path_factory):
    source = tmp_path_factory.mktemp("source") / "recursion.c"
    source.write_text(RECURSION)
    return record_auto(build(source))


@pytest.fixture
def merge(covtrace, tmp_path):
    def merged(*profiles):
        path = tmp_path / f"sum{len(list(tmp_path.iterdir()))}.data"
        result = covtrace("merge", "-o", path, *(profile.path for profile in profiles))
        return Profile(path, result).check_format()
    return merged


def chains_in(text):
    """[(count, "main>f")] from the output of why."""
    chains = re.findall(r"^([\d,]+) times? \(.*\n((?:  [ >] .*\n)+)", text, re.M)
    return [(int(count), ">".join(re.findall(r"^  [ >] (\S+)", frames, re.M)))
            for count, frames in chains]


def test_why_shows_each_chain_with_its_count_and_lines(callers):
    shown = callers().view("why", f"callers.c:{MARKS['test']}")
    assert "ran 8 times" in shown
    assert chains_in(shown) == [(5, "main>credit>classify"), (3, "main>debit>classify")]
    assert re.search(rf"> debit .*callers.c:{MARKS['debit_call']}\n", shown)
    assert chains_in(callers().view("why", f"callers.c:{MARKS['negative']}")) == \
        [(3, "main>debit>classify")]


def test_why_shows_inlined_callers_and_says_that_recursion_is_folded(recursion):
    shown = recursion.view("why", "recursion.c:2")
    assert chains_in(shown) == [(8, "main>twice>walk"), (4, "main>twice>walk")]
    assert "(inlined)" in shown and "Recursion is folded" in shown
    assert chains_in(recursion.view("why", "recursion.c:6")) == [(1, "main>twice")] * 2


def test_why_explains_a_line_that_never_ran(callers):
    shown = callers().view("why", f"callers.c:{MARKS['unused']}")
    assert "never ran" in shown and "unused was never called" in shown


def test_why_on_a_static_profile_gives_the_count_and_the_remedy(callers):
    shown = callers("--static").view("why", f"callers.c:{MARKS['test']}")
    assert "ran 8 times" in shown and "without --static" in shown


def test_labels_stay_apart_in_a_merge(callers, merge):
    first, second = callers("--label", "first"), callers("--label", "second")
    profile = merge(first, second, second)
    shown = profile.view("why", f"callers.c:{MARKS['negative']}")
    assert re.findall(r"^ +(\d+) +\S+% +(\w+)$", shown, re.M) == [("6", "second"), ("3", "first")]
    assert profile.narrowed("--label", "second").hits("test") == 16
    assert profile.narrowed("--label", "first", "--under", "credit").hits("test") == 5


def test_under_narrows_lines_and_contexts(callers):
    profile = callers().narrowed("--under", "debit")
    assert profile.hits("negative", "positive", "credit_call") == (3, 0, 0)
    assert profile.chains("classify") == {"main>debit>classify": 3}


def test_under_needs_counts_for_each_context(callers, covtrace):
    path = callers("--static").path
    assert "without --static" in covtrace("report", "--under", "debit", path, status=2).stderr
    assert re.search(r"^ +3 +classify", covtrace("tree", "--under", "debit", path).stdout, re.M)


def test_tree_indents_callees_under_their_callers(callers):
    rows = re.findall(r"^ +(\d+)  ( *)(\w+)", callers().view("tree"), re.M)
    assert [(int(calls), len(indent) // 2, name) for calls, indent, name in rows] == [
        (1, 0, "main"), (1, 1, "debit"), (3, 2, "classify"), (1, 1, "credit"), (5, 2, "classify")]
    assert "classify" not in callers().view("tree", "--depth", "2")


def test_tree_marks_recursion_and_inlined_calls(recursion):
    shown = recursion.view("tree")
    assert re.findall(r"(\d+) +walk \(recursion\)", shown) == ["3", "7"]
    assert shown.count("through inlined twice") == 2


def top_rows(profile, *options):
    return re.findall(r"^ *(\d+) +(\S+)% +(\d+) +\S+% +(\w+)", profile.view("top", *options), re.M)


def test_top_ranks_by_own_calls(callers):
    assert top_rows(callers(), "-n", "2") == [("8", "72.7", "8", "classify"),
                                              ("1", "9.0", "11", "main")]
    assert len(top_rows(callers(), "--min", "2")) == 1
    assert top_rows(callers(), "--ignore", "class*")[0] == ("1", "33.3", "3", "main")


def test_costs_show_in_top_tree_and_annotate():
    """The example has 2 ms of samples at 0x1004, which is on line 11."""
    profile = Profile(PROGRAMS.parents[1] / "profiles/extension-1-dynamic.data")
    assert re.search(r"2\.0 ms +100\.0% .* main", profile.view("top"))
    assert re.search(r"0x1000 +main +/src/a\.c:11", profile.view("top", "--bucket", "16"))
    assert re.search(r"2\.0 ms +100\.0% +2\.0 ms +main", profile.view("tree"))
    assert re.search(r"100\.0% +11$", profile.view("annotate", "a.c"), re.M)


def test_stack_gives_frames_and_the_mean_depth_of_recursion(recursion, tmp_path):
    for _ in range(2):
        shown = recursion.view("stack", "--append", tmp_path / "runs")
    assert "Frames created: 13\n" in shown
    assert re.search(r"^ +2 +10 +6\.0  walk$", shown, re.M)
    records = [json.loads(line) for line in (tmp_path / "runs").read_text().splitlines()]
    assert [(each["frames"], each["recursive_calls"]) for each in records] == [(13, 10)] * 2


def test_diff_names_what_differs(callers, merge, covtrace):
    shown = covtrace("diff", callers().path, merge(callers(), callers()).path, status=1).stdout
    assert re.search(r"^ +8 +16  calls .* classify$", shown, re.M)
    assert re.search(rf"^ +3 +6  calls .* debit:{MARKS['debit_call']} > classify$", shown, re.M)


@pytest.mark.parametrize("option", ["--static", "--no-coverage", "--markers", "--once"])
def test_diff_compares_what_both_profiles_hold(callers, covtrace, option):
    assert "No difference" in covtrace("diff", callers().path, callers(option).path).stdout


def test_merging_in_any_order_gives_the_same_bytes(callers, merge):
    a, b, c = callers(), callers("--label", "x", flags="-O2"), callers("--no-coverage")
    assert merge(merge(a, b), c).path.read_bytes() == merge(b, merge(c, a)).path.read_bytes()


def test_two_builds_meet_at_their_lines(callers, merge):
    profile = merge(callers(), callers(flags="-O0 -fstack-protector-all"))
    assert profile.hits("negative", "positive") == (6, 10)
    assert [proc["calls"] for proc in profile.procs if proc["name"] == "classify"] == [8, 8]


def test_static_with_dynamic_gives_static_and_says_so(callers, merge):
    profile = merge(callers(), callers("--static"))
    assert profile.json["coverage"] == "static" and "static" in profile.result.warnings[0]
    assert profile.hits("negative") == 6


def test_a_native_profile_merges_with_one_from_mercury(callers, merge, shared):
    mandelbrot = Profile(shared("deep-data/mandelbrot.data"))
    assert merge(callers(), mandelbrot).deepcheck()["calls"] == mandelbrot.deepcheck()["calls"] + 11
