"""Builds of small programs, and what a report says of their lines and arms.

In programs/lines, a comment gives what is true of its line: its count, and then those of its arms.
"""
import re

import pytest

from . import PROGRAMS
from .lcov import assert_lcov_2_accepts, read_sources

KEPT = "__attribute__((noinline))"
OPTIMISED = [(cc, flags) for flags in ("-O2", "-O3", "-Os") for cc in ("gcc", "clang")]
BUILDS = [(cc, flags) for flags in ("-O0", "-O2", "-Os") for cc in ("gcc", "clang")]
BUILDS += [("gcc", "-O2 -flto")]
WITH_LTO = ("-O2", "-O2 -flto")
IN_C, IN_CPLUSPLUS = (
    pytest.mark.parametrize("cc", [f"{cc} {level}" for cc in compilers for level in WITH_LTO])
    for compilers in (("gcc", "clang"), ("g++", "clang++")))


def compiler_for(seed):
    return " ".join(OPTIMISED[seed % len(OPTIMISED)])


def recorded(checkout, text, compiler, name="a.c"):
    checkout.write({name: text})
    checkout.record(f"{compiler} -g {name} -o program")
    return checkout.sources()[name]


def merged(checkout, files, compilers):
    checkout.write(files)
    units = " ".join(files)
    for i, cc in enumerate(compilers):
        checkout.record(f"{cc} -g {units} -o p{i}", "-o", f"{i}.data", f"./p{i}")
    checkout.covtrace("merge", "-o", "Deep.data", *(f"{i}.data" for i in range(len(compilers))))
    return checkout.sources()


def truths(name):
    """The counts and the arms that the comments give, by line. An unlisted line's count is None."""
    counts, arms = {}, {}
    for number, text in enumerate((PROGRAMS / "lines" / name).read_text().splitlines(), 1):
        if found := re.search(r"/\* (?:=(\d+)|unlisted)(?: arms ([\d ]+))? \*/", text):
            counts[number] = found[1] and int(found[1])
            if found[2]:
                arms[number] = found[2].split()
    return counts, arms


def exported(covtrace, profile, *options):
    text = covtrace("export", "-f", "lcov", "--include", "*/lines/*", "--include", "*/seed*.c*",
                    *options, profile.path).stdout
    assert_lcov_2_accepts(text)
    source, = read_sources(text).values()
    return source


def arms_of(source, line):
    return [count.replace("-", "0") for arm, count in source.arms.items() if arm[0] == str(line)]


def counts(source, *lines):
    return [source.lines.get(line) for line in lines]


def assert_right_or_open(source, truth):
    assert {line: source.lines.get(line, count) for line, count in truth.items()} == truth


def arms_at(checkout, files, compiler, line):
    """As `annotate` shows them, with ? for an open one."""
    checkout.write(files)
    checkout.record(f"{compiler} -g {next(iter(files))} -o program")
    text = checkout.covtrace("annotate", "-b", next(iter(files))).stdout
    return re.search(rf"^.* {line}  .*\n(?:.*open: .*\n)?.*arms: (.*)", text, re.M)[1]


def untrue_lines(checkout, program, compiler):
    """Of a generated program, those with a count that is not right, a lower bound or open."""
    def is_untrue(shown, true):
        return shown != "?" and (int(shown[:-1]) > true if "+" in shown else int(shown) != true)

    recorded(checkout, program.text, f"{compiler} -w")
    text = checkout.covtrace("annotate", "-b", "a.c").stdout.replace("#####", "0")
    rows = re.findall(r"^ *([\d?+]+) +(?:[\d/?]+ +)?(\d+)  .*(?:\n.*open: .*)?(?:\n.*arms: (.*))?",
                      text, re.M)
    shown = {int(line): [count, *re.findall(r"(?:true|false) ([\d?+]+)", arms)]
             for count, line, arms in rows}
    return [line for line, count in program.counts.items()
            if any(map(is_untrue, shown[line], [count, *program.arms.get(line, [])]))]
