"""What every section needs: the settings, the programs, and covtrace."""
import json
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .measure import Command, run

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ROOT / "tests/workloads"
PROGRAMS = Path(__file__).resolve().parent / "programs"
PROFILE = "bench.data"


@dataclass(frozen=True)
class Workload:
    program: str
    arguments: Command  # Those before the scale.
    scale: int  # For a native run of about 2 s.


WORKLOADS = {
    "duk": Workload("duk", [SOURCES / "duk_bench.js"], 1500),
    "stb": Workload("stb_codec", [], 100),
    "json": Workload("json", [], 2500),
}


def make(target: Path, sources: Iterable[Path], command: Command) -> Path:
    """Runs the command unless its target is newer than every source."""
    if not target.exists() or any(s.stat().st_mtime > target.stat().st_mtime for s in sources):
        print(f"bench: building {target}", file=sys.stderr)
        run(command)
    return target


@dataclass(frozen=True)
class Bench:
    covtrace: Path
    work: Path  # Also the current folder.
    rounds: int
    tools: list[str]
    workloads: list[str]

    def workload(self, name: str, scale: int, gcov: bool = False) -> Command:
        folder = self.work / ("gcov" if gcov else "plain")
        flags = "CFLAGS=-O2 -g" + " --coverage" * gcov
        program = make(folder / WORKLOADS[name].program, SOURCES.iterdir(),
                       ["env", flags, SOURCES / "build", folder, name])
        return [program, *WORKLOADS[name].arguments, scale]

    def program(self, name: str) -> Path:
        """One of the benchmark's own programs."""
        source = PROGRAMS / f"{name}.c"
        return make(self.work / name, [source],
                    ["gcc", "-O2", "-g", "-pthread", "-o", name, source, "-lm"])

    def traced(self, command: Command, *options: str) -> Command:
        return [self.covtrace, "--quiet", "-o", PROFILE, *options, "--", *command]

    def last_profile(self) -> Any:
        """The JSON export of the last traced run."""
        return json.loads(run([self.covtrace, "export", "-f", "json", PROFILE]))
