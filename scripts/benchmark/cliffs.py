"""Ordinary programs in surroundings that could make them slow or large."""
import shutil
from pathlib import Path

from .bench import PROGRAMS, ROOT, Bench, make
from .measure import Command, median_of, peak_mib, seconds, slowdown, table

SOURCE = PROGRAMS / "cliffs.c"
REFUSER = ROOT / "tests/e2e/programs/refuser.c"
CLONE3 = 435
ROUNDS = 300_000_000  # About a second.
SIGNALS = 100_000


def _build(name: str, *flags: str, source: Path = SOURCE) -> Path:
    return make(Path(name), [source], ["gcc", "-O2", *flags, "-o", name, source]).resolve()


def _copy_library(folder: str, count: int, *flags: str) -> None:
    library = _build(f"{folder}.so", "-shared", "-fPIC", *flags)
    Path(folder).mkdir(exist_ok=True)
    for number in range(count):
        shutil.copy(library, f"{folder}/{number}.so")


def _cases() -> dict[str, tuple[Command, Command]]:
    """Each has what both runs are started under, and the program."""
    _copy_library("traced", 100, "-g")
    _copy_library("untraced", 8000)
    plain = _build("cliffs", "-g")
    without_clone3: Command = [_build("refuser", "-DERROR=ENOSYS", source=REFUSER), CLONE3, 0, 0, 0]
    return {
        "a loop of small calls": ([], [plain, "plain", ROUNDS]),
        "the loop under `ulimit -v` of 1 GiB":
            (["prlimit", f"--as={2**30}"], [plain, "plain", ROUNDS]),
        "the loop after `mlockall`": ([], [_build("locked", "-g", "-DLOCKED"), "plain", ROUNDS]),
        "the loop on a coroutine's stack": ([], [plain, "coroutine", ROUNDS]),
        "the loop in the 101st thread": ([], [plain, "late_thread", ROUNDS]),
        "the loop in a thread made by plain `clone`": (without_clone3, [plain, "thread", ROUNDS]),
        "the loop in a plug-in above a reserve of 2 GiB": ([], [plain, "crowded", ROUNDS]),
        "the loop in 100 small libraries": ([], [plain, "libraries", ROUNDS]),
        "the loop under a 10 kHz timer": ([], [plain, "timer", ROUNDS]),
        "5,000,000 system calls in an ASan build":
            ([], [_build("sanitized", "-g", "-fsanitize=address"), "calls", 5 * 10**6]),
        "800 untraced libraries opened": ([], [plain, "dlopens", 800]),
        "8,000 untraced libraries opened": ([], [plain, "dlopens", 8000]),
    }


def _signal_cost(bench: Bench) -> str:
    native: Command = [_build("cliffs", "-g"), "signals", SIGNALS]

    def microseconds(command: Command) -> str:
        extra = median_of(bench.rounds, lambda: seconds(command) - seconds(native))
        return f"{extra / SIGNALS * 1e6:.0f} µs"

    return table(["a handled signal costs", "with `-e none`", "under a bare tracer"],
                 [[microseconds(bench.traced(native)),
                   microseconds(bench.traced(native, "-e", "none")),
                   microseconds([bench.program("bare_tracer"), *native])]])


def tables(bench: Bench) -> str:
    def row(name: str, wrapper: Command, program: Command) -> list[str]:
        native, traced = [*wrapper, *program], [*wrapper, *bench.traced(program)]
        return [name, f"{seconds(native):.2f} s",
                f"{median_of(bench.rounds, lambda: slowdown(traced, native)):.1f}",
                f"{peak_mib(traced, native):.0f} MiB"]

    rows = [row(name, *case) for name, case in _cases().items()]
    return f"{table(['', 'native', 'times native', 'memory'], rows)}\n\n{_signal_cost(bench)}"
