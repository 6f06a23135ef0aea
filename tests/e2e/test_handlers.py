"""Handlers that chain by tail calls through a table count as any other calls do."""
import random
from collections import Counter

import pytest

from harness import oracles

NAMES = dict(zip("abcde", ["add", "blend", "choose", "dawdle", "end"]))
CODE = "".join(random.Random(1).choices("abcd", k=60))


@pytest.fixture(params=["gcc", "clang"])
def program(request, build):
    return build("handlers.c", cc=request.param, flags="-O2")


def calls_of(code, rounds):
    return {NAMES[letter]: count * rounds for letter, count in Counter(code).items()
            if letter in NAMES}


def counted_calls(profile):
    return {name: profile.calls(name) for name in NAMES.values() if profile.calls(name)}


def rounds_of(profile):
    return sum(int(line.split()[0]) for line in profile.result.stdout.splitlines())


def test_each_handler_lies_under_the_one_before_it(program, record):
    profile = record(program, "plain", "abde", "50")
    chains = {"main>run>add": 50, "main>run>add>blend": 50, "main>run>add>blend>dawdle": 50,
              "main>run>add>blend>dawdle>end": 50}
    assert profile.chains() == {"main": 1, "main>run": 50, **chains}


@pytest.mark.parametrize("last", ["e", "f"], ids=["returns", "leaves the file"])
def test_a_context_may_lead_to_many_handlers(program, record, last):
    profile = record(program, "plain", CODE + last, "20")
    assert counted_calls(profile) == calls_of(CODE + last, 20)


def test_a_null_handler_crashes_as_it_would(program, record):
    profile = record(program, "then", "abe", "5", "abg", status=139)
    assert counted_calls(profile) == {"add": 6, "blend": 6, "end": 5}


def test_signal_handlers_may_run_them_too(program, record_auto):
    profile = record_auto(program, "timer", CODE + "e", "100000", deterministic=False)
    assert counted_calls(profile) == calls_of(CODE + "e", rounds_of(profile))


@pytest.mark.parametrize("flags", ["-O2", "-O2 -no-pie"])
def test_a_later_process_follows_the_links_to_tuned_copies(build, record_auto, flags):
    profile = record_auto(build("handlers.c", flags=flags), "again", CODE + "e", "500000",
                          options=["-v"], deterministic=False)
    first, second = profile.result.stdout.splitlines()
    assert first == second and ": tuned " in profile.result.stderr
    assert counted_calls(profile) == calls_of(CODE + "e", 1000000)


def test_each_block_runs_as_often_as_under_callgrind(build, program, record_auto):
    command = program, "plain", CODE + "e", "20"
    executed = oracles.callgrind(build, *command).executed
    blocks = record_auto(*command).points("block")
    assert blocks and all(block["count"] == executed[block["address"]] for block in blocks)
