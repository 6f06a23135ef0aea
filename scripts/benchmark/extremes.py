"""Programs with a great many frames, threads, contexts, signals or calls."""
import re
from pathlib import Path

from . import cliffs
from .bench import PROFILE, ROOT, Bench, make
from .measure import Command, CommandFailed, peak_mib, run, seconds, table

SOURCE = ROOT / "tests/e2e/programs/extremes.c"

# Each has the program's arguments, and how often it calls leaf().
CASES = {
    "recursion 1,000,000 deep": ("recursion", 10**6, 10**6),
    "1,000 threads at once": ("crowd", 1000, 2000),
    "100,000 short threads": ("short_threads", 10**5, 10**5),
    "1,048,576 contexts": ("contexts", 0, 2**19),
    "100,000 handled signals": ("signals", 10**5, 10**5),
    "2^32 + 5 calls": ("calls", 2**32 + 5, 2**32 + 5),
}


def _check_calls(bench: Bench, expected: int) -> None:
    found = re.search(r"^FNDA:(\d+),leaf$",
                      run([bench.covtrace, "export", "-f", "lcov", "--root", "/", PROFILE]), re.M)
    if not found or int(found[1]) != expected:
        raise CommandFailed(f"leaf() was not counted {expected} times")


def extremes(bench: Bench) -> str:
    """Extreme programs, and ordinary ones in unusual surroundings."""
    program = make(Path("extremes"), [SOURCE],
                   ["gcc", "-O1", "-g", "-pthread", "-o", "extremes", SOURCE]).resolve()
    deep_stack: Command = ["prlimit", f"--stack={2**28}"]

    def row(name: str) -> list[str]:
        scenario, count, calls = CASES[name]
        native = [*deep_stack, program, scenario, count]
        traced = [*deep_stack, *bench.traced([program, scenario, count])]
        times = seconds(native), seconds(traced)
        _check_calls(bench, calls)
        return [name, *(f"{took:.2f} s" for took in times), f"{peak_mib(traced, native):.0f} MiB"]

    counted = table(["", "native", "traced", "memory"], map(row, CASES))
    return f"{counted}\n\n{cliffs.tables(bench)}"
