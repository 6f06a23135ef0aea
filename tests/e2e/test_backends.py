"""How the backend is chosen, and what is special to the one that uses ptrace alone."""
import signal
from pathlib import Path

import pytest

from harness import COVTRACE
from harness.kernels import BACKEND
from harness.processes import WITHOUT_PRIVILEGE, children_of, run, state_of, wait_until
from harness.profiles import Profile, assert_no_difference

ENGINES = ["auto", "breakpoint"]
ALL = 2**32 - 1
PWRITE, PTRACE, TIMER_CREATE, PERF_EVENT_OPEN, PIDFD_GETFD = 18, 101, 222, 298, 438
PTRACE_SETREGS = 13


@pytest.fixture
def traced(kernel, covtrace):
    return lambda *arguments, **settings: covtrace("--backend", "ptrace", *arguments, **settings)


class TestChoice:
    def test_the_summary_and_the_profile_name_it(self, kernel, covtrace, build, written):
        assert f"wrote Deep.data ({BACKEND} backend)" in covtrace(build("callers.c")).stderr
        assert written().json["backends"] == [BACKEND]

    def test_without_privilege_it_is_ptrace(self, kernel, build, tmp_path, written):
        run(*WITHOUT_PRIVILEGE, COVTRACE, build("callers.c"), cwd=tmp_path)
        assert written().json["backends"] == ["ptrace"]
        assert written().hits("negative", "positive") == (3, 5)

    def test_a_merged_profile_names_both(self, bpf, covtrace, build, written):
        for backend in "ptrace", "bpf":
            covtrace("--backend", backend, "-o", backend, build("callers.c"))
        covtrace("merge", "-o", "Deep.data", "ptrace", "bpf", "ptrace")
        assert written().json["backends"] == ["bpf", "ptrace"]

    @pytest.mark.parametrize("options, message", [
        ("--backend steam", "auto, bpf or ptrace, not 'steam'"),
        ("--backend ptrace --engine uprobe", "needs --backend bpf"),
        ("--backend bpf --engine breakpoint", "needs --backend ptrace"),
    ])
    def test_a_wrong_choice_is_refused(self, covtrace, options, message):
        assert message in covtrace(*options.split(), "true", status=125).stderr

    @pytest.mark.parametrize("rule, cause, remedy", [
        ((PTRACE, 0, 0, 0), "ptrace", "seccomp profile"),
        ((PWRITE, 0, 0, 0), "writes to a child's code", "proc_mem.force_override"),
        ((PTRACE, 0, ALL, PTRACE_SETREGS), "%gs", "gVisor"),
    ], ids=["ptrace", "writes", "gs"])
    def test_where_neither_works_the_program_does_not_start(self, build, tmp_path, rule, cause,
                                                            remedy):
        result = run(*WITHOUT_PRIVILEGE, build("refuser.c"), *rule, COVTRACE, "touch", "started",
                     cwd=tmp_path, status=125)
        assert cause in result.stderr and remedy in result.stderr and not list(tmp_path.iterdir())


@pytest.mark.parametrize("options", [[], ["--static"], ["--once"], ["--allocations"]], ids=str)
def test_a_real_program_has_the_same_profile_on_both(bpf, build, covtrace, tmp_path, options):
    for backend in "bpf", "ptrace":
        covtrace("--backend", backend, "-e", "none", "-o", backend, *options,
                 build.workload("json"), 3)
    assert_no_difference(Profile(tmp_path / "bpf"), Profile(tmp_path / "ptrace"))


class TestSigtrap:
    """programs/sigtrap.c explains the steps."""

    @pytest.mark.parametrize("steps, shown", [
        ("bw", "default, blocked, 0"), ("aw", "default, blocked, 0"), ("iwr", "ignored, open, 0"),
        ("hbw", "handled, blocked, 0"), ("hawur", "handled, open, 1"),
        ("hw3wr", "handled, open, 2"), ("hafwur", "handled, open, 1"),
        ("hbrwu", "handled, open, 1"),
    ])
    @pytest.mark.parametrize("engine, flags", [("auto", ""), ("auto", "-DMAY_FILTER"),
                                               ("breakpoint", "")])
    def test_it_stays_as_the_program_has_set_it(self, traced, build, written, steps, shown, engine,
                                                flags):
        program = build("sigtrap.c", flags=flags)
        output = traced("--engine", engine, "-e", "none", program, steps).stdout
        assert output == run(program, steps).stdout and output.startswith(shown)
        assert written().calls("leaf") == steps.count("w") + int(shown[-1])

    @pytest.mark.parametrize("engine", ENGINES)
    def test_it_stays_ignored_through_exec(self, traced, build, engine):
        script = f"trap '' TRAP; exec {build('sigtrap.c')} wr"
        assert traced("--engine", engine, "sh", "-c", script).stdout.startswith("ignored")

    @pytest.mark.parametrize("engine", ENGINES)
    def test_a_breakpoint_of_the_programs_own_kills_it(self, traced, build, engine):
        result = traced("--engine", engine, build("sigtrap.c"), "w3", status=128 + signal.SIGTRAP)
        assert "died of SIGTRAP" in result.stderr


@pytest.mark.parametrize("scenario", ["wait read", "too_little", "transfer recv"])
def test_a_socket_waits_as_it_would_without_pidfd_getfd(kernel, build, tmp_path, scenario):
    program = [build("waits.c"), *scenario.split()]
    result = run(build("refuser.c"), PIDFD_GETFD, 0, 0, 0, COVTRACE, "--backend", "ptrace",
                 "--interval", "0.005", *program, cwd=tmp_path, timeout=20)
    assert result.stdout == run(*program).stdout


class TestSamples:
    def test_the_kernels_events_are_refused(self, traced):
        assert "only the BPF backend" in traced("-e", "context-switches", "true", status=125).stderr

    def test_a_period_is_no_shorter_than_the_kernel_keeps(self, may_sample, traced, build, written):
        traced("-e", "task-clock/period=1000/", build("callers.c"))
        assert written().json["events"][0]["period"] == 10_000

    def test_the_program_survives_covtrace(self, may_sample, build, start):
        covtrace = start(COVTRACE, "--backend", "ptrace", "-e", "task-clock/period=100003/",
                         build("survivor.c", flags="-O2"), "timer")
        covtrace.expect("running\n")
        program = children_of(covtrace.pid)["survivor"]
        status = Path(f"/proc/{program}/status")
        wait_until(lambda: "SigIgn:\t00000001" in status.read_text(), "a sample")
        covtrace.signal(signal.SIGKILL)
        covtrace.close_input()
        wait_until(lambda: state_of(program) in "ZX", "the program to end")
        assert covtrace.stdout == "running\ndone\n"


class TestWithoutPerfEvents:
    """Timers sample the clock. programs/clocked.c burns known numbers of milliseconds."""

    @pytest.fixture
    def command(self, kernel, build):
        return lambda *options: [build("refuser.c", flags="-DERROR=EPERM"), PERF_EVENT_OPEN, 0, 0,
                                 0, COVTRACE, "--backend", "ptrace", *options, build("clocked.c")]

    @pytest.mark.parametrize("engine", ENGINES)
    def test_each_thread_and_process_has_its_time(self, command, tmp_path, written, engine):
        assert not run(*command("--engine", engine), "family", cwd=tmp_path).warnings
        costs = written().costs("task-clock")
        expected = {"in_thread>burn": 300e6, "main>start_family>in_child>burn": 200e6,
                    "main>burn": 100e6}
        assert {chain: costs[chain] for chain in expected} == pytest.approx(expected, rel=0.3)

    def test_no_call_is_cut_short_and_the_kernels_time_counts(self, command, tmp_path, written):
        run(*command(), "calls", cwd=tmp_path)
        costs = written().costs("task-clock")
        assert costs["main>make_fragile_calls"] == pytest.approx(300e6, rel=0.3)

    def test_the_timers_of_ended_threads_are_deleted(self, command, tmp_path):
        assert int(run(*command(), "threads", cwd=tmp_path).stdout.split()[0]) in (2, 3)

    def test_a_daemon_is_left_with_no_timer(self, command, start):
        covtrace = start(*command("--no-wait"), "daemon")
        assert covtrace.has_ended(60)
        covtrace.close_input()
        wait_until(lambda: "timers" in covtrace.stdout, "the daemon")
        assert covtrace.stdout == "ready\n0 timers\n"

    def test_the_program_survives_covtrace(self, command, start):
        covtrace = start(*command(), "input")
        covtrace.expect("ready\n")
        covtrace.signal(signal.SIGKILL)
        assert covtrace.has_ended(60)
        covtrace.close_input()
        wait_until(lambda: "timers" in covtrace.stdout, "the program")

    @pytest.mark.parametrize("event", ["page-faults", "task-clock:u"])
    def test_other_events_are_refused(self, command, tmp_path, event):
        assert "no permission" in run(*command("-e", event), cwd=tmp_path, status=125).stderr

    def test_without_timers_it_says_that_it_measured_no_costs(self, command, build, tmp_path):
        result = run(build("refuser.c"), TIMER_CREATE, 0, 0, 0, *command(), cwd=tmp_path)
        warning, = result.warnings
        assert "no costs were measured" in warning and "seccomp" in warning
