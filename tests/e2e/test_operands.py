"""The operands of a condition are right or open, in whatever order the code asks them."""
import re

import pytest

from harness.condition_generator import Conditions
from harness.lines import compiler_for, untrue_lines
from harness.run_generator import Runs

# By seed and line.
MISLEADING = {"gcc asks the second first": (20, 223),
              "clang asks the second first": (19, 124),
              "both jumps are at an inlined call": (18, 101),
              "the result of a call is asked about last": (44, 291),
              "one jump asks for the bits of two": (92, 392),
              "a select has the position of the statement under it": (82, 262)}


@pytest.mark.parametrize("seed, line", MISLEADING.values(), ids=MISLEADING)
def test_a_misleading_condition_shows_no_wrong_count(checkout, seed, line):
    assert {line, line + 1}.isdisjoint(untrue_lines(checkout, Conditions(seed), compiler_for(seed)))


@pytest.mark.parametrize("spelling", [r"(v | 0) \1 \2", r"(long)v + 3 \1 3 + \2", r"v \1 KEY_\2"],
                         ids=["computed", "a sum", "unknown constants"])
@pytest.mark.parametrize("seed", [1, 2])
def test_tests_of_one_value_are_pooled_however_they_are_spelled(checkout, seed, spelling):
    runs = Runs(seed)
    runs.text = re.sub(r"v (==|!=|[<>]=?) (\d+)", spelling, runs.text)
    checkout.write({"keys.h": "".join(f"#define KEY_{n} {n}\n" for n in range(300))})
    untrue = untrue_lines(checkout, runs, f"{compiler_for(seed)} -include keys.h")
    assert [line for line in untrue if line in runs.arms] == []
