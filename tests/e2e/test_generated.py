"""Random programs, which count their own calls and markers. `record` compares the engines."""
import os

import pytest

from harness.generator import generate

FIRST, _, LAST = os.environ.get("COVTRACE_TEST_SEEDS", "10").rpartition("-")
SEEDS = range(int(FIRST or 1), int(LAST) + 1)
BUILDS = [(cc, flags) for flags in ("-O2", "-O0", "-O3", "-Os -fno-pie -no-pie", "-O1")
          for cc in ("gcc", "clang")]


@pytest.mark.parametrize("env", [{}, {"COVTRACE_DEBUG_TUNING": "1"}], ids=["plain", "tuned"])
@pytest.mark.parametrize("seed", SEEDS)
def test_counts_equal_those_that_the_program_kept(build, record_auto, seed, env):
    cc, flags = BUILDS[seed % len(BUILDS)]
    program = build(build.source(f"seed{seed}.c", generate(seed)), cc=cc, flags=flags)
    profile = record_auto(program, options=["--verbose"], env=env)
    kept = {name: int(count) for name, count in map(str.split, profile.result.stdout.splitlines())}
    counted = {proc["name"]: proc["calls"] for proc in profile.procs} | profile.markers
    # A marker in dead code may have been removed.
    assert {name: counted.get(name, 0) for name in kept} == kept
    assert profile.promoted[program.name][0] > 0
    assert ": tuned " in profile.result.stderr or not env
