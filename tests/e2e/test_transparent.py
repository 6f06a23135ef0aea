"""--transparent takes a dispatcher out of the chains of calls. Every recording passes deepcheck."""
import re

import pytest

from harness import PROGRAMS
from harness.profiles import marks_in

TRANSPARENT = ["--transparent", "dispatch*"]


@pytest.fixture(params=["-O0", "-O2"])  # At -O2, the dispatcher makes a tail call.
def program(build, request):
    return build("dispatch.c", flags=request.param)


def real_chains(profile):
    return {chain: calls for chain, calls in profile.chains().items()
            if not re.search(r"dispatch\w*$", chain) and chain.startswith("main")}


def test_a_dispatcher_ties_its_callers_into_a_cycle(program, record):
    assert "dispatch, through" in record(program, "chain").view("stack")


def test_callees_hang_under_the_real_caller(program, record):
    profile = record(program, "chain", options=TRANSPARENT)
    assert real_chains(profile) == {"main": 1, "main>outer": 1, "main>outer>middle": 2,
                                    "main>outer>middle>leaf": 2}
    assert [context["call_line"] for context in profile.contexts if context["name"] == "middle"] \
        == [marks_in(PROGRAMS / "dispatch.c")["outer"]]
    assert "No recursion" in profile.view("stack")


def test_a_transparent_function_is_still_covered(program, record):
    profile = record(program, "chain", options=TRANSPARENT)
    assert profile.hits("dispatch") == profile.calls("dispatch") == 5


def test_recursion_through_a_dispatcher_makes_separate_cycles(program, record):
    profile = record(program, "recursion", options=TRANSPARENT)
    assert real_chains(profile) == {"main": 1, "main>even": 4, "main>even>odd": 3,
                                    "main>even>leaf": 1, "main>itself": 5, "main>itself>leaf": 1}
    assert re.findall(r"^ +1 +(\d+) +[\d.]+  ([a-z].*)$", profile.view("stack"), re.M) == [
        ("4", "itself"), ("3", "even, through odd")]


def test_a_transparent_function_costs_its_caller(program, record):
    profile = record(program, "cost", options=[*TRANSPARENT, "-e", "page-faults/period=1/"])
    costs = profile.costs("page-faults")
    assert costs["main>spender"] == pytest.approx(300, abs=10)
    assert not any(cost for chain, cost in costs.items() if chain.endswith("dispatch"))
