"""What each release wrote and accepted keeps working.

tests/released has a folder for each release: profiles of ledger.c, that release's JSON export of
each, and its flags, a command to a line. None of them is ever written again.
"""
import json
import re

import pytest

from harness import ROOT
from harness.profiles import Profile

RELEASED = ROOT / "tests/released"
PROFILES = sorted(RELEASED.glob("*/*.data"))
FLAGS = [line.split() for path in RELEASED.glob("*/flags.txt")
         for line in path.read_text().splitlines()]
each_profile = pytest.mark.parametrize("path", PROFILES,
                                       ids=lambda path: f"{path.parent.name}-{path.stem}")


def released_part(value, released):
    """`value` without the fields that have been added since."""
    if isinstance(value, dict) and isinstance(released, dict):
        return {key: released_part(value[key], released[key]) for key in value if key in released}
    if isinstance(value, list) and isinstance(released, list) and len(value) == len(released):
        return [released_part(*pair) for pair in zip(value, released)]
    return value


@each_profile
def test_a_profile_opens_whole(path):
    released = json.loads(path.with_suffix(".json").read_text())
    assert released_part(Profile(path).json, released) == released


@each_profile
def test_a_profile_survives_being_written_again(covtrace, written, path):
    covtrace("merge", "-o", "Deep.data", path)
    released = json.loads(path.with_suffix(".json").read_text())
    assert released_part(written().json["procs"], released["procs"]) == released["procs"]


@each_profile
def test_a_profile_has_the_calls_that_the_program_makes(path):
    assert Profile(path).calls("post") == {"once": 1, "merged": 16}.get(path.stem, 3 + 5)


@pytest.mark.parametrize("command, flags", [(words[0], words[1:]) for words in FLAGS],
                         ids=[words[0] for words in FLAGS])
def test_a_command_keeps_its_flags(covtrace, command, flags):
    usage = covtrace(*([] if command == "record" else [command]), "--help").stdout
    assert set(flags) <= set(re.findall(r"(?<= )--?\w[\w-]*", usage))
