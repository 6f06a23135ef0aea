"""Programs with a great many frames, threads, contexts, signals, calls or files."""
import re
from collections.abc import Callable
from pathlib import Path

from .bench import PROFILE, PROGRAMS, ROOT, Bench, make
from .cliffs import BACKENDS, build, copy_library
from .measure import Command, CommandFailed, peak_mib, processor_seconds, run, table
from .scaling import stb_object

SOURCE = ROOT / "tests/e2e/programs/extremes.c"

# Each has the program's arguments, and how often it calls leaf().
CASES = {
    "recursion 1,000,000 deep": ("recursion", 10**6, 10**6),
    "100,000 short threads": ("short_threads", 10**5, 10**5),
    "2,097,151 contexts": ("contexts", 2, 2**20),
    "100,000 signals to two threads": ("signals", 10**5, 10**5),
    "2^32 + 5 calls": ("calls", 2**32 + 5, 2**32 + 5),
}


def _program() -> Path:
    return make(Path("extremes"), [SOURCE],
                ["gcc", "-O1", "-g", "-pthread", "-o", "extremes", SOURCE]).resolve()


def _check_calls(bench: Bench, expected: int) -> None:
    found = re.search(r"^FNDA:(\d+),leaf$",
                      run([bench.covtrace, "export", "-f", "lcov", "--root", "/", PROFILE]), re.M)
    if not found or int(found[1]) != expected:
        raise CommandFailed(f"leaf() was not counted {expected} times")


def _counted(bench: Bench) -> str:
    deep_stack: Command = ["prlimit", f"--stack={2**28}"]

    def row(name: str) -> list[str]:
        scenario, count, calls = CASES[name]
        native = [*deep_stack, _program(), scenario, count]
        traced = [*deep_stack, *bench.traced([_program(), scenario, count])]
        times = processor_seconds(native), processor_seconds(traced)
        _check_calls(bench, calls)
        return [name, *(f"{took:.2f} s" for took in times), f"{peak_mib(traced, native):.0f} MiB"]

    return table(["", "native", "traced", "memory"], map(row, CASES))


def _suite(count: int) -> Command:
    """Programs that differ, and link the same library."""
    main, library = PROGRAMS / "forks.c", stb_object()
    programs = [make(Path(f"test{number}"), [library],
                     ["gcc", "-g", "-o", f"test{number}", f"-Wl,--build-id=0x{number:08x}", main,
                      library, "-lm"]).resolve() for number in range(count)]
    return ["sh", "-ec", 'for program; do "$program"; done', "sh", *programs]


def _opening(folder: str, count: int) -> Command:
    copy_library(folder, count)
    return [build("cliffs", "-g"), "open", count, folder]


def _growth(bench: Bench) -> str:
    def row(name: str, few: int, command: Callable[[int], Command]) -> list[str]:
        jobs = command(few), command(10 * few)
        cells = [f"{few:,} and {10 * few:,} {name}",
                 "{:.2f}, {:.2f} s".format(*map(processor_seconds, jobs))]
        for backend in BACKENDS:
            traced = [bench.traced(job, "--backend", backend) for job in jobs]
            cells += ["{:.2f}, {:.2f} s".format(*map(processor_seconds, traced)),
                      "{:.0f}, {:.0f} MiB".format(*map(peak_mib, traced, jobs))]
        return cells

    return table(["", "native", "bpf", "memory", "ptrace", "memory"], [
        row("programs in turn", 4, _suite),
        row("traced libraries", 100, lambda count: _opening("traced", count)),
        row("untraced libraries", 400, lambda count: _opening("untraced", count)),
        row("threads at once", 800, lambda count: [_program(), "crowd", count]),
    ])


def extremes(bench: Bench) -> str:
    """Extreme programs, and jobs of ten times the size, by processor time in one round."""
    return f"{_counted(bench)}\n\n{_growth(bench)}"
