"""Which context a call lands in, whatever way control took to get there."""
import pytest

from harness import PROGRAMS
from harness.builds import BUILDS
from harness.profiles import marks_in


@pytest.fixture(params=BUILDS, ids="".join)
def compiler(request):
    return dict(zip(("cc", "flags"), request.param))


class TestCalls:
    @pytest.fixture
    def program(self, build, compiler):
        return build("contexts.c", **compiler)

    def test_each_target_of_a_pointer_has_a_context(self, program, record):
        assert record(program, "pointers").chains() == {
            "main": 1, "main>apply": 7, "main>apply>leaf": 4, "main>apply>other": 3}

    def test_recursion_folds_into_one_context(self, program, record):
        assert record(program, "recursion", 10).chains() == {
            "main": 1, "main>descend": 11, "main>descend>leaf": 1}

    def test_mutual_recursion_returns_to_the_ancestor(self, program, record):
        assert record(program, "mutual").chains() == {
            "main": 1, "main>ping": 5, "main>ping>leaf": 5,
            "main>ping>pong": 5, "main>ping>pong>other": 5}

    def test_frames_of_varying_size_keep_their_context(self, program, record):
        assert record(program, "alloca").chains("leaf") == {
            "main>with_alloca>leaf": 5, "main>realigned>leaf": 5}

    def test_after_longjmp_calls_are_under_the_caller_of_setjmp(self, program, record):
        assert record(program, "longjmp").chains() == {
            "main": 1, "main>a": 1000, "main>a>b": 1000, "main>c": 1000}

    def test_longjmp_skips_the_lines_after_the_call(self, program, record):
        assert record(program, "longjmp").hits("after_b", "after_setjmp") == (0, 1000)


def test_each_call_site_has_a_context(build, record):
    marks = marks_in(PROGRAMS / "contexts.c")
    contexts = record(build("contexts.c"), "sites").contexts
    assert {(context["call_line"], context["calls"]) for context in contexts
            if context["name"] == "leaf"} == {(marks["first_site"], 1), (marks["second_site"], 2)}


@pytest.mark.many_hits
def test_deep_recursion_is_exact_on_the_way_back(build, record):
    profile = record(build("contexts.c"), "recursion", 100_000)
    assert profile.hits("unwound") == 100_001
    assert profile.chains() == {"main": 1, "main>descend": 100_001, "main>descend>leaf": 1}


class TestManyContexts:
    """After its first few dozen, a thread of promoted code makes them without BPF."""
    LEVELS = ">".join(f"level{n}" for n in range(9))

    @pytest.fixture
    def program(self, build):
        return build("branching.c", flags="-O1")

    @staticmethod
    def calls_of_last(profile):
        return [context["calls"] for context in profile.contexts if context["name"] == "level8"]

    def test_each_chain_has_one_and_recursion_folds(self, program, record):
        profile = record(program)
        assert self.calls_of_last(profile) == [1] * 256
        assert profile.chains("level0") == {"main>level0": 1 + 256}

    def test_threads_make_them_at_once(self, program, record):
        profile = record(program, "threads")
        assert sorted(self.calls_of_last(profile)) == [1] * 256 + [3] * 256
        assert profile.chains("level0") == {"main>level0": 257, "start>level0": 3 * 257}

    def test_a_child_goes_on_in_those_of_its_parent(self, program, record):
        profile = record(program, "fork")
        assert sorted(self.calls_of_last(profile)) == [1] * 100 + [2] * 156
        assert profile.chains("level0") == {"main>level0": 1 + 100 + 2 * 156}

    def test_a_crash_is_placed_in_the_newest(self, program, record):
        profile = record(program, "crash", status=139, deterministic=False)
        assert self.calls_of_last(profile) == [1] * 100
        assert f"main>{self.LEVELS}>fault" in profile.chains("fault")
        assert "fault" in profile.result.stderr and "level8" in profile.result.stderr


def test_a_cold_part_belongs_to_its_function(build, record):
    profile = record(build("contexts.c", flags="-O2"), "cold")
    assert profile.chains() == {"main": 1, "main>mostly_hot": 10, "main>mostly_hot>leaf": 10,
                                "main>mostly_hot>rare": 1}
    assert profile.hits("cold") == 1


@pytest.mark.parametrize("cc, flags", [
    ("gcc", "-O2 -mindirect-branch=thunk -mfunction-return=thunk"), ("clang", "-O2 -mretpoline")])
def test_retpoline_thunks_make_no_context(build, record, cc, flags):
    assert record(build("contexts.c", cc=cc, flags=flags), "pointers").chains() == {
        "main": 1, "main>apply": 7, "main>apply>leaf": 4, "main>apply>other": 3}


@pytest.mark.parametrize("cc, flags", [("gcc", "-O2"), ("clang", "-O2"), ("gcc", "-O2 -fno-plt")])
class TestTailCallsAndCallbacks:
    @pytest.fixture
    def program(self, build, cc, flags):
        return build("tail_calls.c", "tail_calls.S", cc=cc, flags=flags)

    def test_direct_conditional_and_indirect_tail_calls_are_calls(self, program, record):
        profile = record(program, "jumps")
        assert profile.chains("leaf") | profile.chains("other") == {
            "main>direct>leaf": 3,
            "main>conditional>leaf": 2, "main>conditional>other": 1,
            "main>indirect>leaf": 1, "main>indirect>other": 2}

    def test_falling_into_the_next_function_is_a_call(self, program, record):
        assert record(program, "jumps").chains("fallen_into") == {"main>falls_off>fallen_into": 3}

    def test_the_call_after_a_tail_call_into_libc_is_not_under_it(self, program, record):
        assert record(program, "jumps").chains("after") == {"main>after": 3}

    def test_mutual_tail_calls_fold(self, program, record):
        profile = record(program, "mutual")
        assert profile.chains("even") | profile.chains("odd") == {
            "main>even": 50_001, "main>even>odd": 50_000}

    @pytest.mark.parametrize("scenario, chains", [
        ("plain", ["plain"]),
        ("calling_libc", ["calling_libc", "calling_libc>leaf"]),
        ("ending_in_libc", ["ending_in_libc"]),
        ("ending_in_plain", ["ending_in_plain", "ending_in_plain>plain"]),
        ("sorting_again", ["sorting_again", "sorting_again>inner"]),
    ], ids=lambda value: value if isinstance(value, str) else "")
    @pytest.mark.parametrize("sorter", ["sort", "sort_last"])
    def test_a_callback_hangs_under_the_call_that_left(self, program, record, scenario, chains,
                                                       sorter):
        profile = record(program, scenario, *["last"] * (sorter == "sort_last"))
        comparisons = int(profile.result.stdout)
        below = {chain: calls for chain, calls in profile.chains().items() if chain.count(">") > 1}
        assert below == {f"main>{sorter}>{chain}": comparisons for chain in chains}

    def test_exit_handlers_hang_under_the_call_of_exit(self, program, record):
        profile = record(program, "exit")
        assert profile.chains("leaf") | profile.chains("other") == {
            "main>leave>leaf": 1, "main>leave>other": 1}

    def test_what_runs_before_and_after_main_hangs_under_the_root(self, program, record):
        assert record(program, "return").chains() == {
            "before_main": 1, "main": 1, "leaf": 1, "other": 1}


class TestExceptions:
    @pytest.fixture
    def profile(self, build, record, compiler):
        return record(build("exceptions.cpp", **compiler))

    def test_a_call_in_a_handler_is_under_the_function_that_caught(self, profile):
        assert profile.chains("h") == {"main>h": 3}

    def test_a_destructor_runs_in_the_context_that_is_unwound(self, profile):
        assert profile.chains("release") == {"main>f>guarded>release": 7}

    def test_a_throw_skips_the_lines_after_the_call(self, profile):
        assert profile.hits("not_thrown") == 4


@pytest.mark.parametrize("flags", ["-O0", "-O2"])
def test_coroutines_that_change_threads_lose_no_count(build, record_auto, flags):
    profile = record_auto(build("migrating.c", "coroutines.S", flags=flags), deterministic=False)
    steps = int(profile.result.stdout)
    assert (profile.hits("stepped"), profile.calls("rest")) == (steps, steps + 8)
    assert (profile.calls("work"), profile.calls("switch_stack")) == (200_000, 400_000)
    assert {chain.split("begin")[1] for chain in profile.chains("rest")} == {">work>rest"}
    assert profile.result.warnings == []


def test_a_switch_of_stacks_takes_no_trap(build, record_auto):
    profile = record_auto(build("coroutines.c", "coroutines.S", flags="-O2"), "by_hand",
                          options=["--verbose"])
    assert profile.promoted and (profile.calls("switch_stack"), profile.unpromoted) == (40, {})


@pytest.mark.parametrize("flags", ["-O0", "-O2"])
@pytest.mark.parametrize("scenario", ["ucontext", "by_hand", "ucontext threads", "by_hand threads"])
class TestCoroutines:
    @pytest.fixture
    def profile(self, build, record, flags, scenario):
        return record(build("coroutines.c", "coroutines.S", flags=flags), *scenario.split())

    def test_a_resumed_coroutine_is_back_in_its_own_context(self, profile):
        for colour in "red", "blue":
            (chain, calls), = profile.chains(f"in_{colour}").items()
            assert (chain.split(">")[-2:], calls) == ([f"run_{colour}", f"in_{colour}"], 10)

    def test_the_scheduler_is_back_in_its_own_context(self, profile, scenario):
        start = "" if "threads" in scenario else "main>"
        assert profile.chains("in_scheduler") == {f"{start}schedule>in_scheduler": 10}

    def test_a_frame_that_never_resumes_does_not_count_as_resumed(self, profile):
        assert (profile.calls("transfer"), profile.hits("resumed")) == (40, 38)
