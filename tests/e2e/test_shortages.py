"""Whatever the system denies covtrace, it counts exactly in another way, or says that it cannot."""
import ctypes
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import COVTRACE
from harness.processes import ANY, WITH_LEAST_PRIVILEGE, run

ALL = 2**32 - 1
MMAP, MREMAP, SOCKETPAIR, SENDMSG, RECVMSG, CLONE, FTRUNCATE = 9, 25, 53, 46, 47, 56, 77
PERF_EVENT_OPEN, MEMFD_CREATE, BPF, CLONE3, CLOSE_RANGE, PIDFD_GETFD = 298, 319, 321, 435, 436, 438
FCNTL, PIDFD_OPEN, PWRITE = 72, 434, 18


@pytest.fixture
def denied(kernel, build, tmp_path):
    """Records callers.c while a system call fails: (call, argument, mask, value), or any of it."""
    def record_without(call, *options, status=0):
        rule = call if isinstance(call, tuple) else (call, 0, 0, 0)
        return run(build("refuser.c"), *rule, COVTRACE, *options, build("callers.c"),
                   cwd=tmp_path, status=status)
    return record_without


@pytest.mark.parametrize("call, cause", [
    (MEMFD_CREATE, "cannot make room for counters"),
    (FTRUNCATE, "cannot make room for counters"),
    ((FCNTL, 2, ALL, 15), "cannot make a file for the runtime"),  # With F_SEAL_WRITE.
    ((SOCKETPAIR, 1, 15, 2), "socketpair"),  # SOCK_DGRAM
    (SENDMSG, "sendmsg"),
    (RECVMSG, "recvmsg"),
    ((MMAP, 3, ALL, 0x100001), "cannot map the counters"),  # MAP_SHARED | MAP_FIXED_NOREPLACE
    ((MREMAP, 3, ALL, 0), "cannot map the counters"),
    ((MMAP, 3, ALL, 0x124022), "cannot reserve memory"),  # With MAP_STACK and MAP_NORESERVE.
    ((MMAP, 3, ALL, 0x100022), "cannot map a copy"),  # MAP_FIXED_NOREPLACE, anonymous
    (PWRITE, "cannot be changed"),
])
def test_what_cannot_be_promoted_runs_on_uprobes(bpf, denied, written, call, cause):
    warning, = denied(call, "-e", "none").warnings
    assert "ran on uprobes" in warning and cause in warning
    assert written().hits("negative", "positive") == (3, 5)


def test_code_that_cannot_be_patched_runs_on_uprobes(bpf, build, tmp_path, written):
    text = 0x401000  # Where the linker puts the code of a program that is not PIE.
    warning, = run(build("refuser.c"), PWRITE, 3, ALL, text, COVTRACE, "-e", "none",
                   build("callers.c", flags="-O0 -fno-pie -no-pie"), cwd=tmp_path).warnings
    assert "ran on uprobes" in warning and "cannot patch its code" in warning
    assert written().hits("negative", "positive") == (3, 5)


def test_a_write_that_has_no_alternative_is_a_warning(denied):
    warning, = denied((PWRITE, 2, ALL, 40), "-e", "none").warnings  # The size of a context.
    assert "cannot write the sink" in warning


def test_marks_that_cannot_be_mapped_are_left_to_uprobes(bpf, denied, written):
    warning, = denied((MREMAP, 1, ALL, 0), "--once").warnings
    assert "cannot map its marks" in warning and written().hits("negative", "positive") == (1, 1)


@pytest.mark.parametrize("call", [CLONE3, CLOSE_RANGE, (CLONE, 0, ALL, 0), PIDFD_OPEN, PIDFD_GETFD,
                                  (BPF, 0, ALL, 5)],
                         ids=["threads", "close_range", "rescuer", "pidfd_open", "pidfd_getfd",
                              "bpf"])
def test_it_does_without(denied, written, call):
    assert not denied(call, "-e", "none").warnings
    assert written().hits("negative", "positive") == (3, 5)


def test_without_samples_it_still_counts(bpf, denied, written):
    warning, = denied(PERF_EVENT_OPEN).warnings
    assert "no costs were measured" in warning and written().calls("classify") == 8


@pytest.mark.parametrize("call, cause", [
    (SOCKETPAIR, "cannot start"),
    ((CLONE, 0, 255, 17), "cannot start"),  # As fork calls it.
    ((BPF, 0, ALL, 5), "BPF tracing programs"),  # BPF_PROG_LOAD
    ((MMAP, 1, ALL, 8192 * 448), "cannot map the BPF arrays"),  # The size of the threads' states.
])
def test_a_run_that_cannot_begin_does_not_start_the_program(bpf, denied, call, cause):
    result = denied(call, "--backend", "bpf", status=125)
    assert result.stdout == "" and cause in result.stderr


def test_maps_that_cannot_be_read_are_an_error(bpf, denied, tmp_path):
    assert "cannot read the map" in denied((BPF, 0, ALL, 24), status=125).stderr  # In batches.
    assert not (tmp_path / "Deep.data").exists()


def test_a_snapshot_that_cannot_be_read_does_not_disturb_the_program(bpf, build, tmp_path):
    script = f"{build('callers.c')}; kill -USR1 $PPID; sleep 0.2; echo alive"
    result = run(build("refuser.c"), BPF, 0, ALL, 24, COVTRACE, "sh", "-c", script, cwd=tmp_path,
                 status=125)
    assert result.stdout.endswith("alive\n") and "cannot read the map" in result.stderr


def test_probes_without_a_table_leave_the_file_unmeasured(bpf, denied, written):
    result = denied((MMAP, 2, ALL, 2), "--engine", "uprobe", "-e", "none")  # PROT_WRITE alone
    assert any("cannot make a table of probes" in warning for warning in result.warnings)
    assert {point["count"] for point in written().points("block")} == {None}


def test_with_few_descriptors_a_count_is_exact_or_unmeasured(build, record, tmp_path, written):
    """Each limit makes another step fail."""
    outcomes = []
    for limit in range(8, 64):
        (tmp_path / "Deep.data").unlink(missing_ok=True)
        result = run("prlimit", f"--nofile={limit}", *WITH_LEAST_PRIVILEGE, *record.command(),
                     build("processes.c"), "fork", cwd=tmp_path, status=ANY)
        count = written().points("block", "f")[0]["count"] if result.status == 0 else "refused"
        assert result.status in (0, 125) and count in ("refused", None, 1), (limit, result.stderr)
        assert count == 1 or "covtrace: " in result.stderr
        outcomes.append(count == 1 and not result.warnings)
        if outcomes[-2:] == [True, True]:
            break
    assert not outcomes[0] and outcomes[-1]


class TestProgramsThatDoNotStart:
    def test_a_script_without_its_interpreter(self, kernel, covtrace, tmp_path):
        (tmp_path / "script").write_text("#!/absent/sh\n")
        (tmp_path / "script").chmod(0o755)
        assert "install its interpreter" in covtrace("./script", status=127).stderr

    def test_a_program_here_that_is_not_on_the_path(self, covtrace, build, tmp_path):
        os.symlink(build("callers.c"), tmp_path / "local")
        assert "say ./local" in covtrace("--", "local", status=127).stderr

    def test_a_file_on_the_path_that_is_not_executable(self, covtrace, tmp_path):
        (tmp_path / "plain").touch()
        result = covtrace("--", "plain", env={"PATH": str(tmp_path)}, status=126)
        assert "permissions" in result.stderr

    def test_a_process_that_belongs_to_somebody_else(self, root, start, tmp_path):
        other = start("setpriv", "--reuid=65534", "sh", "-c", "echo ready; read line")
        other.expect("ready")
        result = run(*WITH_LEAST_PRIVILEGE, COVTRACE, "--pid", other.pid, cwd=tmp_path, status=125)
        assert "CAP_SYS_PTRACE" in result.stderr


class TestFilesThatCannotBeMeasured:
    def test_no_function_matches(self, kernel, covtrace, build):
        result = covtrace("--function", "absent", build("callers.c"), status=125)
        assert "no function of" in result.stderr and "matches --function" in result.stderr

    @pytest.fixture
    def without_sections(self, build, tmp_path):
        """Runs, but cannot be analysed."""
        code = bytearray(build("callers.c").read_bytes())
        code[40:48] = bytes(8)  # e_shoff
        (tmp_path / "packed").write_bytes(code)
        (tmp_path / "packed").chmod(0o755)

    def test_a_descendant_is_named(self, kernel, covtrace, build, without_sections, written):
        result = covtrace("--object", "packed", "sh", "-c", f"./packed; {build('callers.c')}")
        assert "packed has no section headers" in result.stderr
        assert written().calls("classify") == 8

    def test_the_only_one_is_the_reason_for_failing(self, kernel, covtrace, without_sections):
        message = covtrace("--object", "packed", "sh", "-c", "./packed", status=125).stderr
        assert "found nothing to measure" in message and "no section headers" in message

    def test_a_reader_shows_only_the_first_of_many_warnings(self, kernel, covtrace, build,
                                                            without_sections):
        script = ("for n in $(seq 30); do cp packed packed$n; ./packed$n; done; "
                  f"{build('callers.c')}")
        assert len(covtrace("--object", "packed*", "sh", "-c", script).warnings) == 30
        *shown, rest = covtrace("report").warnings
        assert f"and {30 - len(shown)} more" in rest


def test_once_takes_no_events(kernel, covtrace, build):
    assert "--once" in covtrace("--once", "-e", "task-clock", build("callers.c"), status=125).stderr


def test_more_events_than_there_are_programs_for_are_refused(bpf, covtrace, build):
    events = ("task-clock,cpu-clock,page-faults,faults,minor-faults,major-faults,"
              "context-switches,cs,cpu-migrations")
    assert "more than 8" in covtrace("-e", events, build("callers.c"), status=125).stderr


def test_a_large_program_is_recorded_on_one_core(checkout):
    """Its lines are still being read when it ends, by a thread that gives way to other work."""
    body = "\n.fill 16, 8, 0x841f0f\nret\n"
    functions = "".join(f".type f{n}, @function\nf{n}:{body}.size f{n}, . - f{n}\n"
                        for n in range(36000))
    checkout.write({"many.s": functions + '.section .note.GNU-stack, "", @progbits\n',
                    "a.c": "int main(void) { return 0; }\n"})
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        checkout.record("gcc -g a.c many.s -o program")
    finally:
        os.sched_setaffinity(0, cores)
    assert checkout.sources()["a.c"].lines == {1: 1}


def count_bpf_programs():
    """On the whole machine."""
    get_next_id, count = 11, 0
    ids = (ctypes.c_uint32 * 2)()
    while ctypes.CDLL(None).syscall(BPF, get_next_id, ids, ctypes.sizeof(ids)) == 0:
        ids[0], count = ids[1], count + 1
    return count


def test_short_runs_leave_no_backlog_in_the_kernel(bpf, root, covtrace, build):
    """Each loads two programs, whose maps take 25 MiB until the kernel has freed them."""
    program, before = build("callers.c"), count_bpf_programs()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: covtrace("-e", "none", "-o", f"{n}.data", program), range(120)))
    assert count_bpf_programs() - before < 60
