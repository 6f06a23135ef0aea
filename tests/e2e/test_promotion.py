"""Promoted code behaves like the original, and works together with code that stays on uprobes."""
import re

import pytest

from harness.builds import BUILDS
from harness.kernels import PROBES
from harness.processes import run

VERBOSE = ["--verbose"]


@pytest.fixture
def fragile(build):
    return build("fragile.c", "fragile.S", flags="-O2")


class TestWhatIsPromoted:
    @pytest.mark.parametrize("cc, flags", BUILDS)
    @pytest.mark.parametrize("source, functions", [
        ("switches.c", {"choose", "interpret"}),
        ("exceptions.cpp", {"main", "f", "guarded"}),
        ("contexts.c", {"main", "descend", "apply", "with_alloca"}),
    ], ids=["tables", "landing_pads", "setjmp"])
    def test_hard_functions_are(self, build, record_auto, source, functions, cc, flags):
        profile = record_auto(build(source, cc=cc, flags=flags), options=VERBOSE)
        assert profile.promoted and not functions & profile.unpromoted.keys()

    def test_short_and_register_hungry_functions_are(self, fragile, record_auto):
        profile = record_auto(fragile, "short", options=VERBOSE)
        functions = {"one_byte", "three_bytes", "last_byte", "back_to_back", "red_zone",
                     "live_flags", "live_carry", "live_registers", "trusting"}
        assert profile.promoted and not functions & profile.unpromoted.keys()

    @pytest.mark.parametrize("flags", ["-pie", "-fno-pie -no-pie", "-static", "-static-pie"])
    def test_all_of_a_plain_program_is(self, build, record_auto, flags):
        profile = record_auto(build("callers.c", flags=f"-O0 {flags}"), options=VERBOSE)
        promoted, functions = profile.promoted["callers"]
        assert promoted == functions >= 5  # A static libgcc brings a function with a marker.

    def test_nothing_is_on_the_uprobe_engine(self, build, kernel, covtrace):
        result = covtrace("--engine", PROBES, "-e", "none", "--verbose", build("callers.c"))
        assert not re.search(r"promoted [1-9]", result.stderr)

    def test_verbose_names_each_function_that_is_not(self, fragile, record_auto):
        profile = record_auto(fragile, "short", options=VERBOSE)
        promoted, functions = profile.promoted["fragile"]
        assert "immovable" in profile.unpromoted
        assert len(profile.unpromoted) == functions - promoted

    def test_the_summary_says_where_traps_took_the_time(self, fragile, record_auto):
        calls = 300_000 if PROBES == "uprobe" else 10_000
        summary = record_auto(fragile, "immovable", calls, deterministic=False).result.stderr
        assert "trap" in summary and "immovable" in summary

    def test_without_ptrace_uprobes_do_the_work_with_a_warning(self, bpf, build, record_auto):
        refused = [build("filtered.c", "levels.c", flags="-O1"), "no_ptrace"]
        profile = record_auto(build("callers.c"), wrapper=refused)
        assert profile.hits("negative", "positive") == (3, 5)
        assert any("ptrace" in warning for warning in profile.result.warnings)


@pytest.mark.parametrize("function", ["odd_frame", "immovable", "opaque", "without_tables"])
def test_contexts_pass_through_irregular_code(fragile, record, function):
    assert record(fragile, function, 5).chains("leaf") == {f"main>{function}>middle>leaf": 5}


def test_a_large_program_is_counted_when_its_copy_is_written_again(build, record_auto):
    padding = 'asm volatile(".rept 10000; movabs $1 << 40, %%rax; .endr" ::: "rax");'
    functions = "".join(f"void f{n}(int i) {{ {padding} if (i) f{n - 1}(i); }}\n"
                        for n in range(1, 45))
    program = build(build.source("large.c", "void f0(int i) {}\n" + functions +
                                 "int main(void) { f44(1); f44(0); }\n"))
    profile = record_auto("sh", "-c", f"{program} && {program} && {program}")
    assert (profile.calls("f44"), profile.calls("f43"), profile.calls("f0")) == (6, 3, 3)


def test_functions_shorter_than_a_jump_are_counted(fragile, record):
    profile = record(fragile, "short")
    assert [profile.calls(name) for name in ("one_byte", "three_bytes", "last_byte")] == [3, 3, 3]


def test_back_to_back_calls_are_three_sites(fragile, record):
    contexts = record(fragile, "short").contexts
    assert [context["calls"] for context in contexts if context["name"] == "leaf"] == [3, 3, 3]


@pytest.mark.parametrize("options", [[], ["--static"], ["--once"], ["--no-coverage"]], ids=" ".join)
class TestTheProgramCannotTell:
    @pytest.fixture
    def output(self, fragile, record, options):
        return lambda scenario: record(fragile, scenario, options=options,
                                       deterministic="--once" not in options).result.stdout

    @pytest.mark.parametrize("scenario, expected", [
        ("red_zone", "48"), ("live_flags", "0 1 9 -1 11"), ("live_carry", "1"),
        ("live_registers", "9 18")])
    def test_registers_flags_and_the_red_zone_are_kept(self, output, scenario, expected):
        assert output(scenario) == f"{expected}\n"

    @pytest.mark.parametrize("scenario",
                             ["trusting", "return_address", "backtrace", "handler_backtrace"])
    def test_the_output_is_that_of_a_native_run(self, fragile, output, scenario):
        assert output(scenario) == run(fragile, scenario).stdout != ""


@pytest.mark.parametrize("cc", ["gcc", "clang"])
class TestAddressSanitizer:
    @pytest.fixture
    def scenario(self, build, record, cc):
        program = build("sanitized.c", cc=cc, flags="-O0 -fsanitize=address")
        return lambda name, status: record(program, name, status=status, deterministic=False)

    def test_a_clean_run_passes_the_leak_check(self, scenario):
        assert scenario("clean", 0).chains("use_memory") == {"main>use_memory": 3}

    def test_a_leak_is_still_found(self, scenario):
        assert "detected memory leaks" in scenario("leak", 1).result.stderr

    def test_an_overrun_is_still_found_and_ends_the_counts(self, scenario):
        profile = scenario("overrun", 1)
        assert "heap-buffer-overflow" in profile.result.stderr
        assert profile.hits("after_write") == 0


class TestSeccomp:
    @pytest.fixture
    def program(self, build):
        return build("filtered.c", "levels.c", flags="-O1")

    @pytest.mark.many_hits
    def test_contexts_keep_growing_under_a_strict_filter(self, program, record):
        profile = record(program)
        assert (profile.result.stdout, profile.json["warnings"]) == ("alive\n", [])
        assert sum(context["name"] == "level0" for context in profile.contexts) == 2**16

    def test_a_program_started_under_a_filter_is_counted(self, build, program, record):
        assert record(program, "exec", build("callers.c")).hits("negative", "positive") == (3, 5)


def test_a_tight_loop_counts_each_round_up_to_its_fault(build, record):
    profile = record(build("tight.c", flags="-O1"))
    assert profile.hits("byte", "word", "wide") == (2 * 101 + 1, 2 * 102 + 1, 2 * 103 + 1)


class TestRowsOfEmptyFunctions:
    @pytest.fixture
    def program(self, build):
        return build("tiny.c", flags="-Os")

    def test_each_has_its_own_count(self, program, record):
        profile = record(program)
        assert [profile.calls(f"empty{number}") for number in range(50)] == list(range(50))

    def test_they_are_promoted_and_a_handler_can_unwind_from_them(self, program, record_auto):
        profile = record_auto(program, "timer", options=VERBOSE, deterministic=False)
        rounds, lost = map(int, profile.result.stdout.split())
        assert profile.promoted and (lost, profile.unpromoted) == (0, {})
        for number in (1, 17, 18, 48, 49):
            assert profile.chains(f"empty{number}") == {f"main>empty{number}": number * rounds}


@pytest.mark.parametrize("flags", ["", "-fbasic-block-sections=all"])
def test_hundreds_of_landing_pads_in_a_row(build, record, flags):
    """The nth call of `step` throws in the nth round."""
    scope = "{ Guard guard;\n" + "step(n--);\n" * 100 + "}\n"
    source = build.source("pads.cpp", '#include "common.h"\n'
                          "struct Guard { KEEP ~Guard() { sink++; } };\n"
                          'extern "C" KEEP void step(int left) { if (!left) throw 0; }\n'
                          f"KEEP void steps(int n) {{ {scope * 3} }}\n"
                          "int main() { for (int n = 0; n <= 300; n++)\n"
                          "try { steps(n); } catch (int) { sink++; }\n"
                          'printf("%ld", sink); }')
    profile = record(build(source, cc="clang", flags=f"-O2 {flags}"), options=VERBOSE)
    guards = 100 * (1 + 2 + 3) + 3
    assert int(profile.result.stdout) == 300 + guards
    assert profile.calls("step") == 300 * 301 // 2 + 300
    assert record.engine != "auto" or not profile.unpromoted


def test_clangs_check_of_function_types_still_works(build, record):
    source = build.source("types.cpp", '#include "common.h"\n'
                          'extern "C" KEEP void takes_int(int n) { sink += n; }\n'
                          "int main() { void (*volatile wrong)(long) = (void (*)(long))takes_int;\n"
                          "REPEAT(3) wrong(1); }")
    profile = record(build(source, cc="clang", flags="-O1 -fsanitize=function"), options=VERBOSE,
                     deterministic=False)
    assert "through pointer to incorrect function type" in profile.result.stderr
    assert profile.chains("takes_int") == {"main>takes_int": 3}
    assert record.engine != "auto" or not profile.unpromoted


class TestRowsOfLabelsThatCall:
    @pytest.fixture
    def program(self, build):
        return build("label_rows.c", "label_rows.S", flags="-O2")

    @pytest.mark.parametrize("scenario", ["inside", "outside"])
    def test_each_call_is_made_once(self, program, record, scenario):
        profile = record(program, scenario, options=VERBOSE, deterministic=scenario == "inside")
        assert int(profile.result.stdout) == 3 * 400
        assert profile.chains("handle") == {"main>interpret>handle": 3 * 400}
        assert record.engine != "auto" or not profile.unpromoted
