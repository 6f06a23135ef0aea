"""Kernels that lack something, or differ. scripts/vm-test runs these on Debian's own."""
import re
import shutil
from pathlib import Path

import pytest

from harness import COVTRACE, ROOT
from harness.kernels import compiled_programs, has_batched_uprobes
from harness.processes import WITH_LEAST_PRIVILEGE, run


@pytest.fixture
def refusal(covtrace, tmp_path):
    """The one line with which covtrace declines to start a program."""
    def refused(*options, **settings):
        result = covtrace(*options, "touch", "started", status=125, **settings)
        assert not list(tmp_path.iterdir())
        line, = result.stderr.splitlines()
        return line
    return refused


class TestWithoutBatchedUprobes:
    @pytest.fixture(scope="class", autouse=True)
    def old_kernel(self):
        if has_batched_uprobes():
            pytest.skip("this kernel has batched uprobes; scripts/vm-test boots one without")

    @pytest.mark.parametrize("option", ["--engine=uprobe", "--backend=bpf"])
    def test_bpf_does_not_run_the_program(self, root, refusal, option):
        assert "this kernel lacks batched uprobes; use Linux 6.6" in refusal(option)

    def test_doctor_says_the_same(self, root, covtrace):
        assert re.search("missing +batched uprobes\n +this backend cannot record: use Linux 6.6",
                         covtrace("doctor").stdout)

    def test_ptrace_takes_its_place(self, build, covtrace, written):
        assert "(ptrace backend)" in covtrace(build("callers.c")).stderr
        assert written().hits("negative", "positive") == (3, 5)

    @pytest.mark.parametrize("command", ["tree", "dump", "export -f json"])
    def test_profiles_can_be_read(self, covtrace, command):
        profile = ROOT / "tests/profiles/extension-1-dynamic.data"
        assert "main" in covtrace(*command.split(), profile).stdout


@pytest.fixture
def other_kernel(bpf, build):
    """The variables under which covtrace meets one of the kernels of other_kernel.c."""
    library = build("other_kernel.c", flags="-O1 -shared -fPIC")
    return lambda name: {"LD_PRELOAD": str(library), "KERNEL": name}


class TestFilterByProcess:
    def test_one_that_loses_threads_is_refused(self, other_kernel, refusal):
        assert "this kernel lacks uprobes for all threads of a process; use Linux 6.6.35" \
            in refusal("--backend", "bpf", env=other_kernel("loses_threads"))

    def test_doctor_tells_it_from_a_lack_of_batched_uprobes(self, other_kernel, covtrace):
        report = covtrace("doctor", env=other_kernel("loses_threads")).stdout
        assert re.search("ok +batched uprobes\nmissing +uprobes for all threads", report)

    @pytest.mark.parametrize("wrapper", [[], ["unshare", "--pid", "--fork", "--mount-proc"]],
                             ids=["plain", "namespace"])
    def test_one_that_passes_the_child_of_a_vfork_counts_nothing_twice(self, other_kernel, build,
                                                                       record, tmp_path, wrapper):
        program = shutil.copy(build("processes.c"), tmp_path)
        env = other_kernel("passes_other_processes") | {"UNFILTERED": program}
        profile = record(program, "vfork", "/bin/true", env=env, wrapper=wrapper)
        assert profile.chains("f") == {"main>with_vfork>f": 2}


class TestShortages:
    def test_maps_that_do_not_fit_name_the_option(self, other_kernel, refusal):
        assert "lower --max-memory" in refusal("--max-memory", "16G",
                                               env=other_kernel("out_of_memory"))

    def test_a_lower_cap_makes_them_fit(self, other_kernel, build, record):
        profile = record(build("callers.c"), env=other_kernel("out_of_memory"),
                         options=["--max-memory", "256M"])
        assert profile.calls("classify") == 8

    @pytest.mark.parametrize("events", ["none", "task-clock"])
    def test_a_lack_of_descriptors_is_not_blamed_on_the_kernel(self, other_kernel, refusal, events):
        assert "Too many open files" in refusal("-e", events, env=other_kernel("out_of_files"))

    def test_doctor_does_not_blame_the_kernel_either(self, other_kernel, covtrace):
        report = covtrace("doctor", env=other_kernel("out_of_files")).stdout
        assert "Too many open files" in report and "missing" not in report


class TestParanoidPerfEvents:
    @pytest.fixture
    def denied(self, other_kernel, tmp_path):
        """Runs covtrace where it may not sample: on such a kernel, or else on its imitation."""
        is_paranoid = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2
        is_debian = "Debian" in Path("/proc/sys/kernel/version").read_text()
        env = None if is_paranoid and is_debian else other_kernel("paranoid")
        return lambda *arguments, **settings: run(*WITH_LEAST_PRIVILEGE, COVTRACE, *arguments,
                                                  cwd=tmp_path, env=env, **settings)

    def test_counting_goes_on_and_a_warning_names_the_setting(self, denied, build, written):
        warning, = denied(build("callers.c")).warnings
        assert "perf_event_paranoid" in warning and written().calls("classify") == 8

    def test_an_event_that_was_asked_for_is_an_error(self, denied):
        assert "perf_event_paranoid" in denied("-e", "page-faults", "true", status=125).stderr

    def test_doctor_names_the_setting(self, denied):
        assert re.search("denied +perf events\n.*perf_event_paranoid", denied("doctor").stdout)


def test_a_period_beyond_the_kernels_range_is_not_blamed_on_the_machine(kernel, refusal):
    assert "no such event" in refusal("-e", f"task-clock/period={2**63}/")


@pytest.mark.parametrize("program", ["on_probe", "on_trap"])
def test_no_probe_keeps_its_variables_on_a_stack_that_threads_share(bpf, serve, program):
    """It would begin by adding the CPU's offset to r9. See bpf/stack.h."""
    server = serve(COVTRACE, "-e", "none", "--engine", "uprobe")
    code = compiled_programs(server.process.pid)[program]
    assert code and not re.search(rb"\x49\xb9.{8}\x65\x4c\x03", code, re.S)
