"""A process that dies of a signal leaves its line and its calling context."""
import re
from signal import SIGABRT, SIGFPE, SIGSEGV, SIGTRAP

import pytest

from harness import PROGRAMS
from harness.profiles import marks_in

LINES = marks_in(PROGRAMS / "crashes.c")
DEATHS = [("in_libc", SIGSEGV), ("give_up", SIGABRT), ("divide", SIGFPE), ("call_null", SIGSEGV)]


@pytest.fixture
def level():
    return "-O2"


@pytest.fixture
def program(build, level):
    return build("crashes.c", flags=level)


@pytest.fixture
def crash(program, record):
    return lambda *arguments, signal=SIGSEGV, options=(): record(
        program, *arguments, options=options, status=128 + signal, deterministic=False)


def backtrace(text):
    return [(name, int(line))
            for name, line in re.findall(r"^  #\d+ +(\w+) at \S*crashes\.c:(\d+)", text, re.M)]


def frames(*names):
    return [(name, LINES[name]) for name in names]


def kept(profile):
    return [(crash["signal"], crash.get("line")) for crash in profile.json["crashes"]]


@pytest.mark.parametrize("action, signal", DEATHS)
def test_a_crash_shows_its_line_and_callers(crash, action, signal):
    profile = crash(action, signal=signal)
    assert re.search(rf"died of {signal.name} .*crashes\.c:{LINES[action]}\n",
                     profile.result.stderr)
    assert backtrace(profile.result.stderr) == frames(action, "attempt", "main")
    assert kept(profile) == [(signal, LINES[action])]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_inlined_calls_are_frames_too(crash):
    assert backtrace(crash("store").result.stderr) == [
        ("poke", LINES["store"]), ("store", LINES["poke"]), *frames("attempt", "main")]


def test_report_repeats_the_crash_from_the_profile(crash, covtrace):
    shown = covtrace("report", crash("in_libc").path).stderr
    assert backtrace(shown) == frames("in_libc", "attempt", "main")


def test_quiet_does_not_hide_a_crash(crash):
    assert backtrace(crash("in_libc", options=["-q"]).result.stderr)[0] == frames("in_libc")[0]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_stack_overflow_shows_the_way_into_the_recursion(crash):
    shown = backtrace(crash("overflow").result.stderr)
    assert [name for name, _ in shown] == ["overflow", "attempt", "main"]


def test_only_the_thread_that_crashed_is_shown(crash):
    assert backtrace(crash("thread", "in_libc").result.stderr) == frames("in_libc", "attempt")


def test_equal_crashes_of_children_are_shown_once(program, record):
    profile = record(program, "children", "give_up")
    assert "2 processes died of SIGABRT" in profile.result.stderr
    assert backtrace(profile.result.stderr) == frames("give_up", "attempt", "main")


@pytest.mark.parametrize("action, signal", [*DEATHS, ("store", SIGSEGV), ("store_late", SIGSEGV)])
def test_once_shows_the_line(crash, action, signal):
    profile = crash(action, signal=signal, options=["--once"])
    line = LINES[action.removesuffix("_late")]
    assert re.search(rf"died of {signal.name} .*crashes\.c:{line}\n", profile.result.stderr)
    assert kept(profile) == [(signal, line)]


def test_once_shows_the_line_in_a_thread(crash):
    assert kept(crash("thread", "give_up", signal=SIGABRT, options=["--once"])) \
        == [(SIGABRT, LINES["give_up"])]


@pytest.mark.parametrize("signal, is_hinted", [(SIGTRAP, True), (SIGABRT, False)])
def test_a_break_into_a_debugger_is_explained(checkout, signal, is_hinted):
    checkout.write({"a.c": f"#include <signal.h>\nint main(void) {{ raise({signal.name}); }}\n"})
    checkout.sh("gcc -g a.c -o program")
    said = checkout.covtrace("./program", status=128 + signal).stderr
    assert f"died of {signal.name}" in said
    assert ("its tracer for a debugger" in said) == is_hinted
