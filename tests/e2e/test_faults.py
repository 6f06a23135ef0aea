"""Bad moments for a task to end, for a snapshot, and for covtrace to be stopped."""
import os
import signal

import pytest

from harness.kernels import PROBES, need
from harness.processes import WITH_LEAST_PRIVILEGE, run, state_of, wait_until

MANY_SNAPSHOTS = ["--interval", "0.002"]


@pytest.fixture
def collide(build, record):
    program = build("collisions.c")
    return lambda *arguments, **more: record(program, *arguments, deterministic=False, **more)


class TestTasks:
    @pytest.mark.parametrize("scenario", ["exit_during_clone", "exit_during_fork"])
    def test_a_task_whose_parent_is_killed_at_its_birth_is_not_left_stopped(self, collide,
                                                                            scenario):
        assert collide(scenario).calls("started") == 10

    def test_counting_goes_on_after_exec_from_a_thread(self, collide):
        assert collide("exec_from_thread", 3).calls("started") == 3

    def test_snapshots_can_meet_exec_from_a_thread(self, collide):
        assert collide("exec_from_thread", 5, options=MANY_SNAPSHOTS).calls("started") == 5

    def test_threads_can_spawn_one_program_after_another(self, collide):
        assert collide("spawn_from_threads", options=MANY_SNAPSHOTS).calls("f") == 20

    def test_a_library_opened_after_the_main_thread_has_gone_shows_no_false_zero(self, build,
                                                                                 collide, record):
        plugin = build("plugin.c", flags="-O2 -shared -fPIC", name="libplugin.so")
        profile = collide("dlopen_last", plugin)
        counts = [proc["points"][0]["count"] for proc in profile.procs
                  if proc["name"] == "plugin_run"]
        if record.engine == "auto" or PROBES == "breakpoint":
            assert counts == [1]
        else:
            assert counts in ([None], [])  # The dynamic linker's probe may have been dropped.
            assert any("main thread ended" in warning for warning in profile.result.warnings)

    def test_probes_that_the_kernel_drops_leave_no_false_count(self, collide, record):
        profile = collide("fork_last")
        counted = profile.proc("started")["points"][0]["count"]
        assert counted == 5 or (record.engine == "uprobe" and counted is None)
        assert (counted is None) == any("dropped" in line for line in profile.result.warnings)

    def test_a_child_whose_memory_is_closed_to_covtrace_runs_and_is_named(self, collide, record):
        need(record.engine == "auto" or PROBES == "uprobe", "uprobes, which need no access")
        result = collide("undumpable", wrapper=WITH_LEAST_PRIVILEGE).result
        assert any("memory cannot be read" in warning for warning in result.warnings)


@pytest.mark.parametrize("scenario", ["epoll", "epoll_in_handler", "sigtimedwait", "wait read",
                                      "wait epoll_pwait2", "wait io_getevents", "wait semtimedop",
                                      "wait io_uring", "too_little"])
def test_snapshots_do_not_change_the_result_of_a_call_that_blocks(build, record, scenario):
    assert record(build("waits.c"), *scenario.split(), options=MANY_SNAPSHOTS).calls("main") == 1


@pytest.mark.parametrize("call", ["write", "writev", "send", "sendmsg", "recv", "recvmsg"])
def test_snapshots_do_not_cut_a_transfer_short(build, record, call):
    # How many reads the other end needs depends on the scheduler.
    profile = record(build("waits.c"), "transfer", call, options=MANY_SNAPSHOTS,
                     deterministic=False)
    assert profile.result.stdout == f"{2**20}\n"


@pytest.mark.parametrize("scenario, output", [("broken_pipe", "1\n"), ("continued", "1\n"),
                                              ("stopped", "-1\n")])
def test_a_signal_without_a_handler_does_to_a_call_what_it_would(build, record, scenario, output):
    program = build("waits.c")
    assert record(program, scenario, deterministic=False).result.stdout \
        == run(program, scenario).stdout == output


def test_under_nohup_a_hang_up_does_not_end_the_recording(build, record):
    script = f"kill -HUP $PPID; (sleep 0.3; {build('callers.c')}) &"
    profile = record("sh", "-c", script, wrapper=["env", "--ignore-signal=HUP"],
                     deterministic=False)
    assert profile.calls("classify") == 8


def test_a_signal_that_the_program_sends_to_its_parent_does_not_come_back(build, record):
    script = f"kill -USR2 $PPID; {build('callers.c')}; echo alive"
    assert record("sh", "-c", script, deterministic=False).result.stdout.endswith("alive\n")


@pytest.mark.parametrize("send", [os.killpg, os.kill])
def test_covtrace_stops_and_goes_on_with_its_job(build, record, start, send):
    script = f"{build('survivor.c')} | cat | cat | cat"
    job = start(*record.command(), "sh", "-c", script, is_job=True)
    job.expect("running\n")
    send(job.pid, signal.SIGTSTP)
    wait_until(lambda: state_of(job.pid) == "T", "a stop")
    send(job.pid, signal.SIGCONT)
    job.close_input()
    assert job.wait().stdout == "running\ndone\n"


class TestSurroundings:
    def test_a_shell_can_lower_its_memory_limit(self, build, record):
        script = f"ulimit -v 1000000; many=$(seq 100000); {build('callers.c')}"
        assert record("sh", "-c", script, deterministic=False).calls("classify") == 8

    def test_a_promoted_program_can_limit_its_memory(self, build, record_auto):
        assert not record_auto(build("collisions.c"), "limit", deterministic=False).result.warnings

    def test_threads_of_an_untraced_program_can_run_a_promoted_plugin(self, build, record_auto):
        plugin = build("plugin.c", flags="-O2 -shared -fPIC", name="libplugin.so")
        script = f"""if True:
            import ctypes, queue, threading
            work, nothing = queue.Queue(), ctypes.CFUNCTYPE(None)(lambda: None)
            early = threading.Thread(target=lambda: work.get()(nothing))
            early.start()
            run = ctypes.CDLL("{plugin}").plugin_run
            work.put(run)
            run(nothing)
            early.join()"""
        profile = record_auto("env", "/usr/bin/python3", "-c", script, deterministic=False)
        assert profile.calls("plugin_run") == 2
        assert not any("uprobes" in warning for warning in profile.result.warnings)

    def test_covtrace_works_inside_a_pid_namespace(self, root, build, record):
        wrapper = ["unshare", "--pid", "--fork", "--mount-proc"]
        assert record(build("processes.c"), "fork", wrapper=wrapper).calls("f") == 1

    def test_the_proc_of_another_pid_namespace_is_refused(self, root, build, record, start):
        process = start("unshare", "--pid", "--fork", *record.command(), build("callers.c"))
        assert "--mount-proc" in process.wait(status=125).stderr
