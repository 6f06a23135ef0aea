"""Every command and export, where its output cannot go."""
import os
import resource
import signal
import subprocess

import pytest

from harness import COVTRACE, ROOT
from harness.processes import TIMEOUT, run, with_private_mounts

EXAMPLE = ROOT / "tests/profiles/extension-1-dynamic.data"
FORMATS = "json lcov cobertura html pprof callgrind folded".split()
EXPORTS = [f"export -f {name}" for name in FORMATS]
VIEWS = ["report", "annotate a.c", "why a.c:11", "top", "tree", "stack", "dump", "diff EXAMPLE",
         "merge -o /dev/stdout", "report --help", *EXPORTS]
WRITERS = ["merge", *EXPORTS]
EXPECTED_NOTES = "covtrace: warning: ", "covtrace: a process died", "  #"


def words(command):
    return [COVTRACE, *(EXAMPLE if word == "EXAMPLE" else word for word in command.split()),
            EXAMPLE]


def attempt(command, **settings):
    """The status, and what it says besides what the example gives cause for."""
    result = subprocess.run(words(command), stderr=subprocess.PIPE, text=True, timeout=TIMEOUT,
                            **settings)
    return result.returncode, [line for line in result.stderr.splitlines()
                               if not line.startswith(EXPECTED_NOTES)]


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize("command", VIEWS)
def test_a_full_standard_output_is_an_error(command):
    with open("/dev/full", "w") as full:
        status, [message] = attempt(command, stdout=full)
    assert status == 2
    assert message.endswith("No space left on device")


@pytest.mark.parametrize("option", ["--help", "--version"])
def test_help_that_cannot_be_written_is_an_error(option):
    with open("/dev/full", "w") as full:
        status, [message] = attempt(option, stdout=full)
    assert status == 125
    assert message.endswith("No space left on device")


@pytest.mark.parametrize("command", VIEWS)
def test_a_closed_pipe_ends_it_in_silence_unless_sigpipe_is_ignored(command, closed_pipe):
    assert attempt(command, stdout=closed_pipe) == (-signal.SIGPIPE, [])
    status, [message] = attempt(command, stdout=closed_pipe, restore_signals=False)
    assert status == 2
    assert message.endswith("Broken pipe")


@pytest.mark.parametrize("command", WRITERS)
def test_a_full_disk_leaves_the_earlier_file(command, tmp_path, root):
    full_disk = with_private_mounts(f"mount -t tmpfs -o size=4k none {tmp_path}; cd {tmp_path}; "
                                    "echo earlier >out")
    result = run(*full_disk, "sh", "-c", '"$@"; echo $?; ls -A; cat out', "sh",
                 *words(f"{command} -o out"))
    assert result.stdout.split() == ["2", "out", "earlier"]
    assert result.stderr.endswith("out: No space left on device\n")


@pytest.mark.parametrize("command", WRITERS)
@pytest.mark.parametrize("target", ["precious", "absent"])
def test_a_symbolic_link_is_replaced_and_not_followed(command, target, tmp_path):
    (tmp_path / "precious").write_text("earlier")
    (tmp_path / "out").symlink_to(target)
    run(*words(f"{command} -o out"), cwd=tmp_path)
    assert sorted(os.listdir(tmp_path)) == ["out", "precious"]
    assert (tmp_path / "precious").read_text() == "earlier"
    assert not (tmp_path / "out").is_symlink() and (tmp_path / "out").stat().st_size > 0


@pytest.mark.parametrize("target", ["precious", "absent"])
def test_nothing_is_appended_through_a_symbolic_link(target, tmp_path):
    (tmp_path / "precious").write_text("earlier")
    (tmp_path / "log").symlink_to(target)
    assert attempt("stack --append log", cwd=tmp_path) == \
        (2, ["covtrace: log is a symbolic link; name the file itself"])
    assert sorted(os.listdir(tmp_path)) == ["log", "precious"]
    assert (tmp_path / "precious").read_text() == "earlier"


def test_a_record_that_does_not_fit_is_not_appended_in_part(tmp_path):
    (tmp_path / "log").write_text("earlier\n")
    assert attempt("stack --append log", cwd=tmp_path, restore_signals=False,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))) == \
        (2, ["covtrace: cannot append to log: File too large"])
    assert (tmp_path / "log").read_text() == "earlier\n"


def test_a_profile_that_cannot_be_rescued_either_gets_the_first_error(kernel, serve, tmp_path):
    (tmp_path / "gone").mkdir()
    process = serve("env", "TMPDIR=gone", COVTRACE, "-e", "none", "-o", "gone/out").process
    (tmp_path / "gone").rmdir()
    process.close_input()
    assert process.wait(status=125).stderr == \
        "covtrace: cannot write gone/out: No such file or directory\n"
