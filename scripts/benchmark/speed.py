"""How much slower a program runs."""
import shutil
import statistics
import time

from .bench import PROGRAMS, WORKLOADS, Bench, make
from .measure import Command, median_of, processor_seconds, run, seconds, slowdown, table

TOOLS = {
    "default": "covtrace",
    "static": "covtrace --static",
    "once": "covtrace --once",
    "gcov": "gcov",
    "callgrind": "callgrind --separate-callers=20, at a tenth of the scale",
    "kcov": "kcov --collect-only --skip-solibs",
}
CEILINGS = {"default": "3.0, and 4 for each", "static": "2.0", "once": "1.15"}


def _pair(bench: Bench, tool: str, workload: str) -> tuple[Command, Command]:
    """The workload under a tool, and natively."""
    scale = WORKLOADS[workload].scale // (10 if tool == "callgrind" else 1)
    native = bench.workload(workload, scale)
    if tool == "gcov":
        return bench.workload(workload, scale, gcov=True), native
    if tool == "callgrind":
        return ["valgrind", "--tool=callgrind", "--separate-callers=20",
                "--callgrind-out-file=callgrind.out", *native], native
    if tool == "kcov":
        return ["kcov", "--collect-only", "--skip-solibs", "kcov.out", *native], native
    return bench.traced(native, *([] if tool == "default" else [f"--{tool}"])), native


def slowdowns(bench: Bench) -> str:
    """Time of the whole command, as a multiple of a native run."""
    def ratio(tool: str, workload: str) -> float:
        command, native = _pair(bench, tool, workload)
        return median_of(bench.rounds, lambda: slowdown(command, native))

    rows = []
    for tool in bench.tools:
        if tool != "kcov" or shutil.which("kcov"):
            ratios = [ratio(tool, workload) for workload in bench.workloads]
            figures = [f"{value:.2f}" for value in (*ratios, statistics.geometric_mean(ratios))]
            rows.append([TOOLS[tool], *figures, CEILINGS.get(tool, "")])
    names = [f"{name} {WORKLOADS[name].scale}" for name in bench.workloads]
    return table(["", *names, "geometric mean", "ceiling"], rows)


def others(bench: Bench) -> str:
    """Debian's builds of more programs, as a multiple of a native run."""
    def ratio(traced_file: str, native: Command) -> float:
        traced = bench.traced(native, "--object", traced_file)
        return median_of(bench.rounds, lambda: slowdown(traced, native))

    ratios = {
        "Lua": ratio("lua5.4", ["lua5.4", PROGRAMS / "mixed.lua"]),
        "SQLite": ratio("libsqlite3*", ["sqlite3", ":memory:", f".read '{PROGRAMS}/mixed.sql'"]),
        "Perl": ratio("perl", ["perl", PROGRAMS / "mixed.pl"]),
        "mawk": ratio("mawk", ["mawk", "-f", PROGRAMS / "mixed.awk"]),
        "jq": ratio("libjq*", ["jq", "-n", "-f", PROGRAMS / "mixed.jq"]),
        "Tcl": ratio("libtcl*", ["tclsh8.6", PROGRAMS / "mixed.tcl"]),
        "bzip2": ratio("libbz2*", ["sh", "-c", "bzip2 -c /usr/bin/python3.11d >/dev/null"]),
    }
    figures = [*ratios.values(), statistics.geometric_mean(ratios.values())]
    return table([*ratios, "geometric mean"], [[f"{value:.2f}" for value in figures]])


def calls(bench: Bench) -> str:
    """Loops in which a call is nearly all the work, as a multiple of a native run."""
    library = make(bench.work / "libcalls.so", [PROGRAMS / "library.c"], [
        "gcc", "-O2", "-g", "-shared", "-fPIC", "-o", "libcalls.so", PROGRAMS / "library.c"])
    program = make(bench.work / "calls", [PROGRAMS / "calls.cpp", library],
                   ["g++", "-O2", "-g", "-o", "calls", PROGRAMS / "calls.cpp", library])

    def row(name: str, arguments: Command, *options: str) -> list[str]:
        native = [program, *arguments]
        traced = bench.traced(native, *options)
        return [name, f"{median_of(bench.rounds, lambda: slowdown(traced, native)):.2f}"]

    return table(["", "slowdown"], [
        row("virtual calls with 1 target", ["virtual", 400_000_000, 1]),
        row("with 4", ["virtual", 100_000_000, 4]),
        row("with 64", ["virtual", 100_000_000, 64]),
        row("calls into a traced library", ["library", 400_000_000]),
        row("callbacks from a traced library", ["callback", 400_000_000]),
        row("callbacks from `qsort`", ["qsort", 10_000]),
        row("the same, where `qsort` and the callback's `strcmp` are tail calls", ["words", 5_000]),
        row("that on a coroutine's stack", ["aside", 5_000]),
        row("handlers that chain by tail calls through a table", ["handlers", 600_000_000]),
        row("exceptions, with the unwinder traced", ["throw", 600_000], "--object", "libgcc_s*"),
    ])


def backends(bench: Bench) -> str:
    """The ptrace backend's time, as a multiple of BPF's."""
    def times(command: Command, backend: str) -> tuple[float, float]:
        start = time.perf_counter()
        used = processor_seconds(bench.traced(command, "--backend", backend))
        return time.perf_counter() - start, used

    def ratios(command: Command) -> list[str]:
        pairs = [(times(command, "ptrace"), times(command, "bpf")) for _ in range(bench.rounds)]
        return [f"{statistics.median(ptrace[kind] / bpf[kind] for ptrace, bpf in pairs):.2f}"
                for kind in range(2)]

    commands = {f"{name} {WORKLOADS[name].scale}": bench.workload(name, WORKLOADS[name].scale)
                for name in bench.workloads}
    commands["`python3.11d -S -c pass`"] = ["python3.11d", "-S", "-c", "pass"]
    loop = 'for n in $(seq 200); do "$@" || exit; done'
    commands["200 runs of duk 0"] = ["sh", "-c", loop, "sh", *bench.workload("duk", 0)]
    return table(["", "elapsed time", "processor time", "ceiling"],
                 [[name, *ratios(command), "1.15"] for name, command in commands.items()])


def block_cost(bench: Bench) -> str:
    """An executed block of Duktape on the uprobe engine."""
    def measure(scale: int) -> tuple[float, int]:
        took = seconds(bench.traced(bench.workload("duk", scale), "--engine=uprobe", "-e", "none"))
        return took, sum(point["count"] or 0 for proc in bench.last_profile()["procs"]
                         for point in proc.get("points", []) if point["kind"] == "block")

    empty, block = [], []
    for _ in range(bench.rounds):
        empty.append(float(run([bench.program("empty_uprobe")])))
        (short, few), (long, many) = measure(1), measure(3)
        block.append((long - short) / (many - few) * 1e9)
    ratio = statistics.median(ours / floor for ours, floor in zip(block, empty))
    return table(["an empty uprobe on a `nop`", "an executed block", "ratio", "ceiling"], [[
        f"{statistics.median(empty):.0f} ns", f"{statistics.median(block):.0f} ns",
        f"{ratio:.2f}", "1.5"]]) + "\n\nThe difference between scales 1 and 3 leaves out start-up."


def threads(bench: Bench) -> str:
    """Two threads in the same hot functions."""
    def threads_slowdown(count: int) -> float:
        native: Command = [bench.program("threads"), count, 400]
        return slowdown(bench.traced(native), native)

    pairs = [(threads_slowdown(1), threads_slowdown(2)) for _ in range(bench.rounds)]
    figures = zip(*((one, two, two / one) for one, two in pairs))
    return table(["slowdown of one thread", "of two threads", "ratio", "ceiling"],
                 [[*(f"{statistics.median(column):.2f}" for column in figures), "1.3"]])
