"""Counts stay exact with a great many frames, threads, contexts and signals."""
import re

import pytest

from harness.processes import run
from harness.profiles import Profile

TIMEOUT = 600


@pytest.fixture
def extreme(build, record):
    return lambda *arguments, **more: record(build("extremes.c", flags="-O1"), *arguments,
                                             deterministic=False, timeout=TIMEOUT, **more)


@pytest.mark.many_hits
def test_recursion_a_million_deep(extreme):
    profile = extreme("recursion", 10**6, wrapper=["prlimit", f"--stack={2**28}"])
    assert profile.chains() == {"main": 1, "main>descend": 10**6, "main>descend>leaf": 10**6}
    assert profile.hits("returned") == 10**6


def test_a_thousand_threads_at_once(extreme):
    profile = extreme("crowd", 1000)
    assert (profile.chains("leaf"), profile.json["warnings"]) == ({"meet>leaf": 2000}, [])


def test_stops_are_found_also_where_covtrace_gets_no_timer(extreme):
    profile = extreme("short_threads", 200, wrapper=["prlimit", "--sigpending=0"])
    assert profile.chains("leaf") == {"brief>leaf": 200}


def test_threads_beyond_the_limit_leave_their_functions_unmeasured(extreme):
    profile = extreme("crowd", 8300)
    assert [profile.points("block", name)[0]["count"] for name in ("main", "meet", "leaf")] \
        == [1, None, None]
    assert any("meet was not measured" in warning for warning in profile.result.warnings)


@pytest.mark.many_hits
def test_at_the_cap_a_thousand_threads_in_many_functions_keep_exact_sums(build, record):
    functions = range(100)
    source = build.source("wide.c", '#include "common.h"\n'
                          + "".join(f"LEAF(f{n})\n" for n in functions)
                          + f"void wide(void) {{ {''.join(f'f{n}();' for n in functions)} }}")
    profile = record(build("extremes.c", source, flags="-O1"), "crowd", 1000, deterministic=False,
                     options=["--max-memory", "4M"])
    assert [profile.points("block", f"f{n}")[0]["count"] for n in functions] == [1000] * 100
    assert ["--max-memory" in warning for warning in profile.json["warnings"]] == [True]


@pytest.mark.many_hits
def test_a_hundred_thousand_short_threads_need_the_memory_of_ten(extreme):
    profile = extreme("short_threads", 10**5, options=["--max-memory", "4M"])
    assert (profile.chains("leaf"), profile.json["warnings"]) == ({"brief>leaf": 10**5}, [])


@pytest.mark.many_hits
def test_millions_of_contexts_fit_under_the_default_cap(build, record, tmp_path):
    """The profile is too large for the harness's JSON and for the format's checker."""
    trees = 2 if record.engine == "auto" else 1  # Contexts on probes take more room.
    result = run(*record.command(), build("extremes.c", flags="-O1"), "contexts", trees,
                 cwd=tmp_path, timeout=TIMEOUT)
    contexts = 1 + trees * (2**20 - 1)
    assert f"{contexts:,} calls in {contexts:,} contexts" in result.stderr and not result.warnings
    top = Profile(tmp_path / "Deep.data").view("top")
    assert re.search(rf"^ *{trees * 2**19:,} .* leaf ", top, re.M)


@pytest.mark.many_hits
def test_a_storm_of_signals_in_two_threads(extreme):
    profile = extreme("signals", 10_000)
    steps = int(profile.result.stdout)
    assert profile.hits("odd", "even") == (steps // 2, steps // 2)
    assert profile.chains("leaf") == {"on_signal>leaf": 10_000}


def calls_of_last_level(profile):
    return [context["calls"] for context in profile.contexts if context["name"] == "level_0"]


@pytest.mark.parametrize("flags", ["-O0", "-O2"])
def test_links_are_still_found_once_their_tables_have_grown(build, record_auto, flags):
    profile = record_auto(build("many_links.c", flags=flags), deterministic=False)
    assert calls_of_last_level(profile) == [3] * 2 ** 14


def test_tables_that_cannot_be_mapped_take_no_room_from_the_counters(build, record_auto):
    profile = record_auto(build("many_links.c"), "squeezed", deterministic=False)
    assert calls_of_last_level(profile) == [3] * 2 ** 14
    assert "warning" not in profile.result.stderr
