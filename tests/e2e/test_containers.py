"""In a container with Docker's defaults, covtrace records what it does with BPF outside."""
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from harness import COVTRACE
from harness.containers import in_container
from harness.processes import run
from harness.profiles import Profile, assert_no_difference

TREE = "./callers; ./processes fork; ./sigtrap hawur & wait"


@pytest.fixture
def folder(root, build):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        os.chmod(name, 0o777)
        shutil.copy(COVTRACE, Path(name, "covtrace"))
        for source in "callers.c", "clocked.c", "processes.c", "sigtrap.c":
            shutil.copy(build(source), name)
        yield Path(name)


@pytest.fixture
def contained(folder, tmp_path):
    def run_contained(*arguments, status=0, **settings):
        return run(*in_container(tmp_path / "bundle", folder, "./covtrace", *arguments, **settings),
                   status=status)
    return run_contained


@pytest.mark.parametrize("user", [0, 1000])
@pytest.mark.parametrize("options", [[], ["--once"]], ids=["counted", "once"])
def test_the_profile_is_that_of_bpf(bpf, folder, contained, user, options):
    outside = run(COVTRACE, "--backend", "bpf", "-o", "bpf.data", *options, "sh", "-c", TREE,
                  cwd=folder)
    inside = contained(*options, "sh", "-c", TREE, user=user)
    profile = Profile(folder / "Deep.data").check_format()
    assert inside.stdout == outside.stdout
    assert all("may use ptrace" in warning for warning in inside.warnings)  # processes.c does.
    assert profile.json["backends"] == ["ptrace"]
    assert_no_difference(Profile(folder / "bpf.data"), profile)


def test_the_clock_is_sampled(folder, contained):
    assert not contained("./clocked", "alone", user=1000).warnings
    costs = Profile(folder / "Deep.data").costs("task-clock")
    assert costs["main>burn"] == pytest.approx(100e6, rel=0.3)


def test_as_the_first_process_it_passes_a_signal_on(folder, start, tmp_path):
    command = ["./covtrace", "sh", "-c", "./callers; echo ready; exec sleep 30"]
    runc = start(*in_container(tmp_path / "bundle", folder, *command))
    runc.expect("ready")
    runc.signal(signal.SIGTERM)
    runc.wait(status=128 + signal.SIGTERM)
    assert Profile(folder / "Deep.data").calls("classify") == 8


def test_without_ptrace_the_program_does_not_start(folder, contained):
    result = contained("./callers", forbidden=["ptrace"], status=125)
    message, = result.stderr.splitlines()
    assert "allow ptrace in the seccomp profile" in message and "--cap-add BPF" in message
    assert result.stdout == "" and not (folder / "Deep.data").exists()


@pytest.mark.parametrize("forbidden, status, verdict", [
    ([], 0, "It takes the ptrace backend."), (["ptrace"], 1, "Recording does not work here.")])
def test_doctor_reports_on_each_backend(contained, forbidden, status, verdict):
    bpf, ptrace, last = contained("doctor", forbidden=forbidden, status=status).stdout.split("\n\n")
    assert bpf.startswith("The bpf backend:\ndenied") and verdict in last
    assert ptrace.startswith(f"The ptrace backend:\n{'denied' if status else 'ok'} ")
