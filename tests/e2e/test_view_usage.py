"""Help, mistakes and terminals. None of this needs a recording."""
import os
import pty
import subprocess

import pytest

from harness import COVTRACE, ROOT

EXAMPLE = ROOT / "tests/profiles/extension-1-dynamic.data"
COMMANDS = "report annotate why top tree stack diff merge export dump".split()


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_and_is_listed(covtrace, command):
    assert covtrace(command, "--help").stdout.startswith(f"usage: covtrace {command} ")
    assert f"\n  {command} " in covtrace("--help").stdout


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
    (["export", "-f", "lvoc", EXAMPLE], "no format 'lvoc'"),
    (["export", "-f", "json", "-o", "/dev/full", EXAMPLE], "No space left"),
    (["diff", EXAMPLE], "usage: covtrace diff"),
    (["merge", EXAMPLE], "needs -o"),
], ids=lambda value: value if isinstance(value, str) else value[0])
def test_a_mistake_gets_one_line_and_status_2(covtrace, arguments, words):
    message, = covtrace(*arguments, status=2).stderr.splitlines()
    assert words in message


def test_a_failed_merge_keeps_the_earlier_output(covtrace, tmp_path):
    (tmp_path / "sum.data").write_text("earlier")
    (tmp_path / "cut.data").write_bytes(EXAMPLE.read_bytes()[:-1])
    result = covtrace("merge", "-o", "sum.data", EXAMPLE, "cut.data", status=2)
    assert "cut.data: damaged" in result.stderr
    assert (tmp_path / "sum.data").read_text() == "earlier"
    assert sorted(os.listdir(tmp_path)) == ["cut.data", "sum.data"]


def on_a_terminal(*arguments, **variables):
    ours, theirs = pty.openpty()
    subprocess.run([COVTRACE, *arguments], stdout=theirs, stderr=theirs, check=True, timeout=60,
                   env={"TERM": "xterm"} | variables)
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
