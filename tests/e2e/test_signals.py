"""No signal, crash or kill makes a line that never ran look reached, or loses one that did."""
import os
import signal
from array import array

import pytest

AROUND_THE_FAULT = ("before_fault", "after_fault", "next_block", "never")


# At -O2 the compiler may move a line's first instruction above the fault.
@pytest.fixture(params=["-O0", "-O1"])
def flags(request):
    return request.param


@pytest.mark.parametrize("stack", [[], ["heap"], ["main"]], ids=["same", "heap", "main"])
class TestHandlers:
    @pytest.fixture
    def scenario(self, build, record, flags, stack):
        return lambda name, **more: record(build("signals.c", flags=flags), name, *stack, **more)

    def test_siglongjmp_leaves_the_rest_of_the_function_unreached(self, scenario):
        assert scenario("jump_out").hits(*AROUND_THE_FAULT) == (5, 0, 0, 0)

    def test_after_siglongjmp_calls_are_under_the_caller_of_sigsetjmp(self, scenario):
        assert scenario("jump_out").chains("after") == {"main>fault_five_times>after": 5}

    def test_a_repaired_fault_counts_every_line_once(self, scenario):
        assert scenario("repair").hits(*AROUND_THE_FAULT) == (5, 5, 5, 0)

    def test_a_repaired_fault_resumes_in_its_context(self, scenario):
        assert scenario("repair").chains("leaf") == {"main>fault_five_times>touch>leaf": 5}

    def test_a_handler_may_step_over_the_faulting_instruction(self, scenario):
        assert scenario("step_over").hits("after_skipped") == 5

    def test_a_handler_may_resume_somewhere_else(self, scenario):
        profile = scenario("redirect")
        assert (profile.calls("rescue"), profile.hits(*AROUND_THE_FAULT)) == (5, (5, 0, 0, 0))

    def test_handlers_hang_under_the_root_even_when_nested(self, scenario):
        assert scenario("nested").chains("leaf") == {"raise_another>leaf": 3, "on_signal>leaf": 3}

    def test_the_interrupted_function_gets_its_context_back(self, scenario):
        assert scenario("nested").chains("after") == {"main>interrupted>after": 3}

    def test_a_storm_of_timer_signals_changes_no_count(self, scenario):
        profile = scenario("storm", deterministic=False)
        steps = int(profile.result.stdout)
        assert profile.hits("odd", "even") == (steps // 2, steps - steps // 2)
        assert profile.chains("leaf") == {"main>storm>step>leaf": steps // 2,
                                          "on_signal>leaf": 2000}


class TestEndings:
    @pytest.fixture
    def program(self, build, flags):
        return build("endings.c", flags=flags)

    @pytest.mark.parametrize("ending, status, unreached", [
        ("exit", 42, "later"),
        ("_exit", 7, "later"),
        ("abort", 134, "later"),
        ("trap", 132, "later"),
        ("kill", 137, "later"),
        ("segfault", 139, "after_fault"),
        ("divide", 136, "after_division"),
        ("raw_kill", 137, "after_system_call"),
        ("raw_exit", 9, "after_system_call"),
    ])
    def test_counts_stop_where_the_program_did(self, program, record, ending, status, unreached):
        profile = record(program, ending, status=status)
        assert (profile.calls("f"), profile.hits(unreached, "later")) == (3, (0, 0))

    def test_the_lines_before_a_fault_in_its_block_have_run(self, program, record):
        assert record(program, "segfault", status=139).hits("before_fault") == 1

    def test_no_frame_of_an_overflowed_stack_has_returned(self, program, record):
        profile = record(program, "overflow", status=139, deterministic=False,
                         wrapper=["prlimit", "--stack=8388608"])
        assert profile.hits("after_overflow", "later") == (0, 0)
        assert 1900 < profile.calls("overflow") < 2048


@pytest.mark.parametrize("threads", [1, 4])
class TestDeathInALoop:
    @pytest.fixture
    def command(self, build, record, threads):
        return [*record.command(), build("busy.c"), threads]

    @pytest.fixture
    def check(self, written, tmp_path, threads):
        def check_counts(result):
            rounds = sum(array("q", (tmp_path / "rounds").read_bytes()))
            assert written().hits("never", "after_loop", "after_pause") == (0, 0, 0)
            # A thread may have begun the line without finishing it. One that is killed just as it
            # traps may leave no place, and covtrace then says that counts may be off by one.
            slack = threads * any("killed at an unknown place" in line for line in result.warnings)
            assert rounds - slack <= written().hits("round") <= rounds + threads + slack
        return check_counts

    def test_counts_survive_sigkill(self, command, start, check):
        process = start(*command)
        process.expect("running\n")
        os.kill(int(process.stdout.split()[0]), signal.SIGKILL)
        check(process.wait(status=137))

    def test_counts_survive_the_exit_of_another_thread(self, command, start, check):
        check(start(*command, "exit").wait())

    def test_sigterm_to_covtrace_is_passed_on(self, command, start, check):
        process = start(*command)
        process.expect("running\n")
        process.signal(signal.SIGTERM)
        check(process.wait(status=143))

    def test_ctrl_c_ends_the_program_and_not_covtrace(self, command, start, check):
        process = start("env", "--default-signal=INT", *command)
        process.expect("running\n")
        os.killpg(process.pid, signal.SIGINT)
        check(process.wait(status=130))
