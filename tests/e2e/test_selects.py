"""A test that became a conditional move has its arms, where the code tells which is which."""
import re
import zlib

import pytest

from harness import PROGRAMS

SOURCE = (PROGRAMS / "lines" / "selects.c").read_text().splitlines()
FIRST_MISLEADING = next(number for number, text in enumerate(SOURCE, 1) if "In the rest" in text)


def truth(rounds=1):
    """By line, its count and then those of its arms."""
    return {number: [str(int(count) * rounds) for count in re.findall(r"\d+", found[1])]
            for number, text in enumerate(SOURCE, 1) if (found := re.search(r"/\* =(.*)", text))}


def plain(lines):
    return {number: counts for number, counts in lines.items()
            if number < FIRST_MISLEADING and number in truth()}


def shown(covtrace, path, *options):
    """The same from the report. An arm that it cannot call true or false is left out."""
    text = covtrace("annotate", "-b", *options, "selects.c", path).stdout
    rows = re.findall(r"^ *([\d?]+) +(?:[\d/?]+ +)?(\d+)  .*(?:\n.*arms: (.*))?",
                      text.replace("#####", "0").replace(",", ""), re.M)
    return {int(number): [count, *re.findall(r"(?:true|false) (\S+)", arms)]
            for count, number, arms in rows}


@pytest.fixture(params=["gcc", "clang"])
def program(request, build):
    return build("lines/selects.c", cc=request.param, flags="-O2")


@pytest.mark.parametrize("options", [[], ["--static"]], ids=["dynamic", "static"])
def test_the_arms_and_the_lines_under_them_are_counted(program, record, covtrace, options):
    profile = record(program, options=options)
    assert profile.arms("by_kind") == []
    assert plain(shown(covtrace, profile.path)) == plain(truth())


def test_a_comparison_that_asks_something_else_is_not_believed(program, record_auto, covtrace):
    lines = shown(covtrace, record_auto(program).path)
    assert [number for number, counts in truth().items()
            for count, true in zip(lines[number], counts) if count not in ("?", true)] == []


def test_two_ways_show_where_only_their_names_are_unknown(build, record_auto, covtrace):
    profile = record_auto(build("lines/selects.c", flags="-O2"))
    text = covtrace("annotate", "-b", "selects.c", profile.path).stdout
    assert re.search(r"if \(is_missing\).*\n.*arms: one way 3 \| one way 0\n", text)


def test_tuned_copies_count_on(program, record_auto, covtrace):
    profile = record_auto(program, "2000000", options=["-v"], deterministic=False,
                          env={"COVTRACE_DEBUG_TUNING": "1"})
    assert "tuned" in profile.result.stderr
    assert plain(shown(covtrace, profile.path)) == plain(truth(2000000))


def test_they_are_counted_for_each_context(program, record_auto, covtrace):
    lines = shown(covtrace, record_auto(program).path, "--under", "by_kind")
    own = [number for number, text in enumerate(SOURCE, 1) if "item->kind ==" in text]
    assert [lines[own[0]], lines[own[0] + 1]] == [["3", "2", "1"], ["2"]]


@pytest.mark.parametrize("options", [[], ["--static"]], ids=["dynamic", "static"])
def test_merged_runs_add_up(program, record_auto, covtrace, options):
    covtrace("merge", "-o", "sum.data", record_auto(program, options=options).path,
             record_auto(program, "2").path)
    assert plain(shown(covtrace, "sum.data")) == plain(truth(3))


def test_a_run_that_did_not_count_them_leaves_them_open(program, record_auto, covtrace):
    once = record_auto(program, options=["--once"], deterministic=False)
    covtrace("merge", "-o", "sum.data", record_auto(program).path, once.path)
    never_ran, = (number for number, counts in plain(truth()).items() if counts == ["0"])
    assert shown(covtrace, "sum.data")[never_ran] == ["?"]


def drop_comparisons(profile, path):
    """Writes it as an earlier covtrace would. Their sections are short, and the last."""
    sizes = re.findall(r"section 2[23] \w+ bytes=(\d+)", profile.view("dump"))
    whole = profile.path.read_bytes()
    start = whole[:-24 - sum(2 + int(size) for size in sizes)] + whole[-24:-16]
    path.write_bytes(start + zlib.crc32(start).to_bytes(8, "little") + whole[-8:])


def test_an_outcome_that_only_some_runs_looked_for_rules_out_no_arm(build, record_auto, covtrace,
                                                                    tmp_path):
    def inner_arms(path):
        text = covtrace("annotate", "-b", "hoisted.c", path).stdout
        return re.search(r"if \(kind == 7\)\n(?:.*open: .*\n)?.*arms: (.*)", text)[1]

    program = build("hoisted.c", flags="-O2")
    never = record_auto(program, 1).path
    drop_comparisons(record_auto(program, 7), tmp_path / "always.data")
    covtrace("merge", "-o", "sum.data", never, "always.data")
    assert (inner_arms(never), inner_arms("sum.data")) == ("true 0 | false 1", "true ? | false ?")
