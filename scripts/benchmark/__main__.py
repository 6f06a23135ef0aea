"""Measures covtrace and prints each section as Markdown."""
import argparse
import os
import re
import sys
from pathlib import Path

from . import cliffs, costs, extremes, html, lines, scaling, speed
from .bench import ROOT, WORKLOADS, Bench
from .measure import CommandFailed

SECTIONS = {
    "lines": lines.truth,
    "speed": speed.slowdowns,
    "others": speed.others,
    "calls": speed.calls,
    "backends": speed.backends,
    "uprobe": speed.block_cost,
    "threads": speed.threads,
    "ranking": costs.ranking,
    "sampling": costs.sampling,
    "allocations": costs.allocations,
    "startup": scaling.startup,
    "length": scaling.run_length,
    "analysis": scaling.analysis,
    "processes": scaling.processes,
    "cliffs": cliffs.cliffs,
    "signals": cliffs.signals,
    "extremes": extremes.extremes,
    "merge": scaling.merge,
    "html": html.report,
}


def parse_arguments() -> argparse.Namespace:
    listing = "\n".join(f"  {name:12}{section.__doc__}" for name, section in SECTIONS.items())
    parser = argparse.ArgumentParser(
        prog="scripts/bench", description=__doc__, epilog=f"sections:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help="by default, all")
    parser.add_argument("-n", "--rounds", type=int, default=3,
                        help="each figure is the median of this many rounds (3)")
    parser.add_argument("-t", "--tool", action="append", choices=speed.TOOLS,
                        help="in speed, only this tool; may be repeated")
    parser.add_argument("-w", "--workload", action="append", choices=WORKLOADS,
                        help="in sections with workloads, only this one; may be repeated")
    parser.add_argument("--covtrace", type=Path, default=ROOT / "build/covtrace")
    parser.add_argument("--work", type=Path, default=ROOT / "build/bench",
                        help="where programs are built, and kept for the next run")
    arguments = parser.parse_args()
    for name in arguments.sections:
        if name not in SECTIONS:
            parser.error(f"no section is named {name}")
    return arguments


def describe_machine() -> str:
    models = re.findall(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    return f"{models[0]}, {len(models)} cores, Linux {os.uname().release}"


def main() -> None:
    arguments = parse_arguments()
    bench = Bench(arguments.covtrace.resolve(), arguments.work.resolve(), arguments.rounds,
                  arguments.tool or list(speed.TOOLS), arguments.workload or list(WORKLOADS))
    bench.work.mkdir(parents=True, exist_ok=True)
    os.chdir(bench.work)
    print(f"{describe_machine()}. Each figure is the median of {bench.rounds} interleaved rounds.")
    try:
        for name in arguments.sections or SECTIONS:
            section = SECTIONS[name]
            print(f"\n### {(section.__doc__ or name).rstrip('.')}\n\n{section(bench)}", flush=True)
    except CommandFailed as failure:
        sys.exit(f"bench: {failure}")


main()
