"""What covtrace costs to start, and how that grows with the run, the code and the processes."""
from collections.abc import Callable
from pathlib import Path

from .bench import PROFILE, PROGRAMS, SOURCES, Bench, make
from .measure import MEMORY_METHOD, MIB, Command, median_of, peak_mib, run, seconds, table


def _time_and_memory(bench: Bench, command: Command,
                     native: Command | None = None) -> tuple[float, float]:
    """From separate runs, as sampling the memory takes time."""
    return (median_of(bench.rounds, lambda: seconds(command)),
            median_of(bench.rounds, lambda: peak_mib(command, native)))


def startup(bench: Bench) -> str:
    """Programs that do little but start."""
    def row(name: str, native: Command, ceiling: str) -> list[str]:
        took, memory = _time_and_memory(bench, bench.traced(native), native)
        profile = bench.last_profile()
        lost = any("--max-memory" in warning for warning in profile["warnings"])
        return [name, f"{took:.2f} s", f"{memory:.0f} MiB", f"{len(profile['contexts']):,}",
                "some" if lost else "none", ceiling]

    return table(["", "time", "memory", "contexts", "contexts lost", "ceiling"], [
        row("Duktape, scale 0", bench.workload("duk", 0), "0.5 s, 150 MiB"),
        row("`python3.11d -S -c pass`", ["python3.11d", "-S", "-c", "pass"], "3 s, 600 MiB"),
    ]) + f"\n\n{MEMORY_METHOD}"


def run_length(bench: Bench) -> str:
    """Memory for a run that is ten times as long."""
    def row(scale: int) -> list[str]:
        native = bench.workload("duk", scale)
        memory = median_of(bench.rounds, lambda: peak_mib(bench.traced(native), native))
        return [str(scale), f"{memory:.1f} MiB"]

    return table(["Duktape's scale", "memory"], map(row, (150, 1500)))


def stb_object() -> Path:
    """With all of its symbols local, it can be linked in any number of times."""
    source = SOURCES / "stb_codec.c"
    return make(Path("copy.o"), [source], [
        "sh", "-c", 'gcc -O2 -g -c -o copy.o "$0" && objcopy -w -L "*" copy.o', source])


def analysis(bench: Bench) -> str:
    """Time and memory against the size of the code, for a program that runs none of it."""
    copy, main = stb_object(), PROGRAMS / "forks.c"

    def row(copies: int) -> list[str]:
        program = bench.work / f"copies{copies}"
        make(program, [copy], ["gcc", "-g", "-o", program, main, *[copy] * copies, "-lm"])
        size = int(run(["size", program]).splitlines()[1].split()[0]) / MIB
        took, memory = _time_and_memory(bench, bench.traced([program]))
        return [str(copies), f"{size:.1f} MiB", f"{took:.2f} s", f"{took / size:.2f} s",
                f"{memory:.0f} MiB"]

    return table(["copies of stb", "code", "time", "time for each MiB", "memory"],
                 map(row, (4, 16, 64)))


def processes(bench: Bench) -> str:
    """The cost of each process after the first, beyond native."""
    def row(name: str, repeated: Callable[[int], Command], count: int, ceiling: str) -> list[str]:
        def extra(command: Command) -> float:
            return seconds(bench.traced(command)) - seconds(command)

        each = median_of(bench.rounds, lambda: extra(repeated(count)) - extra(repeated(1)))
        return [f"{count:,} {name}", f"{each / (count - 1) * 1000:.2f} ms", ceiling]

    loop = 'n=$0; while [ "$n" -gt 0 ]; do "$@" || exit; n=$((n - 1)); done'
    duktape, forks = bench.workload("duk", 0), bench.program("forks")
    return table(["", "extra for each", "ceiling"], [
        row("runs of Duktape, scale 0", lambda count: ["sh", "-c", loop, count, *duktape], 200,
            "10 ms"),
        row("forks", lambda count: [forks, count], 1000, "2 ms"),
    ])


def merge(bench: Bench) -> str:
    """Merging profiles of Duktape."""
    shards = [Path(f"shard{scale}.data") for scale in range(5)]
    for scale, shard in enumerate(shards):
        run(bench.traced(bench.workload("duk", scale)))
        Path(PROFILE).replace(shard)

    def row(count: int) -> list[str]:
        inputs = shards * (count // len(shards))
        took, memory = _time_and_memory(bench, [bench.covtrace, "merge", "-o", PROFILE, *inputs])
        return [f"{count:,}", f"{took:.2f} s", f"{took / count * 1000:.1f} ms", f"{memory:.0f} MiB"]

    return table(["profiles", "time", "time for each", "memory"], map(row, (10, 100, 1000)))
