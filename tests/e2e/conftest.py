"""Fixtures for the end-to-end tests.

    def test_a_callback_hangs_under_the_call_that_left(build, record):
        profile = record(build("callbacks.c", flags="-O2"), "qsort")
        assert profile.chains("compare") == {"main>sort>compare": 1}

A test that uses `record` runs once for each engine. These variables steer a run:

    COVTRACE_TEST_BINARY   the covtrace under test, in place of build/covtrace
    COVTRACE_TEST_SHARED   the folder that holds deep-data/, in place of ../shared
    COVTRACE_TEST_BUILDS   a folder that keeps compiled programs from one run to the next
    COVTRACE_TEST_GCC      the folder of a gcc and a g++ from version 16 on
    COVTRACE_TEST_HOST     in a virtual machine, the serial port on which the host compiles
    COVTRACE_TEST_SEEDS    how many generated programs to try, or FIRST-LAST
"""
import os
import resource
from pathlib import Path
from urllib.parse import urlencode

import pytest

from harness import COVTRACE, PROGRAMS, SHARED
from harness.builds import Builder
from harness.cache import Cache
from harness.checkout import Checkout
from harness.host_builds import HostBuilder
from harness.kernels import BACKEND, need, need_root
from harness.processes import ANY, Process, run
from harness.profiles import Profile
from harness.recorder import Recorder
from harness.service import Service


def pytest_configure():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # Many of the programs crash on purpose.


@pytest.fixture(scope="session")
def cannot_run():
    """Call it with the reason why this machine cannot run a test: a skip, but in CI a failure."""
    return pytest.fail if os.environ.get("CI") == "true" else pytest.skip


@pytest.fixture(scope="session")
def kernel(cannot_run):
    """For tests that record."""
    if run(COVTRACE, "doctor", status=ANY).status:
        cannot_run("neither backend works here; see covtrace doctor")


@pytest.fixture(scope="session")
def bpf():
    """For tests of the BPF backend itself."""
    need(BACKEND == "bpf", "the BPF backend")


@pytest.fixture(scope="session")
def root():
    """For tests that mount, make namespaces, or change their user or capabilities."""
    need_root()


@pytest.fixture(scope="session")
def may_sample(kernel):
    """For tests that take samples."""
    need("ok       perf events" in run(COVTRACE, "doctor").stdout, "perf events")


@pytest.fixture(scope="session")
def shared():
    """Gives the path of a file in ../shared, or skips the test."""
    def find(name):
        if not (SHARED / name).exists():
            pytest.skip(f"../shared/{name} is absent")
        return SHARED / name
    return find


@pytest.fixture(scope="session")
def session_folder(tmp_path_factory):
    """One folder for all of pytest's workers."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


@pytest.fixture(scope="session")
def build(session_folder):
    """build("a.c", flags="-O2", cc="clang") gives the program's path. Do not change the file."""
    if "COVTRACE_TEST_HOST" in os.environ:
        return HostBuilder(os.environ["COVTRACE_TEST_HOST"])
    return Builder(Cache(Path(os.environ.get("COVTRACE_TEST_BUILDS", session_folder / "builds"))))


@pytest.fixture(scope="session")
def recordings(kernel, session_folder):
    return Cache(session_folder / "recordings")


@pytest.fixture(params=["uprobe", "auto"])
def record(request, recordings):
    """record(program, *arguments, options=[...], status=0) gives a Profile, on each engine."""
    is_too_slow = BACKEND == "ptrace" and request.node.get_closest_marker("many_hits")
    need(request.param == "auto" or not is_too_slow, "uprobes, for their speed")
    return Recorder(recordings, request.param, compares=not is_too_slow)


@pytest.fixture(scope="session")
def record_auto(recordings):
    """`record` on the default engine alone, for tests of promotion and of the reading commands."""
    return Recorder(recordings, "auto", compares=BACKEND == "bpf")


@pytest.fixture
def covtrace(tmp_path):
    """covtrace("report", path, status=0) runs covtrace in tmp_path and gives a Result."""
    return lambda *arguments, **settings: run(COVTRACE, *arguments, **{"cwd": tmp_path} | settings)


@pytest.fixture
def start(tmp_path):
    """start(*command) gives a Process that runs in tmp_path, until the test ends at the latest."""
    processes = []

    def start_process(*command, **settings):
        processes.append(Process(*command, cwd=tmp_path, **settings))
        return processes[-1]

    yield start_process
    for process in processes:
        process.kill()


@pytest.fixture
def serve(build, start, tmp_path):
    """serve(*command) starts programs/service.c under that command, or natively."""
    return lambda *command: Service(start(*command, build("service.c")), tmp_path)


@pytest.fixture
def written(tmp_path):
    """written() gives the profile that a command run by `covtrace` or `start` has left."""
    return lambda name="Deep.data": Profile(tmp_path / name).check_format()


@pytest.fixture(scope="session")
def chromium():
    """One browser for all tests. A virtual machine runs none of them, and has no Selenium."""
    from harness.browser import Browser
    browser = Browser()
    yield browser
    browser.driver.quit()


@pytest.fixture
def show(chromium, covtrace, tmp_path):
    """show(profile's path, *options, view="flame") exports an HTML report and opens it.

    The page must cause no console message and no request.
    """
    def export_and_open(path, *options, **settings):
        covtrace("export", "-f", "html", "-o", "report.html", "--root", PROGRAMS, *options, path)
        chromium.open(f"{(tmp_path / 'report.html').as_uri()}#{urlencode(settings)}")
        return chromium

    yield export_and_open
    chromium.reset()
    assert chromium.complaints() == []


@pytest.fixture
def checkout(tmp_path, kernel):
    """An empty git repository below tmp_path, in which to write, build and record."""
    return Checkout(tmp_path / "project")


@pytest.fixture
def new_gcc():
    folder = os.environ.get("COVTRACE_TEST_GCC")
    if not folder:
        pytest.skip("COVTRACE_TEST_GCC names no folder with a newer gcc")
    return folder
