"""Real code against outside oracles: callgrind for counts and contexts, gcov for lines."""
from collections import Counter
from pathlib import Path

import pytest

from harness import oracles
from harness.builds import WORKLOADS
from harness.processes import run
from harness.profiles import assert_no_difference, assert_same_reach

ZLIB_EXAMPLES = Path("/usr/share/doc/zlib1g-dev/examples")
DUKTAPE_ARGUMENTS = (WORKLOADS / "duk_bench.js", 1)
WITHOUT_RECURSION = ["stb", "gun", "minigzip"]
PROGRAMS = WITHOUT_RECURSION + ["json", "enough"]

pytestmark = pytest.mark.many_hits


@pytest.fixture(params=["gcc", "clang"])
def cc(request):
    return request.param


@pytest.fixture
def command(build, cannot_run, name, cc):
    """A program at -O2, with arguments small enough for a trap in every block."""
    if name == "stb":
        return build.workload("stb", "-O2 -DSIDE=24", cc), 1
    if name == "json":
        return build.workload("json", "-O2", cc), 1
    source = ZLIB_EXAMPLES / f"{name}.c"
    if not source.exists():
        cannot_run(f"{source} is missing; does dpkg exclude /usr/share/doc?")
    program = build(source, cc=cc, flags="-O2", libs=["-lz"])
    if name == "enough":
        return program, 24, 5, 10
    packed = build.command("sh", "-c", f"gzip <{source} >source.gz") / "source.gz"
    return {"gun": (program, "-t", packed), "minigzip": (program, "-d", "-c", packed)}[name]


@pytest.fixture
def profile(record, command):
    return record(*command, options=["--verbose"])


def wrong_blocks(build, profile, command):
    """{address: (count, callgrind's count)}"""
    executed = oracles.callgrind(build, *command).executed
    repeated = oracles.repeated_instructions(command[0])
    blocks = {point["address"]: point["count"] for point in profile.points("block")
              if point["count"] is not None and point["address"] not in repeated}
    assert sum(blocks.values()) > executed.total() / 50  # So few blocks would prove nothing.
    return {hex(address): (count, executed[address]) for address, count in blocks.items()
            if count != executed[address]}


def assert_nearly_all_promoted(profile):
    (promoted, functions), = profile.promoted.values()
    assert promoted >= 0.99 * functions > 0, profile.unpromoted


@pytest.mark.parametrize("name", PROGRAMS)
class TestAgainstCallgrind:
    def test_each_block_runs_as_often_as_its_first_instruction(self, build, profile, command):
        assert wrong_blocks(build, profile, command) == {}

    def test_each_branch_is_taken_as_often(self, build, profile, command):
        arms = {(arm["address"], arm["target"]): arm["count"] for arm in profile.points("arm")}
        taken = oracles.callgrind(build, *command).taken
        both = [jump for jump in taken if arms.get(jump) is not None]
        assert len(both) > len(taken) / 2
        assert {jump: arms[jump] for jump in both} == {jump: taken[jump] for jump in both}

    def test_under_one_point_in_a_thousand_is_unmeasured(self, profile):
        counts = [point["count"] for point in profile.points("block") + profile.points("arm")]
        assert counts.count(None) < len(counts) / 1000


def calls_by_chain(calls, traced):
    """Keeps traced functions only, and names clones such as f.isra.0 after their function."""
    chains = Counter()
    for names, count in calls.items():
        kept = [name.split(".")[0] if ".cold" not in name else None for name in names]
        if kept[-1] in traced:
            chains[">".join(name for name in kept if name in traced)] += count
    return dict(chains)


@pytest.mark.parametrize("name", WITHOUT_RECURSION)
def test_calls_in_each_context_equal_those_of_callgrind(build, profile, command):
    traced = {name.split(".")[0] for name in profile.names}
    ours = {tuple(chain.split(">")): calls for chain, calls in profile.chains().items()}
    expected = calls_by_chain(oracles.callgrind(build, *command, callers=40).calls, traced)
    assert "main" in expected and calls_by_chain(ours, traced) == expected


@pytest.mark.parametrize("name", ["stb", "json"])
def test_nearly_every_function_is_promoted(record_auto, command):
    assert_nearly_all_promoted(record_auto(*command, options=["--verbose"]))


@pytest.mark.parametrize("flags", [
    "-O1 -mcmodel=large -fPIC -fipa-ra",  # Registers are kept over calls through a pointer.
    "-O1 -ftree-vectorize -mstackrealign -mforce-drap -fstack-clash-protection -fcf-protection",
])
def test_unusual_calls_and_frames_are_promoted(build, record_auto, flags):
    program = build.workload("stb", f"{flags} -DSIDE=24", "gcc")
    assert_nearly_all_promoted(record_auto(program, 1, options=["--verbose"]))


THUNKS = "-O2 -fcf-protection=none -mindirect-branch=thunk{0} -mfunction-return=thunk{0}"


@pytest.mark.parametrize("cc, flags", [
    ("clang", "-O2 -mspeculative-load-hardening"),
    ("clang", "-O2 -mspeculative-load-hardening -fno-pie -no-pie"),
    ("clang", "-O2 -mlvi-hardening"),  # It returns by a pop and a jump.
    ("clang", "-Oz -mllvm -enable-machine-outliner=always"),
    ("gcc", THUNKS.format("-inline")),
])
def test_hardened_and_outlined_code_is_promoted_and_exact(build, record_auto, cc, flags):
    command = build.workload("stb", f"{flags} -DSIDE=24", cc), 1
    profile = record_auto(*command, options=["--verbose"], deterministic=False)
    assert profile.result.stdout == run(*command).stdout
    assert profile.promoted and not profile.unpromoted and not profile.result.warnings
    assert wrong_blocks(build, profile, command) == {}


def test_thunks_are_known_without_their_names(build, record_auto):
    command = build.workload("stb", f"{THUNKS.format('')} -DSIDE=24 -s", "gcc"), 1
    profile = record_auto(*command, options=["--verbose"])
    assert not profile.unpromoted
    assert wrong_blocks(build, profile, command) == {}


@pytest.mark.parametrize("name, cc", [("stb", "clang"), ("json", "gcc")])
class TestModes:
    def test_static_equals_dynamic(self, record, command, profile):
        assert_no_difference(record(*command, options=["--static"]), profile)

    def test_once_reaches_what_a_counting_run_does(self, record, command, profile):
        once = record(*command, options=["--once"], deterministic=False)
        assert_same_reach(once, profile, record.engine)


class TestDuktape:
    @pytest.fixture
    def gcov(self, build):
        program = build.workload("duk", "-O0 --coverage")
        run(program, *DUKTAPE_ARGUMENTS)
        return oracles.gcov_reached(program.parent)

    @pytest.fixture
    def command(self, build):
        return build.workload("duk", "-O2"), *DUKTAPE_ARGUMENTS

    def test_lines_agree_with_gcov_without_optimisation(self, build, record, gcov):
        profile = record(build.workload("duk", "-O0"), *DUKTAPE_ARGUMENTS)
        oracles.assert_lines_agree(profile, gcov, 0.999)

    def test_lines_nearly_agree_with_gcov_when_optimised(self, profile, gcov):
        oracles.assert_lines_agree(profile, gcov, 0.987)

    def test_each_block_runs_as_often_as_under_callgrind(self, build, profile, command):
        assert wrong_blocks(build, profile, command) == {}

    def test_nearly_every_function_is_promoted(self, record_auto, command):
        assert_nearly_all_promoted(record_auto(*command, options=["--verbose"]))

    @pytest.mark.parametrize("flags", ["-O0", "-O2"])
    def test_once_stays_exact_while_reached_code_goes_back_in_place(self, build, record_auto,
                                                                    flags):
        # Long enough for many rounds of patches, and too long for uprobes.
        command = build.workload("duk", flags), DUKTAPE_ARGUMENTS[0], 100
        once = record_auto(*command, options=["--once"], deterministic=False)
        counted = record_auto(*command, deterministic=False)
        assert once.result.stdout == counted.result.stdout
        assert_same_reach(once, counted, "auto")

    def test_the_report_shows_its_coverage(self, profile, command):
        assert "duktape.c" in profile.view("report", cwd=command[0].parent)
