"""The exports for profilers, as their own readers see them."""
import re
from collections import Counter

import pytest

from harness import PROGRAMS
from harness.processes import run
from harness.profiles import Profile, marks_in

CALLERS = {"main": 1, "main;debit": 1, "main;debit;classify": 3, "main;credit": 1,
           "main;credit;classify": 5}


@pytest.fixture
def callers(build, record_auto):
    return record_auto(build("callers.c"))


@pytest.fixture
def mercury(shared):
    return Profile(shared("deep-data/mandelbrot.data"))


@pytest.fixture
def pprof(tmp_path):
    def read(profile, *options):
        profile.view("export", "-f", "pprof", "-o", tmp_path / "out.pb.gz")
        result = run("go", "tool", "pprof", *options, tmp_path / "out.pb.gz")
        assert result.stderr == ""
        return result.stdout
    return read


@pytest.fixture
def annotate(tmp_path):
    def read(profile, *options):
        profile.view("export", "-f", "callgrind", "-o", tmp_path / "callgrind.out")
        result = run("callgrind_annotate", "--threshold=100", "--show-percs=no", "--auto=no",
                     *options, tmp_path / "callgrind.out")
        assert result.stderr == ""
        return result.stdout.replace(",", "")
    return read


def totals_of(profile):
    """{measure: total}, in the order of the exports."""
    totals = Counter(calls=sum(context["calls"] for context in profile.json["contexts"]))
    for context in profile.json["contexts"]:
        totals.update(context["events"])
    return dict(totals)


def folded(profile, *options):
    lines = profile.view("export", "-f", "folded", *options).splitlines()
    stacks = [line.rpartition(" ") for line in lines]
    assert [stack for stack, _, _ in stacks] == sorted({stack for stack, _, _ in stacks})
    return {stack: int(cost) for stack, _, cost in stacks}


def traces(text):
    """{stack, root first: value}, from pprof -traces."""
    samples = [part.replace("(inline)", "").split() for part in re.split(r"-+\+-+", text)[1:-1]]
    return {";".join(reversed(frames)): int(value) for value, *frames in samples}


def contexts_in(text):
    """{stack, root first: cost}, from callgrind_annotate."""
    return {";".join(reversed(name.split("'"))): int(cost)
            for cost, name in re.findall(r"^ *([1-9]\d*) +\S+\.c:(\S+)", text, re.M)}


def test_pprof_reads_each_context(callers, pprof):
    assert traces(pprof(callers, "-traces")) == CALLERS


def test_pprof_knows_the_line_of_each_call(callers, pprof):
    line = marks_in(PROGRAMS / "callers.c")["credit_call"]
    assert re.search(rf" 5 +45\.45% +credit \S+/callers\.c:{line}$",
                     pprof(callers, "-top", "-lines"), re.M)


def test_pprof_has_the_total_of_every_event(mercury, pprof):
    totals = totals_of(mercury)
    types, samples = re.search(r"Samples:\n(.*?)\n(.*)Locations", pprof(mercury, "-raw"),
                               re.S).groups()
    rows = [map(int, line.partition(":")[0].split()) for line in samples.splitlines()]
    assert dict(zip(re.findall(r"(\w+)/count", types), map(sum, zip(*rows)))) == totals
    assert "quanta/count[dflt]" in types


def test_callgrind_annotate_reads_each_context(callers, annotate):
    assert contexts_in(annotate(callers)) == CALLERS


def test_callgrind_annotate_adds_up_callees(callers, annotate):
    inclusive = contexts_in(annotate(callers, "--inclusive=yes"))
    assert (inclusive["main"], inclusive["main;debit"], inclusive["main;credit"]) == (11, 4, 6)


def test_callgrind_annotate_has_the_total_of_every_event(mercury, annotate):
    totals, text = totals_of(mercury), annotate(mercury)
    stated, *functions = [[int(cost) for cost in row.replace(".", "0").split()] for row in
                          re.findall(rf"^((?: *[\d.]+ ){{{len(totals)}}}) +\S", text, re.M)]
    assert f"Events recorded:  {' '.join(totals)}\n" in text
    assert stated == list(totals.values()) == [sum(column) for column in zip(*functions)]


def test_sampled_time_has_one_total_everywhere(build, kernel, covtrace, written, pprof, annotate):
    covtrace("-e", "task-clock", build("hot_line.c"))
    profile = written()
    totals = totals_of(profile)
    assert sum(folded(profile).values()) == totals["task-clock"] > 0
    assert f"of {totals['task-clock']}ns total" in pprof(profile, "-top", "-unit=ns")
    assert re.search(rf"^ *{totals['calls']} +{totals['task-clock']} +PROGRAM TOTALS",
                     annotate(profile), re.M)
    hot = marks_in(PROGRAMS / "hot_line.c")["hot"]
    assert re.search(rf"cum%\n.* burn \S+/hot_line\.c:{hot}\n", pprof(profile, "-top", "-lines"))


def test_a_conditional_jump_is_jumped_of_executed(callers):
    """At -O0, `if (n < 0)` jumps to its else; a loop of N rounds jumps back N times of N+1."""
    jumps = re.findall(r"^jcnd=(\S+)", callers.view("export", "-f", "callgrind"), re.M)
    assert sorted(jumps) == ["3/4", "5/5", "5/6"]


def test_folded_stacks_have_their_own_calls(callers):
    assert folded(callers) == CALLERS


def test_folded_stacks_have_the_total_of_every_event(mercury):
    totals = totals_of(mercury)
    assert {by: sum(folded(mercury, "--by", by).values()) for by in totals} == totals
    assert sum(folded(mercury).values()) == totals["quanta"]


def test_a_call_from_inlined_code_shows_the_inlined_function(build, record_auto, pprof):
    source = build.source("through.c", """
        __attribute__((noipa)) int leaf(void) { return 0; }
        static inline __attribute__((always_inline)) int middle(void) { return leaf() * 2; }
        int main(void) { return middle(); }""")
    profile = record_auto(build(source, flags="-O2"))
    assert folded(profile) == traces(pprof(profile, "-traces")) == \
        {"main": 1, "main;middle;leaf": 1}


def test_a_label_stays_one_name(build, record_auto, pprof, annotate):
    profile = record_auto(build("callers.c"), options=["--label", "a;b\nfn=c"])
    assert folded(profile)[r"[a:b\x0afn=c];main;credit;classify"] == 5
    assert contexts_in(annotate(profile))[r"[a;b\x0afn=c];main;credit;classify"] == 5
    assert re.search(r"11\.0 \( *100%\): a;b\\x0afn=c$", pprof(profile, "-tags"), re.M)


@pytest.mark.parametrize("name", ["pprof", "callgrind", "folded"])
def test_a_profile_with_no_contexts_is_refused(build, record_auto, covtrace, name):
    path = record_auto(build("callers.c"), options=["--once"]).path
    assert "record without --once" in covtrace("export", "-f", name, path, status=2).stderr
