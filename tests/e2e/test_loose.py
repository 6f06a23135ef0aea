"""Functions that change stacks or share a frame, as OCaml's and LuaJIT's do, are promoted."""
import pytest

from harness import oracles

DEPTH = 3000  # Its frames take more than one page of the store.
MANAGED = "main>manage>run_managed>attempt"
ASSEMBLY = {"attempt", "descend", "step", "grow", "run_managed", "caml_raise_exn", "interpret",
            "collect"}


@pytest.fixture
def program(build):
    return build("loose.c", "loose.S", flags="-O2")


@pytest.fixture(params=["untuned", "tuned"])
def scenario(request, program, record_auto):
    """Uprobes lose these contexts, so the engines are not compared."""
    def recorded(*arguments, options=()):
        env = {"COVTRACE_DEBUG_TUNING": "1"} if request.param == "tuned" else {}
        profile = record_auto(program, *arguments, options=["--verbose", *options],
                              deterministic=False, env=env)
        assert profile.promoted and not profile.unpromoted and not profile.result.warnings
        return profile
    return recorded


@pytest.mark.parametrize("arguments", [("moving", DEPTH), ("interpreter",)])
def test_each_block_runs_as_often_as_in_callgrind(build, program, scenario, arguments):
    executed = oracles.callgrind(build, program, *arguments).executed
    profile = scenario(*arguments)
    counts = {point["address"]: point["count"] for name in profile.names
              if name in ASSEMBLY or name.startswith("op_")
              for point in profile.points("block", name)}
    assert any(counts.values()) and counts == {address: executed[address] for address in counts}


class TestMovingStacks:
    def test_nothing_is_written_below_a_stack_with_256_bytes_to_spare(self, scenario):
        assert scenario("moving", DEPTH).result.stdout == f"{256 << 10}\n"  # 24 bytes a level.

    def test_frames_keep_their_contexts(self, scenario):
        profile = scenario("moving", DEPTH)
        assert profile.chains("on_the_way_up") == {f"{MANAGED}>descend>on_the_way_up": DEPTH}
        assert profile.chains("after_return") == {f"{MANAGED}>after_return": 1}
        assert profile.chains("after_raise") == {f"{MANAGED}>after_raise": 1}

    def test_the_code_that_changes_stacks_may_be_untraced(self, scenario):
        profile = scenario("moving", DEPTH, options=[
            f"--skip-function={name}" for name in ("grow", "run_managed", "caml_raise_exn")])
        assert profile.calls("descend") == 3 * DEPTH + 2
        assert profile.chains("after_raise") == {"main>manage>attempt>after_raise": 1}


def test_c_that_checks_its_stack_is_not_taken_to_move_it(build, record):
    profile = record(build("own_limit.c", flags="-O2"))
    assert profile.chains("complain") == {"main>has_room>complain": 1}


def test_a_stack_that_assembly_has_loaded_needs_little_room(build, record_auto):
    program = build("tight_stack.c", "tight_stack.S", flags="-O2")
    profile = record_auto(program, deterministic=False)
    assert profile.result.stdout == "0\n2\n4\n6\n"
    assert profile.chains("twice") == {"main>run_on>twice": 3}


def test_a_handler_may_trap_on_the_spare_stack(program, record_auto):
    profile = record_auto(program, "ticks", deterministic=False)
    assert profile.calls("after_return") == int(profile.result.stdout)
    assert (profile.calls("helper"), profile.result.warnings) == (4 ** 7, [])


def test_a_table_of_return_addresses_is_no_restartable_sequence(scenario):
    assert scenario("tables").chains("on_the_way_up") == {"main>like_a_sequence>on_the_way_up": 2}


class TestInterpreter:
    @pytest.mark.parametrize("options", [[], ["--once"], ["--skip-function=op_is_*"],
                                         ["--skip-function=op_skip_call", "--once"]])
    def test_flags_and_any_register_pass_between_handlers(self, scenario, options):
        assert scenario("interpreter", options=options).result.stdout == "403\n" * 3

    def test_a_jump_to_a_return_address_is_a_call_and_a_return_is_not(self, scenario):
        profile = scenario("interpreter")
        assert profile.hits("counted", "reloaded") == (9, 9)
        assert profile.chains("op_call") == {"main>op_call": 6, "main>op_skip_call>op_call": 3}

    def test_handlers_are_callees_of_the_call_that_entered_the_first(self, scenario):
        profile = scenario("interpreter")
        assert profile.chains("op_once") == {"main>op_once": 6, "main>op_twice>op_once": 3}
        assert profile.chains("helper") == {"main>op_call>helper": 6,
                                            "main>op_collect>collect>helper": 3}
