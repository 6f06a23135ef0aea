"""Threads are exact, however they start and end."""
import pytest


@pytest.fixture
def program(build):
    return build("threads.c")


def test_eight_threads_lose_no_count(program, record):
    assert record(program, "together").arms("alternate") == [40_000, 40_000]


def test_eight_threads_lose_no_count_when_static(program, record):
    assert record(program, "together", options=["--static"]).hits("odd", "even") == (40_000, 40_000)


def test_a_thread_starts_at_the_root(program, record):
    assert record(program, "together").chains("alternate") == {"worker>alternate": 80_000}


def test_a_thread_inherits_nothing_from_the_last_user_of_its_stack(program, record):
    assert record(program, "in_turn").chains("leaf") == {"brief>leaf": 500}


def test_finished_threads_give_their_memory_back(program, record):
    profile = record(program, "in_turn", options=["--max-memory", "4M"])
    assert profile.json["warnings"] == []


def test_pthread_exit_skips_the_lines_after_the_call(program, record):
    assert record(program, "in_turn").hits("after_exit") == 0


def test_a_thread_is_counted_after_the_main_thread_has_gone(program, record):
    assert record(program, "main_first").chains("leaf") == {"outlive_main>leaf": 5}


@pytest.mark.parametrize("flags", ["-O0", "-O2 -fexceptions"])
def test_cancellation_unwinds_to_the_clean_up_handler(build, record, flags):
    profile = record(build("threads.c", flags=flags), "cancel")
    assert profile.result.stdout == "cleaned up\n"
    assert profile.chains("clean_up") == {"cancelled>clean_up": 1}
    assert profile.hits("after_cancellation") == 0
