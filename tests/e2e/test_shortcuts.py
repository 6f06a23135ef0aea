"""A copy guesses contexts where it can check the guess, and no count shows it."""
import pytest


@pytest.fixture
def profile(build, record):
    return record(build("shortcuts.c", flags="-O2"))


def test_a_caller_goes_on_in_its_own_context_after_calling_an_ancestor(profile):
    assert profile.chains("note") == {"main>top>left>back>note": 4, "main>top>right>back>note": 4}


def test_a_callback_that_leaves_through_a_pointer_is_called_back_again(profile):
    assert profile.chains("compare_by_tail_call") == {"main>sort>compare_by_tail_call": 8}
    assert profile.chains("level")["main>sort>compare_by_tail_call>level"] == 8


def test_a_callback_that_calls_in_a_loop_is_called_back_again(profile):
    assert profile.chains("compare_in_loop") == {"main>sort>compare_in_loop": 8}
    assert profile.chains("equal") == {"main>sort>compare_in_loop>equal": 16}
