"""Python's own regression tests give the same results under covtrace as without it."""
import os
from xml.etree import ElementTree

import pytest

from harness import COVTRACE
from harness.processes import ANY, run

GROUPS = {
    "quick": "raise exception_group generators thread threadsignals",
    "exceptions": "exceptions coroutines ctypes",
    "threads": "threading threading_local queue",
    "signals": "signal faulthandler",
    "subprocesses": "subprocess",
    "processes": "fork1 wait4 posix os popen",
    "system": "mmap select poll epoll fcntl resource time",
    "language": "list tuple range complex float bool struct math bisect contextlib scope zlib",
}
TIMEOUT = 3000


def results(folder, name, *command):
    """{test: what became of it}, where one that passed has nothing to say."""
    report = folder / f"{name}.xml"
    result = run(*command, "--junit-xml", report, cwd=folder, status=ANY, timeout=TIMEOUT)
    assert report.exists(), result.stdout[-2000:] + result.stderr[-2000:]
    cases = ElementTree.parse(report).iter("testcase")
    return result, {case.get("name"): sorted({"error", "failure", "skipped"}
                                             & {part.tag for part in case}) for case in cases}


@pytest.mark.parametrize("group", GROUPS if os.environ.get("COVTRACE_TEST_PYTHON") else ["quick"])
def test_the_results_are_those_of_a_native_run(kernel, tmp_path, group):
    modules = [f"test_{name}" for name in GROUPS[group].split()]
    command = ["python3.11d", "-m", "test", *modules]
    native, expected = results(tmp_path, "native", *command)
    traced, found = results(tmp_path, "traced", COVTRACE, *command)
    passed = [name for name, outcome in expected.items() if not outcome]
    print(f"{len(modules)} modules, {len(expected)} tests, {len(passed)} passed")
    assert all(any(module in name for name in passed) for module in GROUPS[group].split())
    assert found == expected, traced.stdout[-4000:]
    assert traced.status == native.status and "wrote Deep.data" in traced.stderr
    assert not [line for line in traced.warnings if "not measured" in line or "bounds" in line]
