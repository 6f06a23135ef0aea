"""What compilers and libraries rarely emit is promoted, or left exactly as it is."""
import pytest

VERBOSE = ["--verbose"]
RETPOLINES = "-fcf-protection=none -mindirect-branch=thunk"


@pytest.fixture
def scenario(build, record_auto):
    def recorded(name, flags="", options=(), **settings):
        program = build("idioms.c", "idioms.S", flags=f"-O2 {flags}")
        profile = record_auto(program, name, options=[*VERBOSE, *options], **settings)
        assert profile.promoted and not profile.unpromoted and not profile.result.warnings
        return profile
    return recorded


def test_a_jump_into_the_middle_of_a_function_is_a_call_of_it(scenario):
    profile = scenario("side_entry", deterministic=False)  # Uprobes do not see this call.
    assert profile.hits("front_only", "both_ways") == (3, 9)
    assert profile.chains("leaf") == {"main>by_the_side>by_the_front>leaf": 6,
                                      "main>by_the_front>leaf": 3}


def test_a_jump_past_a_lock_prefix(scenario):
    profile = scenario("lock")
    assert (profile.result.stdout, profile.hits("after_lock")) == ("3\n", 3)


@pytest.mark.parametrize("options", [[], ["--once"], ["--skip-function", "OUTLINED_*"],
                                     ["--skip-function", "outlined"]])
def test_flags_and_any_register_pass_through_outlined_functions(scenario, options):
    profile = scenario("outlined", options=options, deterministic="--once" not in options)
    assert profile.result.stdout == "11010110\n"


@pytest.mark.parametrize("stripping", ["", "-s"])
def test_a_cold_part_that_the_linker_has_folded_runs_for_both(build, record_auto, stripping):
    flags = f"-O2 -ffunction-sections -fuse-ld=gold -Wl,--icf=all {stripping}"
    profile = record_auto(build("folded.c", flags=flags), deterministic=False, options=VERBOSE)
    assert profile.result.stdout == "4 failures\n"
    assert not profile.unpromoted
    assert 4 in [proc["calls"] for proc in profile.procs]  # fail
    assert any("began unseen" in warning for warning in profile.result.warnings)


def test_calls_through_pointers_keep_to_the_other_conventions_of_clang(scenario):
    profile = scenario("conventions")
    assert (profile.result.stdout, profile.calls("count_down")) == ("36\n", 15)


def test_a_static_chain_that_is_loaded_in_an_earlier_block_is_passed(scenario):
    assert scenario("descriptor").result.stdout == f"{3 * 7}\n"


@pytest.mark.parametrize("tuning", [{}, {"COVTRACE_DEBUG_TUNING": "1"}])
def test_a_loop_on_jrcxz_keeps_its_carry(scenario, tuning):
    profile = scenario("carries", deterministic=False, env=tuning)
    assert (profile.result.stdout, profile.hits("carried")) == ("120\n", 120)


@pytest.mark.parametrize("options", [[], ["--skip-function", "outer_routine"]])
def test_a_routine_that_saves_nothing_may_leave_results_anywhere(scenario, options):
    assert scenario("results", options=options).result.stdout == f"{3 * 7}\n"


def test_registers_last_through_a_function_whose_slow_way_restores_them(scenario):
    profile = scenario("allocating")
    assert profile.result.stdout == f"{3 * 31}\n"
    assert (profile.calls("collect_pushed"), profile.calls("collect_stored")) == (1, 1)


def test_a_function_that_calls_nothing_needs_no_rule_for_its_frame(scenario):
    profile = scenario("realigned", deterministic=False)  # Uprobes do need one.
    assert (profile.result.stdout, profile.hits("in_realigned")) == ("45\n", 15)


def test_a_call_through_a_thread_local_pointer(scenario):
    assert scenario("thread_hook").chains("leaf") == {"main>call_hook>leaf": 3}


def test_builtin_longjmp(scenario):
    assert scenario("longjmp").chains("leaf") == {"main>come_back>leaf": 3}


@pytest.mark.parametrize("flags", [RETPOLINES, f"{RETPOLINES}-inline"])
def test_a_computed_goto_through_a_retpoline(scenario, flags):
    profile = scenario("goto", flags)
    assert (profile.hits("added"), profile.calls("leaf")) == (6, 3)


@pytest.mark.parametrize("name", ["side_entry", "lock", "longjmp", "goto"])
def test_once_runs_them_too(scenario, name):
    assert scenario(name, RETPOLINES, ["--once"], deterministic=False).calls("main") == 1


class TestTheGsRegister:
    def library(self, build, body):
        source = build.source("function.c", f"void function(void) {{ {body} }}")
        return build(source, flags="-shared -fPIC", name="function.so")

    def test_a_program_that_uses_it_keeps_it(self, build, record_auto):
        profile = record_auto(build("segment.c", flags="-O1"), self.library(build, ""))
        assert (profile.result.stdout, profile.calls("count")) == ("41\n", 41)
        assert profile.calls("function") == 1

    def test_a_library_that_comes_too_late_to_keep_it_is_named(self, build, record_auto):
        library = self.library(build, '__asm__("incq %gs:8");')
        source = build.source("opener.c", "#include <dlfcn.h>\nint main(int argc, char **argv) {"
                              "return !dlopen(argv[1], RTLD_NOW); }")
        profile = record_auto(build(source), library, deterministic=False)
        assert any("function.so uses the gs register" in text for text in profile.result.warnings)


def test_an_exported_label_ends_with_its_code_in_a_stripped_file(build, record_auto):
    profile = record_auto(build("sizeless.c", flags="-O2 -rdynamic -s"),
                          options=[*VERBOSE, "--object", "sizeless*"])
    assert profile.promoted and not profile.unpromoted
    assert [point["count"] for point in profile.points("block", "exported")] == [3, 2, 1]


def test_the_unwinder_is_promoted(build, record_auto):
    profile = record_auto(build("exceptions.cpp", flags="-O2"),
                          options=[*VERBOSE, "--object", "libgcc_s*"])
    promoted, functions = profile.promoted["libgcc_s.so.1"]
    assert promoted == functions and profile.calls("_Unwind_RaiseException") > 0


def test_a_restartable_sequence_loses_no_update(build, record):
    profile = record(build("restartable.c", flags="-O2 -pthread"), 30_000, deterministic=False)
    if profile.result.stdout == "no rseq\n":
        pytest.skip("the C library registers no rseq area")
    assert profile.result.stdout == "120000\n"
    assert any("restartable sequence" in warning for warning in profile.result.warnings)
