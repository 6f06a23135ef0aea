"""covtrace needs two capabilities, and the program gets nothing out of them."""
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from harness import COVTRACE
from harness.processes import ANY, WITH_LEAST_PRIVILEGE, WITHOUT_PRIVILEGE, run, wait_until
from harness.profiles import Profile

AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
WITH_AMBIENT_CAPABILITIES = ["--inh-caps=+bpf,+perfmon", "--ambient-caps=+bpf,+perfmon"]


def test_cap_bpf_and_cap_perfmon_suffice(bpf, build, record):
    assert record(build("callers.c"), wrapper=WITH_LEAST_PRIVILEGE).calls("classify") == 8


class TestAnOrdinaryUser:
    @pytest.fixture
    def folder(self, bpf, root, build):
        """Has the programs, and a covtrace whose file holds the two capabilities."""
        with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
            os.chmod(name, 0o777)
            for program in COVTRACE, build("callers.c"), build("surroundings.c"):
                shutil.copy(program, name)
            shutil.copy(COVTRACE, Path(name, "capable"))
            run("/usr/sbin/setcap", "cap_bpf,cap_perfmon+ep", "capable", cwd=name)
            yield Path(name)

    @pytest.fixture
    def shown(self, folder, record):
        """What a command prints natively, and under covtrace."""
        def show(*command, env=None):
            traced = ["./capable", *record.command()[1:], *command]
            return [run(*AS_NOBODY, *words, cwd=folder, env=env).stdout
                    for words in (command, traced)]
        return show

    @pytest.mark.parametrize("covtrace", [["./capable"],
                                          [*WITH_AMBIENT_CAPABILITIES, f"./{COVTRACE.name}"]],
                             ids=["file", "ambient"])
    def test_records_a_process_tree(self, folder, record, covtrace):
        may_sample = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) <= 2
        options = record.command("-e", "page-faults/period=1/" if may_sample else "none")[1:]
        result = run(*AS_NOBODY, *covtrace, *options, "sh", "-c", "./callers; ./callers",
                     cwd=folder)
        profile = Profile(folder / "Deep.data").check_format()
        assert (profile.calls("classify"), result.warnings) == (16, [])
        assert not may_sample or profile.costs("page-faults").total() > 0

    def test_the_program_gains_no_capability(self, shown):
        native, traced = shown("sh", "-c", "grep -E '^(Cap|[UG]id|NoNew)' /proc/self/status; "
                                           "./callers")
        assert traced == native and "CapPrm:\t0000000000000000" in traced

    def test_the_program_gains_no_descriptor(self, shown):
        assert shown("./surroundings", "descriptors") == 2 * [".\n..\n0\n1\n2\n3\n"]

    def test_the_program_keeps_the_variables_that_a_privileged_file_loses(self, shown):
        native, traced = shown("./surroundings", "environment",
                               env={"LD_LIBRARY_PATH": "/opt/lib", "TMPDIR": "/var/tmp"})
        assert traced == native and "LD_LIBRARY_PATH=/opt/lib\n" in traced

    def test_the_program_cannot_reach_into_covtrace(self, shown):
        _, traced = shown("sh", "-c", "./callers >/dev/null; "
                          "for pid in $PPID $(cat /proc/$PPID/task/$PPID/children); do "
                          "[ $pid = $$ ] || cat /proc/$pid/maps >/dev/null || echo refused; done")
        assert traced == "refused\nrefused\n"

    def test_a_set_user_id_covtrace_refuses_to_record(self, folder):
        (folder / COVTRACE.name).chmod(0o4755)
        result = run(*AS_NOBODY, f"./{COVTRACE.name}", "./callers", cwd=folder, status=125)
        assert result.stdout == "" and "setcap" in result.stderr

    def test_a_set_user_id_program_is_left_untraced(self, folder, record, build):
        Path(shutil.copy(build("processes.c"), folder / "as_root")).chmod(0o4755)
        result = run(*AS_NOBODY, "./capable", *record.command()[1:], "./as_root", "identity",
                     cwd=folder, status=125)
        assert result.stdout == "user 0\n" and "set-user-ID" in result.stderr


@pytest.mark.parametrize("seed", range(15))
def test_a_program_that_overwrites_its_counters_does_covtrace_no_harm(build, record_auto, covtrace,
                                                                      seed):
    names = [word for name in ("main", "work", "leaf", "on_signal")
             for word in ("--function", name)]
    result = covtrace(*names, "--interval", "0.01", build("scribbler.c"), seed, status=ANY)
    assert result.stdout == "found 2\n" and "wrote Deep.data" in result.stderr
    assert "main" in covtrace("tree").stdout


class TestPlantedOutput:
    @pytest.fixture
    def victim(self, tmp_path):
        (tmp_path / "theirs").mkdir()
        (tmp_path / "theirs/Deep.data").write_text("precious")
        yield tmp_path / "theirs/Deep.data"
        assert (tmp_path / "theirs/Deep.data").read_text() == "precious"

    def test_a_link_that_is_there_beforehand_is_replaced(self, kernel, build, covtrace, victim,
                                                         tmp_path, written):
        (tmp_path / "Deep.data").symlink_to(victim)
        covtrace(build("callers.c"))
        assert written().calls("classify") == 8

    @pytest.mark.parametrize("plant", [lambda path, victim: path.symlink_to(victim),
                                       lambda path, victim: os.mkfifo(path)], ids=["link", "pipe"])
    def test_what_is_planted_during_the_run_is_replaced(self, kernel, serve, victim, tmp_path,
                                                        written, plant):
        service, output = serve(COVTRACE), tmp_path / "Deep.data"
        plant(output, victim)
        service.process.signal(signal.SIGUSR1)
        wait_until(lambda: output.is_file() and not output.is_symlink(), "the snapshot")
        output.unlink()
        plant(output, victim)
        service.finish()
        assert written().calls("main") == 1

    def test_a_folder_that_is_swapped_for_a_link_is_not_followed(self, kernel, serve, victim,
                                                                 tmp_path, written):
        (tmp_path / "ours").mkdir()
        service = serve(COVTRACE, "-o", "ours/Deep.data")
        (tmp_path / "ours").rename(tmp_path / "moved")
        (tmp_path / "ours").symlink_to(victim.parent)
        service.process.signal(signal.SIGUSR1)
        wait_until((tmp_path / "moved/Deep.data").exists, "the snapshot")
        service.finish()
        assert written("moved/Deep.data").hits("shutdown") == 1


def test_root_without_the_capabilities_is_told_which(root):
    shown = run(*WITHOUT_PRIVILEGE, COVTRACE, "doctor", status=ANY).stdout
    assert "root lacks CAP_BPF or CAP_PERFMON" in shown and "run as root" not in shown
