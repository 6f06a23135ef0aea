"""A line has one count, whichever view shows it and whichever other files are selected."""
import pytest

from harness.lcov import read_sources
from harness.lines import IN_CPLUSPLUS, recorded


@pytest.mark.parametrize("cc, flags", [("gcc", "-Os"), ("clang", "-O2")])
def test_the_systems_headers_change_no_other_line(build, record_auto, covtrace, cc, flags):
    profile = record_auto(build.workload("json", flags, cc), 1)

    def lines(*options):
        text = covtrace("export", "-f", "lcov", *options, profile.path).stdout
        return {name: dict(source.lines) for name, source in read_sources(text).items()}

    few, every = lines(), lines("--include", "*")
    assert len(every) > len(few) > 10
    assert {name: every[name] for name in few} == few


@IN_CPLUSPLUS
def test_a_library_function_that_has_its_callers_position_adds_nothing(checkout, cc):
    recorded(checkout, """\
#include <cmath>
#include <stdexcept>
double out;
__attribute__((noinline)) void set(double value) {
  if (std::isnan(value) || std::isinf(value))
    throw std::overflow_error("");
  out = value;
}
int main(int argc, char **) { set(argc); }
""", cc, "a.cc")
    assert checkout.sources("--include", "*")["a.cc"].lines[4] == 1
    assert "a.cc:4 ran 1 time," in checkout.covtrace("why", "a.cc:4").stdout
