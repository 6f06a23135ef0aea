"""A whole test suite in one command: googletest's samples under ctest."""
import pytest

from harness import PROGRAMS, oracles
from harness.processes import run

PROJECT = PROGRAMS / "samples"


def build_samples(build, flags):
    return build.command("sh", "-c", f"cmake -DCMAKE_CXX_FLAGS='{flags}' {PROJECT} && make -j2",
                         inputs=PROJECT.iterdir())


@pytest.mark.many_hits
def test_reached_lines_agree_with_gcov(build, record):
    instrumented = build_samples(build, "-O0 --coverage")
    run("ctest", "--test-dir", instrumented)
    own = {path.name for path in (instrumented / "googletest").rglob("*")}
    reached = {place: hit for place, hit in oracles.gcov_reached(instrumented).items()
               if place[0] in own}
    profile = record("ctest", "--test-dir", build_samples(build, "-O0 -g"), deterministic=False,
                     timeout=180)
    oracles.assert_lines_agree(profile, reached, 0.995)
