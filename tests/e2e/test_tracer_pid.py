"""A program that looks for a debugger finds none."""
import pytest

from test_cliffs import stops_in

UNTRACED = "TracerPid:\t0\n"


@pytest.mark.parametrize("flags", ["-O2", "-O2 -static"])
@pytest.mark.parametrize("way", ["stream", "bytes", "again", "thread", "child", "bad_paths"])
def test_its_status_names_no_tracer(build, record, way, flags):
    program = build("seeks_tracer.c", flags=flags)
    assert record(program, way, deterministic=False).result.stdout == UNTRACED


def test_another_file_with_that_line_is_read_as_it_is(build, record):
    profile = record(build("seeks_tracer.c", flags="-O2"), "lookalike", deterministic=False)
    assert profile.result.stdout == "TracerPid:\t123\n"


def test_its_other_calls_do_not_stop_it(build, record_auto):
    result = record_auto(build("seeks_tracer.c", flags="-O2"), "busy", deterministic=False,
                         options=["-e", "none"], env={"COVTRACE_DEBUG_TASKS": "1"}).result
    assert result.stdout == UNTRACED and 0 < stops_in(result) < 2000


def test_a_failed_assertion_of_doctest_only_fails(build, record_auto):
    source = build.source("fails.cpp", "#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN\n"
                          '#include <doctest/doctest.h>\n'
                          'TEST_CASE("sums") { CHECK(1 + 1 == 3); }\n')
    assert "1 failed" in record_auto(build(source), status=1, deterministic=False).result.stdout
