"""What the program inherits, what covtrace prints and writes, and how it refuses bad input."""
import shutil
import signal

import pytest

from harness import COVTRACE
from harness.processes import ANY, WITHOUT_PRIVILEGE, run


class TestInheritance:
    """`record` also compares the whole output with a native run's."""

    @pytest.fixture
    def shown(self, build, record):
        return lambda *part, **more: record(build("surroundings.c"), *part, **more).result.stdout

    def test_arguments(self, shown):
        assert shown("arguments", "", "a b", "--static", "-o") == "[]\n[a b]\n[--static]\n[-o]\n"

    def test_environment(self, shown):
        assert shown("environment", wrapper=["env", "-i", "B=2", "A=1"]) == "B=2\nA=1\n"

    def test_descriptors(self, shown):
        listed = shown("descriptors", wrapper=["sh", "-c", 'exec "$@" 7</dev/null', "sh"])
        assert listed.split() == [".", "..", "0", "1", "2", "3", "7"]  # 3 is the listing's own.

    def test_a_closed_standard_input_stays_closed(self, shown):
        listed = shown("descriptors", wrapper=["sh", "-c", 'exec "$@" <&-', "sh"])
        assert listed.split() == [".", "..", "0", "1", "2"]

    def test_limits(self, shown):
        assert "7: 100 500\n" in shown("limits", wrapper=["prlimit", "--nofile=100:500"])

    def test_blocked_and_ignored_signals(self, shown):
        wrapper = ["env", "--default-signal", "--block-signal=USR1", "--ignore-signal=HUP,CHLD"]
        assert shown("signals", wrapper=wrapper) == "ignored 1\nblocked 10\nignored 17\n"

    def test_default_signals(self, shown):
        assert shown("signals", wrapper=["env", "--default-signal"]) == ""

    def test_process_settings(self, shown):
        assert "umask 27\n" in shown("settings", wrapper=["sh", "-c", 'umask 27; exec "$@"', "sh"])

    def test_standard_streams(self, build, record):
        result = record(build("surroundings.c"), "streams", input="text\n", options=["-q"]).result
        assert (result.stdout, result.stderr) == ("text\n", "text\n")

    def test_options_end_at_the_program(self, build, record, tmp_path):
        result = run(*record.command(), build("surroundings.c"), "arguments", "-q", cwd=tmp_path)
        assert result.stdout == "[-q]\n"


class TestOutput:
    def test_the_summary_is_a_few_lines_that_name_the_profile(self, build, record):
        summary = record(build("callers.c")).result.stderr
        assert "Deep.data" in summary and len(summary.splitlines()) <= 6

    def test_quiet_still_shows_warnings(self, build, record):
        result = record(build("callers.c", flags="-O0 -g0"), options=["--quiet"]).result
        assert result.warnings and result.warnings == result.stderr.splitlines()

    def test_percent_p_is_the_process_id_and_no_other_file_is_left(self, build, record, start,
                                                                   tmp_path):
        process = start(*record.command("-o", "run-%p.data"), build("callers.c"))
        process.wait()
        assert [path.name for path in tmp_path.iterdir()] == [f"run-{process.pid}.data"]

    def test_the_program_is_looked_for_on_the_path(self, build, record, start, written):
        start(*record.command(), "callers", env={"PATH": str(build("callers.c").parent)}).wait()
        assert written().calls("classify") == 8

    def test_the_program_on_disk_is_untouched(self, build, record, tmp_path):
        program = shutil.copy(build("callers.c"), tmp_path)
        record(program)
        assert (tmp_path / "callers").read_bytes() == build("callers.c").read_bytes()


class TestRefusals:
    EARLIER = b"an earlier profile"

    @pytest.fixture
    def refusal(self, record, tmp_path):
        """The status and the message of a run that starts nothing and keeps the last profile."""
        def refused(*arguments, wrapper=()):
            (tmp_path / "Deep.data").write_bytes(self.EARLIER)
            result = run(*wrapper, *record.command(), *arguments, cwd=tmp_path, status=ANY)
            assert (result.stdout, len(result.stderr.splitlines())) == ("", 1), result.stderr
            assert (tmp_path / "Deep.data").read_bytes() == self.EARLIER
            return result.status, result.stderr
        return refused

    @pytest.mark.parametrize("name", ["./absent", "absent-from-the-path"])
    def test_no_such_program(self, refusal, name):
        status, message = refusal(name)
        assert status == 127 and name in message

    def test_a_program_that_is_not_executable(self, build, refusal, tmp_path):
        shutil.copyfile(build("callers.c"), tmp_path / "plain")
        status, message = refusal("./plain")
        assert status == 126 and "plain" in message

    def test_a_folder(self, refusal, tmp_path):
        (tmp_path / "folder").mkdir()
        status, message = refusal("./folder")
        assert status == 126 and "folder" in message

    def test_a_program_for_another_cpu(self, build, refusal, tmp_path):
        with open(shutil.copy(build("callers.c"), tmp_path / "foreign"), "r+b") as file:
            file.seek(18)
            file.write(b"\xb7\0")  # e_machine = EM_AARCH64
        status, message = refusal("./foreign")
        assert status in (125, 126) and "foreign" in message and "x86-64" in message

    def test_a_truncated_program(self, build, refusal, tmp_path):
        with open(shutil.copy(build("callers.c"), tmp_path / "short"), "r+b") as file:
            file.truncate(100)
        status, message = refusal("./short")
        assert status in (125, 126) and "short" in message

    def test_bpf_without_privilege(self, bpf, build, refusal):
        status, message = refusal("--backend", "bpf", build("callers.c"), wrapper=WITHOUT_PRIVILEGE)
        assert status == 125 and "CAP_BPF" in message

    def test_bpf_on_a_kernel_that_is_too_old(self, bpf, build, refusal):
        old_kernel = [build("filtered.c", "levels.c", flags="-O1"), "old_kernel"]
        status, message = refusal("--backend", "bpf", build("callers.c"), wrapper=old_kernel)
        assert status == 125 and "6.6" in message

    @pytest.mark.parametrize("output", ["absent/out.data", "/proc/out.data", "/proc"])
    def test_an_unwritable_output(self, build, refusal, output):
        status, message = refusal("-o", output, build("callers.c"))
        assert status == 125 and output in message

    @pytest.mark.parametrize("option, value", [("--engine", "steam"), ("--max-memory", "plenty"),
                                               ("--interval", "often"), ("--pid", "mine")])
    def test_a_bad_value(self, build, refusal, option, value):
        status, message = refusal(option, value, build("callers.c"))
        assert status == 125 and value in message

    def test_a_run_with_nothing_to_measure_fails(self, build, record, tmp_path):
        (tmp_path / "Deep.data").write_bytes(self.EARLIER)
        run(*record.command("--function", "absent"), build("callers.c"), cwd=tmp_path, status=125)
        assert (tmp_path / "Deep.data").read_bytes() == self.EARLIER

    def test_killing_covtrace_keeps_the_earlier_profile(self, record, serve, tmp_path):
        (tmp_path / "Deep.data").write_bytes(self.EARLIER)
        process = serve(*record.command()).process
        process.signal(signal.SIGKILL)
        process.wait(status=137)
        assert (tmp_path / "Deep.data").read_bytes() == self.EARLIER


class TestDoctor:
    def test_it_passes_where_recording_works(self, kernel, covtrace):
        assert "uprobe" in covtrace("doctor").stdout

    def test_it_names_the_missing_privilege(self, kernel):
        shown = run(*WITHOUT_PRIVILEGE, COVTRACE, "doctor").stdout
        assert "CAP_BPF" in shown and shown.endswith("It takes the ptrace backend.\n")


def test_reading_needs_neither_privilege_nor_the_program(build, record, tmp_path):
    program = shutil.copy(build("callers.c"), tmp_path)
    profile = record(program)
    (tmp_path / "callers").unlink()
    assert "classify" in run(*WITHOUT_PRIVILEGE, COVTRACE, "tree", profile.path).stdout


@pytest.mark.parametrize("damage", [
    lambda data: b"", lambda data: data[:len(data) // 2], lambda data: data[:-1],
    lambda data: data.replace(b"classify", b"classifY", 1),
], ids=["empty", "half", "short", "changed"])
def test_a_damaged_profile_is_refused_in_one_line(build, record_auto, covtrace, tmp_path, damage):
    (tmp_path / "bad.data").write_bytes(damage(record_auto(build("callers.c")).path.read_bytes()))
    message, = covtrace("report", "bad.data", status=2).stderr.splitlines()
    assert "bad.data" in message
