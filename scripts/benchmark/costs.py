"""How true the samples are, and what taking them, or counting allocations, costs."""
import re
import statistics
from collections import Counter
from pathlib import Path

from .bench import WORKLOADS, Bench
from .measure import Command, run, seconds, table

TOP = 10


def _perf_ranking(bench: Bench, native: Command) -> list[str]:
    """The program's own functions by their samples in native runs, as symbols."""
    samples: Counter[str] = Counter()
    for _ in range(bench.rounds):
        run(["perf", "record", "--quiet", "--no-buildid-cache", "-o", "perf.data", "--", *native])
        report = run(["perf", "report", "-i", "perf.data", "--stdio", "--no-demangle",
                      "--dsos", Path(str(native[0])).name, "--fields", "sample,symbol"])
        for count, symbol in re.findall(r"^ *(\d+) +\[\.\] (\S+)", report, re.M):
            if not symbol.endswith("@plt"):
                samples[symbol.removesuffix(".cold")] += int(count)
    return [symbol for symbol, _ in samples.most_common()]


def _own_costs(bench: Bench, native: Command) -> Counter[str]:
    """What `covtrace top` ranks by, for one run. Its rows do not tell C++ overloads apart."""
    run(bench.traced(native))
    profile = bench.last_profile()
    event = profile["events"][0]["name"]
    symbols = {proc["id"]: proc.get("symbol", proc["name"]) for proc in profile["procs"]}
    costs: Counter[str] = Counter()
    for context in profile["contexts"]:
        untraced = context.get("untraced", {}).get(event, 0)
        costs[symbols[context["proc"]]] += context["events"][event] - untraced
    return costs


def ranking(bench: Bench) -> str:
    """The 10 busiest functions, against `perf record` on a native run."""
    def compare(workload: str) -> list[str]:
        native = bench.workload(workload, WORKLOADS[workload].scale)
        expected = set(_perf_ranking(bench, native)[:TOP])
        rounds = [_own_costs(bench, native) for _ in range(bench.rounds)]
        shared = [len(expected & dict(costs.most_common(TOP)).keys()) for costs in rounds]
        return [workload, f"{statistics.median(shared):g}", ", ".join(map(str, shared)), "8"]

    return table(["", "of perf's 10 in covtrace's 10", "each round", "floor"],
                 map(compare, bench.workloads)) \
        + "\n\nperf's ranking is of all its rounds together, within the program's own file."


def _price(bench: Bench, dearer: list[str], cheaper: list[str], ceiling: str) -> str:
    """The time of the whole command with some options, as a multiple of that with others."""
    def pair(native: Command, dearer_first: bool) -> float:
        first, second = bench.traced(native, *dearer), bench.traced(native, *cheaper)
        if dearer_first:
            return seconds(first) / seconds(second)
        return 1 / (seconds(second) / seconds(first))

    def compare(workload: str) -> list[str]:
        native = bench.workload(workload, WORKLOADS[workload].scale)
        ratios = [pair(native, order) for _ in range(bench.rounds) for order in (True, False)]
        return [workload, f"{statistics.median(ratios):.3f}",
                f"{min(ratios):.3f} to {max(ratios):.3f}", ceiling]

    return table(["", "ratio", "range of the pairs", "ceiling"], map(compare, bench.workloads)) \
        + "\n\nEach round is two pairs of runs, one in each order."


def sampling(bench: Bench) -> str:
    """Time of the whole command with the default event, as a multiple of `-e none`."""
    return _price(bench, [], ["-e", "none"], "1.03")


def allocations(bench: Bench) -> str:
    """Time of the whole command with `--allocations`, as a multiple of that without."""
    return _price(bench, ["--allocations"], [], "1.2")
