"""Ordinary programs, with habits or in surroundings that could make them slow."""
import operator
import shutil
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .bench import PROGRAMS, ROOT, Bench, make
from .measure import Command, median_of, processor_seconds, run, table

OF_TESTS = ROOT / "tests/e2e/programs"
SOURCES = (PROGRAMS / "cliffs.c", OF_TESTS / "coroutines.S")
BACKENDS = ("bpf", "ptrace")
CLONE3 = 435
ROUNDS = 200_000_000
SIGNALS = 50_000
TICKS = 5_000


@dataclass(frozen=True)
class Case:
    program: Command
    wrapper: Command = ()  # What both the native and the traced run are started under.


def build(name: str, *flags: str, sources: Sequence[Path] = SOURCES) -> Path:
    return make(Path(name), sources,
                ["gcc", "-O2", "-D_GNU_SOURCE", "-o", name, *sources, *flags]).resolve()


def copy_library(folder: str, count: int) -> None:
    """Those in the folder "traced" have line tables."""
    library = build(f"{folder}.so", "-shared", "-fPIC", "-g" if folder == "traced" else "-g0")
    Path(folder).mkdir(exist_ok=True)
    for number in range(count):
        shutil.copy(library, f"{folder}/{number}.so")


def _surroundings() -> dict[str, Case]:
    copy_library("traced", 100)
    plain = build("cliffs", "-g")
    refuser = build("refuser", "-DERROR=ENOSYS", sources=[OF_TESTS / "refuser.c"])
    without_clone3: Command = [refuser, CLONE3, 0, 0, 0]
    return {
        "a loop of small calls": Case([plain, "plain", ROUNDS]),
        "the loop under `ulimit -v` of 1 GiB":
            Case([plain, "plain", ROUNDS], ["prlimit", f"--as={2**30}"]),
        "the loop on a coroutine's stack": Case([plain, "coroutine", ROUNDS]),
        "the loop in 100 coroutines, which switch in each round":
            Case([plain, "fibers", ROUNDS // 8]),
        "the loop in 100 coroutines, which change threads after 100 rounds":
            Case([plain, "wandering", ROUNDS // 2]),
        "the loop in 100 coroutines, which take turns of 100 rounds on one stack":
            Case([plain, "one_stack", ROUNDS // 2]),
        "the loop in the 101st thread": Case([plain, "late_thread", ROUNDS]),
        "the loop 2 MiB deep in a thread, under that `ulimit -v`":
            Case([plain, "deep_thread", ROUNDS], ["prlimit", f"--as={2**30}"]),
        "the loop in a thread made by plain `clone`":
            Case([plain, "thread", ROUNDS], without_clone3),
        "the loop in a plug-in above a reserve of 2 GiB": Case([plain, "crowded", ROUNDS]),
        "the loop in 100 small libraries": Case([plain, "libraries", ROUNDS]),
        "the loop under a 10 kHz timer": Case([plain, "timer", ROUNDS]),
    }


def _habits() -> dict[str, Case]:
    copy_library("untraced", 800)
    plain = build("cliffs", "-g")
    rows = build("rows", "-g", sources=[OF_TESTS / "label_rows.c", OF_TESTS / "label_rows.S"])
    return {
        "loops around switches whose tables are in registers": Case([plain, "switches", ROUNDS]),
        "400 labels in a row that each make a call, as in PHP": Case([rows, "inside", 100_000]),
        "system calls in an ASan build":
            Case([build("sanitized", "-g", "-fsanitize=address"), "calls", 3 * 10**6]),
        "800 `dlopen`s": Case([plain, "open", 800, "untraced"]),
    }


def cliffs(bench: Bench) -> str:
    """Programs that could fall off a cliff, by processor time."""
    def row(name: str, case: Case) -> list[str]:
        native = [*case.wrapper, *case.program]
        commands = [native, *([*case.wrapper, *bench.traced(case.program, "--backend", backend)]
                              for backend in BACKENDS)]
        rounds = [[processor_seconds(command) for command in commands] for _ in range(bench.rounds)]
        natives, *traced = zip(*rounds)
        ratios = (statistics.median(map(operator.truediv, times, natives)) for times in traced)
        return [name, f"{statistics.median(natives):.2f} s", *(f"{ratio:.1f}" for ratio in ratios)]

    return table(["", "native", *BACKENDS],
                 [row(name, case) for name, case in (_surroundings() | _habits()).items()])


def signals(bench: Bench) -> str:
    """What a handled signal costs beyond native."""
    program = build("cliffs", "-g")

    def raised(tracer: Command) -> float:
        def extra(count: int) -> float:
            native: Command = [program, "signals", count]
            return processor_seconds([*tracer, *native]) - processor_seconds(native)

        return (extra(SIGNALS) - extra(0)) / SIGNALS

    def timed(tracer: Command) -> float:
        native: Command = [program, "ticks", TICKS]
        return (int(run([*tracer, *native])) - int(run(native))) / 1e9

    tracers = [[bench.program("bare_tracer")],
               *(bench.traced([], "--backend", backend) for backend in BACKENDS)]

    def row(name: str, cost: Callable[[Command], float]) -> list[str]:
        return [name, *(f"{median_of(bench.rounds, partial(cost, tracer)) * 1e6:.1f} µs"
                        for tracer in tracers)]

    return table(["", "one bare ptrace stop", *BACKENDS], [
        row("raised by the program, in processor time", raised),
        row("of a 10 kHz timer in promoted code, as the median pause", timed)])
