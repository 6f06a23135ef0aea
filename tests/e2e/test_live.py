"""Snapshots of a program that is still running, and attaching to one."""
import signal

import pytest

from harness import COVTRACE
from harness.processes import wait_until


@pytest.fixture
def snapshot(tmp_path, written):
    """Waits until a running covtrace has written a profile."""
    def wait_for_profile(tracer):
        wait_until(lambda: (tmp_path / "Deep.data").exists() or tracer.has_ended(), "a snapshot")
        assert not tracer.has_ended(), tracer.stderr
        return written()
    return wait_for_profile


class TestSnapshots:
    def test_sigusr1_writes_what_has_run_so_far(self, record, serve, snapshot):
        service = serve(*record.command())
        service.ask("work", "work")
        service.process.signal(signal.SIGUSR1)
        profile = snapshot(service.process)
        assert (profile.calls("work"), profile.hits("command", "shutdown")) == (2, (2, 0))

    def test_a_snapshot_does_not_change_the_final_counts(self, record, serve, snapshot, written):
        service = serve(*record.command())
        service.ask("work")
        service.process.signal(signal.SIGUSR1)
        snapshot(service.process)
        service.ask("work", "work")
        service.finish()
        assert (written().calls("work"), written().hits("command", "shutdown")) == (3, (3, 1))

    def test_interval_keeps_the_profile_up_to_date(self, record, serve, snapshot):
        service = serve(*record.command("--interval", "0.1"))
        snapshot(service.process)
        service.ask("work")
        wait_until(lambda: snapshot(service.process).calls("work") > 0, "a later snapshot")
        assert snapshot(service.process).calls("work") == 1

    def test_a_snapshot_of_busy_threads_invents_nothing(self, build, record, start, snapshot):
        process = start(*record.command(), build("busy.c"), 2)
        process.expect("running\n")
        process.signal(signal.SIGUSR1)
        profile = snapshot(process)
        assert profile.hits("never", "after_loop", "after_pause") == (0, 0, 0)
        assert profile.hits("round") >= 2000


class TestAttach:
    @pytest.fixture
    def attach(self, kernel, start, snapshot):
        """Returns once covtrace is counting, which its first snapshot shows."""
        def attach_to(process):
            tracer = start(COVTRACE, "-e", "none", "--interval", "0.1", "--pid", process.pid)
            snapshot(tracer)
            return tracer
        return attach_to

    @staticmethod
    def interrupt(tracer):
        tracer.signal(signal.SIGINT)
        tracer.wait()

    def test_only_what_runs_afterwards_is_counted(self, serve, attach, written):
        service = serve()
        service.ask("work", "work")
        tracer = attach(service.process)
        service.ask("work")
        self.interrupt(tracer)
        assert written().hits("greeting", "command", "shutdown") == (0, 1, 0)

    def test_the_current_stack_is_the_starting_context(self, serve, attach, written):
        service = serve()
        tracer = attach(service.process)
        service.ask("work")
        self.interrupt(tracer)
        assert written().chains("work") == {"main>serve>work": 1}

    def test_threads_that_start_afterwards_are_counted(self, serve, attach, written):
        service = serve()
        tracer = attach(service.process)
        service.ask("threads")
        self.interrupt(tracer)
        assert written().chains("work") == {"worker>work": 4000}

    def test_ctrl_c_leaves_the_process_unharmed(self, serve, attach):
        service = serve()
        original = service.code()
        self.interrupt(attach(service.process))
        service.ask("work", "threads")
        assert service.code() == original

    def test_duration_ends_it_and_leaves_the_process_unharmed(self, kernel, serve, covtrace,
                                                              written):
        service = serve()
        original = service.code()
        covtrace("-e", "none", "--duration", "0.2", "--pid", service.process.pid)
        assert (service.code(), written().calls("work")) == (original, 0)

    def test_the_end_of_the_process_ends_it(self, serve, attach, written):
        service = serve()
        tracer = attach(service.process)
        service.finish()
        tracer.wait()
        assert written().hits("shutdown") == 1

    def test_joining_and_leaving_a_busy_loop_invents_nothing(self, build, start, attach, written):
        process = start(build("busy.c"), 2)
        process.expect("running\n")
        self.interrupt(attach(process))
        assert written().hits("never", "after_loop", "after_pause") == (0, 0, 0)
        assert written().hits("round") > 0 and not process.has_ended()

    def test_a_process_that_blocks_signals_is_never_left_stopped(self, kernel, build, start,
                                                                 covtrace):
        process = start(build("survivor.c"), "libraries", "blocked")
        process.expect("running\n")
        for _ in range(8):
            covtrace("-e", "none", "--duration", "0.01", "--pid", process.pid)
        process.close_input()
        assert process.wait().stdout == "running\ndone\n"

    def test_a_process_that_does_not_exist_is_named(self, kernel, covtrace):
        beyond_pid_max = str(2**22 + 1)
        assert beyond_pid_max in covtrace("--pid", beyond_pid_max, status=125).stderr
