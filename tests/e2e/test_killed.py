"""When covtrace is killed, the program runs on, no probe stays, and the last snapshot is whole."""
import signal

import pytest

from harness import COVTRACE
from harness.kernels import PROBES, need
from harness.processes import children_of, state_of, wait_until


def kill_and_finish(covtrace, program):
    covtrace.signal(signal.SIGKILL)
    wait_until(covtrace.has_ended, "covtrace to end")
    covtrace.close_input()
    wait_until(lambda: state_of(program) in "ZX", "the program to end")
    assert (covtrace.stdout, covtrace.stderr) == ("running\ndone\n", "")


@pytest.fixture
def survivor(build, record, start):
    """Gives covtrace's Process and the program's id."""
    need(record.engine == "auto" or PROBES == "uprobe", "uprobes, which go with covtrace")

    def start_survivor(*scenario, options=()):
        covtrace = start(*record.command(*options), build("survivor.c", flags="-O2"), *scenario)
        covtrace.expect("running\n")
        return covtrace, children_of(covtrace.pid)["survivor"]
    return start_survivor


@pytest.mark.parametrize("scenario", ["tasks", "libraries", "signals", "timer", "split"])
def test_the_program_runs_on(survivor, scenario):
    kill_and_finish(*survivor(scenario))


@pytest.mark.parametrize("options", [[], ["--once"]], ids=["counted", "once"])
def test_a_handler_returns_to_the_code_that_it_interrupted(survivor, options):
    kill_and_finish(*survivor("handler", options=options))


@pytest.mark.parametrize("scenario",
                         ["tasks", "libraries", "libraries blocked", "signals", "timer"])
def test_a_task_that_waits_for_covtrace_goes_on(survivor, scenario):
    covtrace, program = survivor(*scenario.split())
    covtrace.signal(signal.SIGSTOP)
    wait_until(lambda: state_of(covtrace.pid) == "T", "covtrace to stop")
    # With "tasks", it may be waiting for a thread or a child that has stopped.
    waiting = "tS" if scenario == "tasks" else "t"
    wait_until(lambda: state_of(program) in waiting, "the program to wait")
    kill_and_finish(covtrace, program)


def test_the_rescuer_ends_too(bpf, survivor):
    covtrace, program = survivor()
    rescuer = children_of(covtrace.pid)["trace-rescuer"]
    kill_and_finish(covtrace, program)
    wait_until(lambda: state_of(rescuer) in "ZX", "the rescuer to end")


def test_a_breakpoint_ends_the_program_and_does_not_leave_it_stopped(kernel, serve):
    service = serve(COVTRACE, "--backend", "ptrace", "--engine", "breakpoint")
    program = children_of(service.process.pid)["service"]
    service.process.signal(signal.SIGKILL)
    wait_until(service.process.has_ended, "covtrace to end")
    service.process.close_input()
    wait_until(lambda: state_of(program) in "ZX", "the program to end")


def test_no_probe_stays(bpf, serve):
    native = serve().code()
    service = serve(COVTRACE, "--engine", "uprobe")
    assert service.code() != native
    service.process.signal(signal.SIGKILL)
    wait_until(service.process.has_ended, "covtrace to end")
    service.process.send("after\n")
    wait_until(lambda: "done 2\n" in service.process.stdout, "the service to answer")
    assert (service.folder / "after").read_bytes() == native


def test_the_last_snapshot_is_whole(survivor, written, tmp_path):
    covtrace, program = survivor(options=["--interval", "0.001"])
    for _ in range(2):  # The first may have been taken before main began.
        (tmp_path / "Deep.data").unlink(missing_ok=True)
        wait_until((tmp_path / "Deep.data").exists, "a snapshot")
    kill_and_finish(covtrace, program)
    assert written().calls("main") == 1
