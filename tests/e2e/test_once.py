"""--once records what was reached, and nothing else."""
import pytest

from harness.profiles import assert_same_reach

ONCE = {"options": ["--once"], "deterministic": False}


def test_counts_are_zero_or_one(build, record):
    profile = record(build("callers.c"), **ONCE)
    assert profile.hits("test", "negative", "positive", "unused") == (1, 1, 1, 0)


def test_there_are_no_contexts(build, record):
    profile = record(build("callers.c"), **ONCE)
    assert (profile.json["coverage"], profile.chains()) == ("once", {})


@pytest.mark.parametrize("flags", ["-O0", "-O2"])
@pytest.mark.parametrize("sources, scenario, status", [
    ("switches.c", "", 0),
    ("markers.c", "", 0),
    ("exceptions.cpp", "", 0),
    ("contexts.c", "longjmp", 0),
    ("threads.c", "cancel", 0),
    ("coroutines.c coroutines.S", "by_hand", 0),
    ("signals.c", "jump_out", 0),
    ("signals.c", "repair", 0),
    ("endings.c", "segfault", 139),
    ("endings.c", "raw_kill", 137),
    ("processes.c", "fork", 0),
])
def test_it_reaches_what_a_counting_run_does(build, record, sources, scenario, status, flags):
    command = [build(*sources.split(), flags=flags), *scenario.split()]
    assert_same_reach(record(*command, status=status, **ONCE), record(*command, status=status),
                      record.engine)


@pytest.mark.parametrize("source, scenario, status", [("endings.c", "segfault", 139),
                                                      ("signals.c", "jump_out", 0)])
def test_the_lines_after_a_fault_are_not_reached(build, record, source, scenario, status):
    profile = record(build(source), scenario, status=status, **ONCE)
    assert profile.hits("before_fault", "after_fault") == (1, 0)


def test_a_probe_is_retired_after_its_first_hit(build, record):
    # With a trap in each round, this would take many times the time-out.
    assert record(build("spin.c", flags="-O1"), 500_000_000, **ONCE).hits("body") == 1


def test_a_child_that_is_forked_while_patches_change_is_measured(build, record_auto):
    """Each round has news for the next change, and its fork takes long. A page has one function."""
    functions = "".join(f"KEEP __attribute__((aligned(4096))) void f{n}(void) "
                        "{ sink++; sink++; if (never) sink--; }\n" for n in range(40))
    rounds = "".join(f"f{n}(); if (!fork()) _exit(0); wait(NULL);\n" for n in range(40))
    source = build.source("forks.c", '#include "common.h"\n#include <sys/mman.h>\n'
                          f"#include <sys/wait.h>\nvolatile int never;\n{functions}"
                          "int main(void) { mmap(NULL, 128 << 20, PROT_READ | PROT_WRITE, "
                          f"MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);\n{rounds} }}")
    profile = record_auto(build(source, flags="-O0"), **ONCE)
    assert profile.result.warnings == []
    assert sorted(point["count"] for point in profile.points("block", "f39")) == [0, 1, 1]
