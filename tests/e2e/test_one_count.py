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


@pytest.mark.parametrize("cc", ["gcc -O2", "clang -O2"])
def test_machine_branches_change_no_line(checkout, cc):
    source = recorded(checkout, """\
volatile int first = 1, second = 2, sum;
int main(void)
{
  if (first == 1
      && (
        second == 1 || second == 2 || first == 3))
    sum++;
  for (;;)
    if (++sum > 5)
      return 0;
}
""", cc)
    assert dict(checkout.sources("--machine-branches")["a.c"].lines) == dict(source.lines)


def test_an_implicit_member_whose_jumps_are_shown_has_run(checkout):
    recorded(checkout, """\
struct Owner { volatile int *held = nullptr; ~Owner() { if (held) *held = 0; } };
struct Part { virtual ~Part() {} };
struct Whole : Part {
  Owner owners[3];
};
int main() { Part *volatile part = new Whole; delete part; }
""", "g++ -O0", "a.cc")
    source = checkout.sources("--machine-branches")["a.cc"]
    assert source.branches[3] and source.lines[3]
