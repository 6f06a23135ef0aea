"""A suite's programs are released when they have run, and lose nothing by it."""
import pytest

ROUND = "for p in a b c d; do ./$p >/dev/null; done"


@pytest.fixture
def copies(build):
    return f"for p in a b c d; do cp {build('callers.c')} $p; done"


def test_programs_that_come_back_keep_their_earlier_counts(copies, record):
    profile = record("sh", "-c", f"{copies}; {ROUND}; {ROUND}; {ROUND}", deterministic=False)
    assert [proc["calls"] for proc in profile.procs if proc["name"] == "classify"] == [3 * 8] * 4
    assert profile.hits("negative", "positive", "unused") == (12 * 3, 12 * 5, 0)


def test_no_file_is_analysed_more_than_twice(copies, record_auto):
    profile = record_auto("sh", "-c", f"{copies}; {ROUND}; {ROUND}; {ROUND}",
                          options=["--verbose"], deterministic=False)
    assert profile.result.stderr.count("/a: promoted") == 2


def test_what_a_released_program_reached_is_kept(copies, record):
    profile = record("sh", "-c", f"{copies}; {ROUND}; ./a", options=["--once"],
                     deterministic=False)
    assert [proc["calls"] for proc in profile.procs if proc["name"] == "classify"] == [1] * 4
    assert [proc["calls"] for proc in profile.procs if proc["name"] == "unused"] == [0] * 4


def test_a_crash_in_a_released_program_keeps_its_line(build, copies, record):
    source = build.source("early_crash.c", "int main(void)\n{\n\t*(volatile int *)0 = 1;\n}\n")
    profile = record("sh", "-c", f"{build(source)}; {copies}; {ROUND}", deterministic=False)
    assert "early_crash.c:3" in profile.result.stderr
