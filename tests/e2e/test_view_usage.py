"""Help, mistakes and terminals. None of this needs a recording."""
import os
import pty
import subprocess

import pytest

from harness import COVTRACE, ROOT
from harness.processes import WITHOUT_PRIVILEGE, run

EXAMPLE = ROOT / "tests/profiles/extension-1-dynamic.data"
ONCE = ROOT / "tests/profiles/extension-1-once.data"
COMMANDS = "report annotate why top tree stack diff merge baseline export dump".split()


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_and_is_listed(covtrace, command):
    assert covtrace(command, "--help").stdout.startswith(f"usage: covtrace {command} ")
    assert f"\n  {command} " in covtrace("--help").stdout
    assert covtrace("help", command).stdout == covtrace(command, "--help").stdout


def test_version(covtrace):
    assert covtrace("--version").stdout.startswith("covtrace 0.")


def test_a_mistyped_command_gets_a_suggestion(covtrace):
    assert "did you mean 'report'?" in covtrace("reprot", status=127).stderr


@pytest.mark.parametrize("arguments, words", [
    (["report"], "Deep.data: no such file"),
    (["report", COVTRACE], "not a Deep.data profile"),
    (["report", "/dev/zero"], "not a Deep.data profile"),
    (["report", "."], "Is a directory"),
    (["report", "--fail-undre=3"], "did you mean '--fail-under'?"),
    (["report", "--fail-under"], "--fail-under needs N"),
    (["report", "--fail-under", "nan"], "from 0 to 100"),
    (["report", "--map-path", "old"], "OLD=NEW"),
    (["report", "--label", "smoky", EXAMPLE], "did you mean 'smoke'?"),
    (["tree", "--under", "mian", EXAMPLE], "did you mean 'main'?"),
    (["top", "-n", "-1"], "whole number"),
    (["top", "--bucket", "0"], "above 0"),
    (["top", "--by", "cycles", EXAMPLE], "only calls, task-clock"),
    (["why", "a.c", EXAMPLE], "SOURCE:LINE"),
    (["annotate", "other.c", EXAMPLE], "no code from other.c"),
    (["tree", ONCE], "record without --once"),
    (["report", "--missed=all"], "--missed takes no value"),
    (["report", "-x"], "report has no option '-x'"),
    (["export", EXAMPLE], "export needs -f"),
    (["export", "-f", "lvoc", EXAMPLE], "no format 'lvoc'"),
    (["export", "-f", "json", "-o", "/dev/full", EXAMPLE], "No space left"),
    (["diff", EXAMPLE], "usage: covtrace diff"),
    (["diff", "--fail-on-drop", EXAMPLE, EXAMPLE], "--fail-on-drop needs --lines"),
    (["report", "--exclude-lines", "assert("], "needs a regular expression"),
    (["report", "--exclude-branches", r"x\d"], "write [0-9]"),
    (["baseline", "absent"], "absent: No such file"),
    (["baseline", "."], "has no program, library or object"),
    (["baseline", EXAMPLE], "is not an ELF file"),
    (["merge", EXAMPLE], "needs -o"),
], ids=lambda value: value if isinstance(value, str) else value[0])
def test_a_mistake_gets_one_line_and_status_2(covtrace, arguments, words):
    message, = covtrace(*arguments, status=2).stderr.splitlines()
    assert words in message


@pytest.mark.parametrize("arguments, words", [
    ([], "name a program to run"),
    (["--pid", "1", "true"], "give a program or --pid, not both"),
    (["--pid", str(2**32 + 1)], f"there is no process {2**32 + 1}"),
    (["--no-coverage", "--once", "true"], "--no-coverage contradicts --once"),
    (["--no-coverage", "--markers", "true"], "--no-coverage contradicts --markers"),
    (["--duration", "1", "true"], "--duration needs --pid"),
    (["--statik", "true"], "did you mean '--static'?"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_mistake_in_recording_gets_one_line_and_status_125(covtrace, arguments, words):
    message, = covtrace(*arguments, status=125).stderr.splitlines()
    assert words in message


def test_changed_says_that_it_needs_git(covtrace):
    result = covtrace("report", "--changed", "HEAD", EXAMPLE, env={"PATH": "/absent"}, status=2)
    assert result.stderr.endswith("--changed needs git: No such file or directory\n")


def test_filters_that_leave_nothing_get_a_warning(covtrace):
    assert "every source is left out" in covtrace("report", "--exclude", "*", EXAMPLE).warnings[-1]


def test_merging_with_a_once_profile_says_what_is_lost(covtrace):
    warning, = covtrace("merge", "-o", "sum.data", EXAMPLE, ONCE).warnings
    assert "the sum says only what was reached" in warning


def test_a_file_that_is_read_only_is_not_replaced(tmp_path):
    (tmp_path / "out").write_text("earlier")
    (tmp_path / "out").chmod(0o444)
    result = run(*(WITHOUT_PRIVILEGE if os.geteuid() == 0 else []), COVTRACE, "merge", "-o", "out",
                 EXAMPLE, cwd=tmp_path, status=2)
    assert "cannot write out: Permission denied" in result.stderr
    assert (tmp_path / "out").read_text() == "earlier"


def test_a_failed_merge_keeps_the_earlier_output(covtrace, tmp_path):
    (tmp_path / "sum.data").write_text("earlier")
    (tmp_path / "cut.data").write_bytes(EXAMPLE.read_bytes()[:-1])
    result = covtrace("merge", "-o", "sum.data", EXAMPLE, "cut.data", status=2)
    assert "cut.data: damaged" in result.stderr
    assert (tmp_path / "sum.data").read_text() == "earlier"
    assert sorted(os.listdir(tmp_path)) == ["cut.data", "sum.data"]


def on_a_terminal(*arguments, status=0, **variables):
    ours, theirs = pty.openpty()
    assert subprocess.call([COVTRACE, *arguments], stdout=theirs, stderr=theirs, timeout=60,
                           env={"TERM": "xterm"} | variables) == status
    os.write(theirs, b"END")
    shown = b""
    while not shown.endswith(b"END"):
        shown += os.read(ours, 4096)
    os.close(theirs)
    os.close(ours)
    return shown.decode()


def test_colour_is_for_terminals_that_want_it(covtrace):
    assert "\033[" in on_a_terminal("report", EXAMPLE)
    assert "\033[" not in on_a_terminal("report", EXAMPLE, NO_COLOR="1")
    assert "\033[" not in covtrace("report", EXAMPLE).stdout


def test_merging_shows_progress_on_a_terminal_only(covtrace):
    command = "merge", "-o", "/dev/null", EXAMPLE, EXAMPLE
    assert "merging 2 of 2" in on_a_terminal(*command)
    assert "merging" not in covtrace(*command).stderr


def test_pprof_is_not_written_to_a_terminal():
    assert on_a_terminal("export", "-f", "pprof", EXAMPLE, status=2) == \
        "covtrace: pprof's format is not text; name a file with -o\r\nEND"
