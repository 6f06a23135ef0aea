#!/usr/bin/python3
"""Checks `covtrace tests --changed` against seeded mutations of the checkout in the current folder.

Record the suite at HEAD first. Each mutation is built and tested, and every test that it makes fail
must be among those that covtrace chooses. The status is 1 if one is not.
"""
import argparse
import itertools
import json
import random
import re
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
KINDS = ["statement", "header", "data"]
SWAPS = {"==": "!=", "!=": "==", " < ": " >= ", " > ": " <= ", "<=": ">", ">=": "<", "&&": "||",
         "||": "&&", " + ": " - ", " - ": " + ", "++": "--", "+=": "-=", "<<": ">>", ">>": "<<",
         "true": "false", "false": "true", "if (": "if (0 && "}
COMMENT = r"/\*.*?\*/|//[^\n]*|^[ \t]*#[ \t]*(?!define|[ \t])[^\n]*"
TOKEN = re.compile(
    rf"""(?P<skipped>{COMMENT}|extern "C"|'(?:\\.|[^'])+')|(?P<string>"(?:\\.|[^"])*")"""
    r"|(?P<number>\b(?:0x[0-9a-fA-F]+|[1-9][0-9]*|0)\b)|"
    + "|".join(map(re.escape, SWAPS)) + r"|\w+|\S", re.S | re.M)


@dataclass
class Mutation:
    kind: str
    path: str
    offset: int
    old: str
    new: str
    builds: bool = True
    failures: list[str] = field(default_factory=list)


def replacement(token: re.Match[str]) -> str | None:
    if token.lastgroup == "number":
        return str(int(token[0], 0) + 1)
    return f'"x{token[0][1:]}' if token.lastgroup == "string" else SWAPS.get(token[0])


def mutations_of(path: Path) -> Iterator[Mutation]:
    """In a source, what follows an `=` outside all braces is data."""
    depth, in_data = 0, False
    for token in TOKEN.finditer(path.read_bytes().decode("latin-1")):
        depth += (token[0] == "{") - (token[0] == "}")
        if not depth and token[0] in "=;":
            in_data = token[0] == "="
        kind = "header" if path.suffix[1] == "h" else "data" if in_data else "statement"
        new = replacement(token)
        if new and (depth or kind != "statement"):
            yield Mutation(kind, str(path), token.start(), token[0], new)


@contextmanager
def applied(mutation: Mutation) -> Iterator[None]:
    path = Path(mutation.path)
    text = path.read_bytes()
    path.write_bytes(text[:mutation.offset] + mutation.new.encode("latin-1")
                     + text[mutation.offset + len(mutation.old):])
    try:
        yield
    finally:
        path.write_bytes(text)


def shell(command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, shell=True, capture_output=True, text=True, errors="replace")


def candidates(arguments: argparse.Namespace, kind: str) -> list[Mutation]:
    globs = arguments.sources + arguments.data * (kind == "data")
    paths = sorted({path for glob in globs for path in Path().glob(glob)})
    found = [each for path in paths for each in mutations_of(path) if each.kind == kind]
    random.Random(arguments.seed).shuffle(found)
    return found


def outcome(arguments: argparse.Namespace, mutation: Mutation) -> Mutation:
    log: Path = arguments.log
    for line in log.read_text().splitlines() if log.exists() else []:
        known = Mutation(**json.loads(line))
        if (known.path, known.offset) == (mutation.path, mutation.offset):
            return known
    with applied(mutation):
        mutation.builds = not shell(arguments.build).returncode
        if mutation.builds:
            mutation.failures = shell(arguments.failures).stdout.splitlines()
    with log.open("a") as stream:
        print(json.dumps(asdict(mutation)), file=stream)
    return mutation


def try_mutations(arguments: argparse.Namespace) -> list[Mutation]:
    """Those that build, with the tests that they make fail. Statements fill up the count."""
    kept: list[Mutation] = []
    for kind in reversed(KINDS):
        wanted = arguments.count - len(kept) if kind == "statement" else arguments.count // 10
        tried = (outcome(arguments, each) for each in candidates(arguments, kind))
        kept += itertools.islice((each for each in tried if each.builds), wanted)
    return kept


def names(arguments: argparse.Namespace, *options: str) -> set[str]:
    command = [arguments.covtrace, "tests", "-f", "names", *options, arguments.profile]
    return set(subprocess.run(command, capture_output=True, text=True, check=True)
               .stdout.splitlines())


@dataclass
class Verdict:
    mutation: Mutation
    share: float
    missed: set[str]


def judge(arguments: argparse.Namespace, mutation: Mutation, suite: set[str]) -> Verdict:
    with applied(mutation):
        chosen = names(arguments, "--changed", "HEAD")
    missed = set(mutation.failures) - chosen
    if missed:
        print(f"{mutation.path}, byte {mutation.offset}: {mutation.old} to {mutation.new} "
              f"fails {', '.join(sorted(missed))}, which covtrace did not choose", file=sys.stderr)
    return Verdict(mutation, len(chosen & suite) / len(suite), missed)


def print_row(name: str, verdicts: list[Verdict]) -> None:
    failures = [len(each.mutation.failures) for each in verdicts]
    print(f"| {name} | {len(verdicts)} | {sum(map(bool, failures))} | {sum(failures):,} "
          f"| {sum(len(each.missed) for each in verdicts)} "
          f"| {statistics.mean([each.share for each in verdicts] or [0]):.0%} |")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/mutate.py", description=__doc__)
    parser.add_argument("sources", nargs="+", metavar="GLOB", help="C or C++ files to mutate")
    parser.add_argument("--data", action="append", default=[], metavar="GLOB",
                        help="further sources, of which only the data is mutated")
    parser.add_argument("--build", required=True, metavar="COMMAND")
    parser.add_argument("--failures", required=True, metavar="COMMAND",
                        help="runs the suite, and prints the name of each test that fails")
    parser.add_argument("--log", required=True, type=Path,
                        help="keeps what each mutation did, so that it is not built again")
    parser.add_argument("--profile", default="Deep.data")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--covtrace", default=ROOT / "build/covtrace")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    mutations = try_mutations(arguments)
    suite = names(arguments)
    verdicts = [judge(arguments, mutation, suite) for mutation in mutations]
    print(f"| of {len(suite)} tests | mutations | that fail a test | failures | not chosen "
          "| mean share chosen |\n|---|---|---|---|---|---|")
    for kind in KINDS:
        print_row(kind, [each for each in verdicts if each.mutation.kind == kind])
    print_row("all", verdicts)
    sys.exit(any(each.missed for each in verdicts))


main()
