"""How near the lines and branches of an optimised build come to gcov's at -O0."""
import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from .bench import PROFILE, SOURCES, WORKLOADS, Bench, make
from .measure import Command, run, table

Line = tuple[str, int]
# Each workload's scale, and the start of its own sources' names.
JUDGED = {"duk": (3, "duktape.c"), "stb": (1, "stb/"), "json": (3, "nlohmann/")}
COMPILERS = {"gcc": "g++", "clang": "clang++"}
NO_STATEMENT = re.compile(r"(\s|[{}();]|else\b|try\b|default\s*:|case\b[^;]*:|/\*.*?\*/|//.*)*")


@dataclass(frozen=True)
class Counts:
    runs: dict[Line, int]
    is_whole: dict[Line, bool]  # For a line that branches, whether it went every way.


def _build(bench: Bench, name: str, cc: str, flags: str) -> tuple[Path, Command]:
    folder = bench.work / "lines" / "".join([name, cc, *flags.split()])
    program = make(folder / WORKLOADS[name].program, SOURCES.iterdir(),
                   ["env", f"CC={cc}", f"CXX={COMPILERS[cc]}", f"CFLAGS={flags} -g",
                    SOURCES / "build", folder, name])
    return folder, [program, *WORKLOADS[name].arguments, JUDGED[name][0]]


def _by_gcov(folder: Path, command: Command) -> Counts:
    for stale in folder.glob("*.gcda"):
        stale.unlink()
    run(command)
    runs: dict[Line, int] = Counter()
    copies = defaultdict(list)
    for unit in run(["gcov", "-b", "-j", "-t", *folder.glob("*.gcno")]).splitlines():
        for source in json.loads(unit)["files"]:
            for line in source["lines"]:
                where = source["file"].removeprefix("./"), line["line_number"]
                runs[where] += line["count"]
                if line["branches"]:
                    copies[where].append(line["branches"])
    # Lines with edges for exceptions, and those whose copies differ in shape, have no one truth.
    return Counts(runs, {where: all(any(arm["count"] for arm in same) for same in zip(*each))
                         for where, each in copies.items()
                         if len({len(arms) for arms in each}) == 1
                         and not any(arm["throw"] for arms in each for arm in arms)})


def _by_covtrace(bench: Bench, folder: Path, command: Command, prefix: str) -> Counts:
    run(bench.traced(command))
    counts, source = Counts({}, {}), ""
    for record in run([bench.covtrace, "export", "-f", "lcov", "--root", folder, "--include", "*",
                       "--no-exclusions", PROFILE]).splitlines():
        kind, _, rest = record.partition(":")
        source = rest if kind == "SF" else source
        if kind in ("DA", "BRDA") and source.startswith(prefix):
            number, *_, count = rest.split(",")
            where = source, int(number)
            if kind == "DA":
                counts.runs[where] = int(count)
            else:
                counts.is_whole[where] = counts.is_whole.get(where, True) and count not in "-0"
    return counts


@cache
def _text(path: Path) -> list[str]:
    return path.read_text(errors="replace").split("\n")


@cache
def _line_table(program: Path) -> set[Line]:
    rows = run(["objdump", "--dwarf=decodedline", "--wide", program])
    return {(Path(name).name, int(number))
            for name, number in re.findall(r"^(\S+) +(\d+) +0x", rows, re.M)}


def _figures(program: Path, prefix: str, gcov: Counts, got: Counts) -> list[str]:
    def has_row(line: Line) -> bool:
        return (Path(line[0]).name, line[1]) in _line_table(program)

    def is_statement(line: Line) -> bool:
        return not NO_STATEMENT.fullmatch(_text(program.parent / line[0])[line[1] - 1])

    truth = {line: count for line, count in gcov.runs.items()
             if line[0].startswith(prefix) and has_row(line) and is_statement(line)}
    listed = truth.keys() & got.runs.keys()
    branching = {line for line in gcov.is_whole if truth.get(line)}
    columns = [
        [line in listed for line in truth],
        [got.runs.get(line) == 0 for line in truth if not truth[line]],
        [bool(truth[line]) == bool(got.runs[line]) for line in listed],
        [truth[line] == got.runs[line] for line in listed if truth[line]],
        [line not in gcov.runs and not has_row(line) and is_statement(line) for line in got.runs],
        [line in got.is_whole for line in branching],
        [got.is_whole[line] == gcov.is_whole[line] for line in branching & got.is_whole.keys()],
        [got.runs[line] > 0 for line in listed],
        [count > 0 for count in truth.values()]]
    *shares, reported, true = (100 * sum(column) / len(column) for column in columns)
    return [*(f"{share:.1f}" for share in shares), f"{reported - true:+.1f}"]


def truth(bench: Bench) -> str:
    """Lines and branches at -O2 against gcov's at -O0, in %."""
    rows = []
    for name in bench.workloads:
        folder, command = _build(bench, name, "gcc", "-O0 --coverage")
        gcov, prefix = _by_gcov(folder, command), JUDGED[name][1]
        for cc in COMPILERS:
            got = _by_covtrace(bench, *_build(bench, name, cc, "-O2"), prefix)
            rows.append([f"{name}, {cc}",
                         *_figures(folder / WORKLOADS[name].program, prefix, gcov, got)])
    return table(["", "listed", "misses shown", "right", "counts equal", "invented", "branches",
                  "branches right", "total off"], rows)
