"""One profile for a whole tree of processes."""
import os
import shutil

import pytest

from harness import PROGRAMS
from harness.kernels import need_root
from harness.processes import TIMEOUT, WITH_LEAST_PRIVILEGE, wait_until

AROUND_THE_FORK = ("before_fork", "after_fork", "in_child", "in_parent")


@pytest.fixture
def program(build):
    return build("processes.c")


@pytest.fixture
def callers(build):
    return build("callers.c")


@pytest.fixture
def shell(record):
    return lambda script, **more: record("sh", "-c", script, deterministic=False, **more)


class TestFork:
    @pytest.mark.parametrize("scenario", ["fork", "system", "namespace", "killed_child"])
    def test_nothing_is_counted_twice(self, program, record, scenario):
        if scenario == "namespace":
            need_root()
        assert record(program, scenario).hits(*AROUND_THE_FORK) == (1, 2, 1, 1)

    def test_the_child_carries_on_in_the_context_of_the_fork(self, program, record):
        assert record(program, "fork").chains("f") == {"main>fork_once>f": 1}

    def test_processes_that_run_at_once_lose_no_count(self, program, record):
        assert record(program, "tree").chains("f") == {"main>fork_tree>f": 8 * 5000}

    def test_a_static_program_forks_too(self, build, record):
        profile = record(build("processes.c", flags="-O0 -static"), "fork")
        assert profile.hits(*AROUND_THE_FORK) == (1, 2, 1, 1)

    def test_the_parent_sees_one_sigchld_and_no_stop(self, program, record):
        assert record(program, "sigchld").result.stdout == "3\nexited\n"

    def test_a_child_that_stops_itself_stays_stopped_until_it_is_continued(self, program, record):
        assert record(program, "stop").calls("f") == 1


class TestExec:
    @pytest.mark.parametrize("scenario", ["exec", "vfork", "spawn"])
    def test_the_new_program_starts_at_the_root(self, program, callers, record, scenario):
        assert record(program, scenario, callers).chains("classify") == {
            "main>debit>classify": 3, "main>credit>classify": 5}

    def test_the_old_program_keeps_its_counts(self, program, callers, record):
        profile = record(program, "exec", callers)
        assert (profile.calls("f"), profile.hits("after_exec")) == (1, 0)

    def test_a_failed_exec_carries_on(self, program, record):
        assert record(program, "exec", "/absent").hits("after_exec") == 1

    def test_the_parent_of_a_vfork_gets_its_context_back(self, program, callers, record):
        profile = record(program, "vfork", callers)
        assert (profile.chains("f"), profile.hits("after_vfork")) == ({"main>with_vfork>f": 2}, 1)

    def test_any_depth_is_followed(self, program, callers, record):
        chain = [program, "spawn", program, "vfork", program, "exec"] * 3
        profile = record(*chain, callers)
        assert (profile.calls("f"), profile.calls("classify")) == (3 * (2 + 1), 8)

    def test_exec_is_followed_in_a_pid_namespace(self, root, callers, shell):
        assert shell(f"unshare --pid --fork sh -c '{callers}; {callers}'").calls("classify") == 16


class TestScripts:
    def test_the_runs_of_one_program_are_added(self, callers, shell):
        script = f"{callers}; {callers} | cat; {callers} & {callers} & wait"
        assert shell(script).hits("negative", "positive") == (12, 20)

    def test_a_script_can_be_the_program(self, callers, record, tmp_path):
        (tmp_path / "check").write_text(f"#!/bin/sh\n{callers}\n")
        (tmp_path / "check").chmod(0o755)
        assert record(tmp_path / "check", deterministic=False).calls("classify") == 8

    def test_the_status_is_the_first_programs(self, build, shell):
        assert shell(f"{build('endings.c')} abort; exit 4", status=4).calls("f") == 3

    def test_a_program_that_make_builds_during_the_run_counts(self, record, tmp_path):
        (tmp_path / "Makefile").write_text(
            f"check:\n\tgcc -g -o built {PROGRAMS}/callers.c\n\t./built\n\trm built\n")
        profile = record("make", "-C", tmp_path, "check", deterministic=False)
        assert profile.hits("negative", "positive") == (3, 5)

    def test_a_file_that_is_overwritten_is_read_again(self, build, callers, shell):
        profile = shell(f"cp {callers} a; ./a; cp {build('inlined.c')} a; ./a")
        assert profile.hits("negative", "body") == (3, 8)

    def test_system_programs_are_left_out(self, callers, shell):
        objects = {proc["object"] for proc in shell(f"{callers} | cat").procs}
        assert {name for name in objects if not name.endswith("sh")} == {str(callers)}

    def test_a_shell_sees_no_job_stop(self, callers, record):
        profile = record("bash", "-mc", f"{callers} >/dev/null; echo $?", deterministic=False)
        assert (profile.result.stdout, profile.calls("classify")) == ("0\n", 8)

    def test_descendants_are_promoted_and_each_file_is_analysed_once(self, callers, record_auto):
        profile = record_auto("sh", "-c", f"{callers}; {callers}; {callers}; true",
                              options=["--verbose"], deterministic=False)
        assert profile.result.stderr.count(f"{callers}: promoted 5 of 5 functions") == 1


class TestOrphans:
    def test_covtrace_waits_for_the_last_descendant(self, program, record):
        assert record(program, "orphan", input="ab", status=5, deterministic=False).calls("f") == 3

    def test_no_wait_leaves_a_daemon_running_unharmed(self, program, record, start, written):
        process = start(*record.command("--no-wait"), program, "orphan")
        assert process.has_ended(TIMEOUT)
        process.send("ab")
        process.close_input()
        wait_until(lambda: "orphan ends" in process.stdout, "the daemon to do its work")
        process.wait(status=5)
        assert written().calls("leave_orphan") == 1


class TestWhatCannotBeFollowed:
    def test_a_program_under_a_debugger_runs_and_is_named(self, program, callers, record):
        result = record(program, "debug", callers, deterministic=False).result
        assert result.stdout == "2\n"
        assert any("callers" in line or "processes" in line for line in result.warnings)

    def test_a_set_user_id_program_gets_its_user_and_is_named(self, root, program, record,
                                                              tmp_path):
        other = shutil.copy(program, tmp_path / "as_nobody")
        os.chown(other, 65534, 65534)
        os.chmod(other, 0o4755)
        result = record(program, "spawn", other, "identity", wrapper=WITH_LEAST_PRIVILEGE).result
        assert result.stdout == "user 65534\n"
        assert any("as_nobody" in warning for warning in result.warnings)


class TestBystanders:
    def test_another_process_on_the_same_file_adds_nothing(self, record, serve, written):
        early = serve()
        traced = serve(*record.command())
        for service in early, traced, serve():
            service.ask("work", "work")
        traced.finish()
        assert written().calls("work") == 2

    def test_another_process_on_the_same_file_has_no_probes(self, record, serve):
        early = serve()
        original = early.code()
        serve(*record.command()).ask("work")
        assert early.code() == serve().code() == original


class TestLabels:
    def test_the_option_labels_the_run(self, callers, record):
        profile = record(callers, options=["--label", "smoke"])
        assert profile.narrowed("--label", "smoke").hits("test") == 8

    def test_the_variable_keeps_processes_apart(self, callers, shell):
        profile = shell(f"export COVTRACE_LABEL=one; {callers}; "
                        f"COVTRACE_LABEL=two sh -c '{callers}; {callers}'; {callers}; {callers}")
        assert [profile.narrowed("--label", label).hits("test") for label in ("one", "two")] \
            == [24, 16]

    def test_a_forked_child_keeps_its_label(self, program, shell):
        profile = shell(f"COVTRACE_LABEL=one {program} fork; COVTRACE_LABEL=two {program} tree")
        assert profile.narrowed("--label", "one").calls("f") == 1

    def test_under_keeps_the_contexts_below_a_function(self, callers, record):
        assert record(callers).narrowed("--under", "debit").hits("negative", "positive") == (3, 0)
