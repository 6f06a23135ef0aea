"""Blocks, arms, lines, markers and calls of ordinary code, and the options that choose them."""
import pytest

from harness import PROGRAMS
from harness.builds import BUILDS
from harness.processes import run
from harness.profiles import assert_no_difference, marks_in

CALLERS = {"main": 1, "main>debit": 1, "main>credit": 1,
           "main>debit>classify": 3, "main>credit>classify": 5}


def test_lines_count_their_runs(build, record):
    assert record(build("callers.c")).hits("test", "negative", "positive", "unused") == (8, 3, 5, 0)


def test_each_arm_of_a_branch_is_counted(build, record):
    assert record(build("callers.c")).arms("classify") == [3, 5]


def test_each_caller_has_its_own_counts(build, record):
    profile = record(build("callers.c"))
    points = profile.proc("classify")["points"]
    line = marks_in(PROGRAMS / "callers.c")["negative"]
    index, = [i for i, p in enumerate(points) if p["kind"] == "block" and p["line"] == line]
    assert {context["chain"]: context["counts"][index] for context in profile.contexts
            if context["name"] == "classify"} == {"main>debit>classify": 3,
                                                  "main>credit>classify": 0}


def test_the_format_holds_the_same_calls_without_the_extension(build, record, shared):
    shared("deep-data/deepcheck")
    contexts = record(build("callers.c")).deepcheck("--contexts")["contexts"]
    assert {">".join(context["path"]): context["calls"] for context in contexts} == CALLERS


@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize("level", ["-O0", "-O1", "-O2", "-O3", "-Os"])
def test_calls_are_the_same_at_every_level(build, record, cc, level):
    assert record(build("callers.c", cc=cc, flags=level)).chains() == CALLERS


@pytest.mark.parametrize("cc, flags", BUILDS + [("gcc", "-O2 -fno-pie -no-pie")])
class TestJumpTables:
    def test_each_case_of_a_switch_is_counted(self, build, record, cc, flags):
        profile = record(build("switches.c", cc=cc, flags=flags))
        assert profile.hits(*(f"case_{n}" for n in range(6))) == (0, 10, 20, 30, 40, 50)

    def test_each_target_of_a_switch_is_an_arm(self, build, record, cc, flags):
        arms = record(build("switches.c", cc=cc, flags=flags)).arms("choose")
        assert [count for count in arms if count] == [10, 20, 30, 40, 50, 150]

    def test_computed_gotos_are_counted(self, build, record, cc, flags):
        profile = record(build("switches.c", cc=cc, flags=flags))
        assert profile.hits("add", "twice", "negate") == (3, 2, 0)


@pytest.mark.parametrize("cc, flags", BUILDS)
def test_an_inlined_function_sums_its_copies(build, record, cc, flags):
    assert record(build("inlined.c", cc=cc, flags=flags)).hits("body") == 8


@pytest.mark.parametrize("cc, flags", BUILDS)
def test_the_lines_that_call_an_inlined_function_are_hit(build, record, cc, flags):
    profile = record(build("inlined.c", cc=cc, flags=flags))
    assert profile.hits("first_call", "second_call") == (3, 5)


def test_counters_have_64_bits(build, record_auto):
    rounds = 2**32 + 5
    profile = record_auto(build("spin.c", flags="-O1"), rounds, deterministic=False)
    assert profile.hits("body") == rounds


class TestAwkwardInstructions:
    """Each may be counted or unmeasured, so the engines need not agree."""

    @pytest.fixture
    def program(self, build):
        return build("instructions.c", "instructions.S")

    @pytest.fixture
    def profile(self, program, record):
        return record(program, deterministic=False)

    def test_the_result_is_unchanged(self, program, profile):
        assert profile.result.stdout == run(program).stdout

    @pytest.mark.parametrize("mark", ["lock", "cs", "long_nop", "int3", "notrack", "rep", "avx"])
    def test_a_line_that_begins_with_one_is_never_miscounted(self, profile, mark):
        assert profile.hits(mark) in (3, None)

    def test_a_loop_with_no_safe_site_is_never_miscounted(self, profile):
        assert profile.hits("unsafe_loop") in (5, None)

    def test_a_function_that_begins_with_lock_is_never_miscounted(self, profile):
        assert profile.hits("locked_entry") in (7, None)

    def test_the_program_handles_its_own_breakpoints(self, profile):
        assert profile.chains("on_trap") == {"on_trap": 3}

    def test_the_summary_tells_of_unmeasured_points_exactly_if_there_are_some(self, profile):
        counts = [point["count"] for point in profile.points("block") + profile.points("arm")]
        told = any(words in profile.result.stderr for words in ("unmeasured", "not measured"))
        assert told == (None in counts)


class TestMarkers:
    @pytest.mark.parametrize("cc, flags", BUILDS + [("g++", "-O2"), ("clang++", "-O2 -x c++")])
    def test_markers_and_usdt_probes_are_counted(self, build, record, cc, flags):
        profile = record(build("markers.c", cc=cc, flags=flags))
        assert profile.markers == {"cache_miss": 3, "bad_key": 0, "looked_up": 9}

    def test_a_marker_is_counted_for_each_context(self, build, record):
        profile = record(build("markers.c"))
        assert profile.marker_chains("cache_miss") == {"main>warm>look_up": 2, "main>look_up": 1}

    def test_points_makes_a_marker_of_a_label_inside_a_function(self, build, record):
        profile = record(build("markers.c"), options=["--points", "spot_*"])
        assert profile.markers["spot_inside"] == 1

    def test_points_makes_a_marker_of_a_function(self, build, record):
        assert record(build("markers.c"), options=["--points", "look_up"]).markers["look_up"] == 9

    def test_markers_option_keeps_only_markers(self, build, record):
        profile = record(build("markers.c"), options=["--markers"])
        assert profile.points("block") + profile.points("arm") == []
        assert profile.marker_chains("cache_miss") == {"main>warm>look_up": 2, "main>look_up": 1}


class TestModes:
    def test_the_default_is_dynamic(self, build, record):
        assert record(build("callers.c")).json["coverage"] == "dynamic"

    def test_static_has_the_sums_of_a_dynamic_run(self, build, record):
        static = record(build("callers.c"), options=["--static"])
        assert static.json["coverage"] == "static"
        assert_no_difference(static, record(build("callers.c")))

    def test_static_keeps_contexts_without_their_counts(self, build, record):
        profile = record(build("callers.c"), options=["--static"])
        assert profile.chains() == CALLERS
        assert not any(context["counts"] for context in profile.contexts)

    def test_no_coverage_keeps_only_calls_and_contexts(self, build, record):
        profile = record(build("callers.c"), options=["--no-coverage"])
        assert (profile.json["coverage"], profile.points("block")) == ("none", [])
        assert profile.chains() == CALLERS

    def test_function_traces_only_those_that_match(self, build, record):
        profile = record(build("callers.c"), options=["--function", "cl*"])
        assert (profile.names, profile.chains()) == ({"classify"}, {"classify": 8})

    def test_a_function_hangs_under_its_nearest_traced_caller(self, build, record):
        profile = record(build("callers.c"), options=["--function", "[cm][la]*"])
        assert profile.chains() == {"main": 1, "main>classify": 8}


@pytest.mark.many_hits
class TestMemoryCap:
    @pytest.fixture
    def profile(self, build, record):
        return record(build("many_contexts.c", "levels.c", flags="-O1"), deterministic=False,
                      options=["--max-memory", "4M"])

    def test_sums_stay_exact(self, profile):
        assert [profile.calls(f"level{n}") for n in range(17)] == [2**(17 - n) for n in range(17)]
        assert profile.hits("deepest") == 2**17

    def test_the_loss_of_contexts_is_told_and_kept(self, profile):
        assert any("--max-memory" in warning for warning in profile.result.warnings)
        assert profile.json["warnings"]
