"""Full disks, closed pipes, files that change during the run, and a second covtrace."""
import os
import re
import shutil
import subprocess

import pytest

from harness import COVTRACE
from harness.kernels import PROBES
from harness.processes import TIMEOUT, children_of, run, with_private_mounts
from harness.profiles import Profile
from harness.service import Service


def rescued(message):
    return Profile(re.search(r"the profile is in (\S+) instead", message)[1]).check_format()


class TestFullDisk:
    @pytest.fixture
    def on_full_disk(self, record, tmp_path):
        """Prints the status and what is left on the disk."""
        (tmp_path / "disk").mkdir()
        full = with_private_mounts("mount -t tmpfs -o size=4k none disk; cd disk; "
                                   "echo earlier >Deep.data")
        return lambda *arguments: run(*full, "sh", "-c", '"$@" >&2; echo $?; ls -A; cat *', "sh",
                                      *record.command(), *arguments, cwd=tmp_path,
                                      env={"TMPDIR": str(tmp_path)})

    def test_the_earlier_profile_stays_and_the_new_one_goes_elsewhere(self, build, on_full_disk):
        result = on_full_disk(build("callers.c"))
        assert result.stdout == "125\nDeep.data\nearlier\n" and "No space left" in result.stderr
        assert rescued(result.stderr).calls("classify") == 8

    def test_a_snapshot_that_does_not_fit_leaves_the_program_running(self, build, on_full_disk):
        script = f"{build('callers.c')}; kill -USR1 $PPID; sleep 0.5; {build('callers.c')}"
        result = on_full_disk("sh", "-c", script)
        assert "a snapshot was not written" in result.stderr
        assert rescued(result.stderr).calls("classify") == 16


class TestClosedPipe:
    @pytest.fixture
    def closed(self):
        reader, writer = os.pipe()
        os.close(reader)
        yield writer
        os.close(writer)

    @pytest.fixture
    def status_of(self, record, tmp_path):
        return lambda *arguments, **streams: subprocess.run(
            [*record.command(), *arguments], cwd=tmp_path, timeout=TIMEOUT, **streams).returncode

    def test_covtraces_own_messages_may_go_nowhere(self, build, status_of, closed, written):
        assert status_of("-v", build("callers.c"), stdout=subprocess.DEVNULL, stderr=closed) == 0
        assert written().calls("classify") == 8

    def test_the_program_dies_of_it_as_it_would(self, build, status_of, closed, written):
        assert status_of(build("surroundings.c"), "limits", stdout=closed) == 141
        assert written().calls("print_limits") == 1

    def test_a_profile_that_nobody_reads_goes_elsewhere(self, build, record, start, tmp_path):
        os.mkfifo(tmp_path / "pipe")
        reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
        process = start(*record.command("-o", "pipe"), build("service.c"),
                        env={"TMPDIR": str(tmp_path)})
        process.expect("ready\n")
        os.close(reader)
        process.close_input()
        message = process.wait(status=125).stderr
        assert "Broken pipe" in message and rescued(message).hits("shutdown") == 1


class TestReplacedFile:
    @pytest.fixture
    def shell(self, record):
        return lambda script, **more: record("sh", "-c", script, deterministic=False, **more)

    @pytest.mark.parametrize("replace", ["rm service", "cp other new; mv new service"])
    def test_a_running_program_keeps_the_file_that_it_started_with(self, build, record, start,
                                                                   tmp_path, written, replace):
        shutil.copy(build("service.c"), tmp_path)
        shutil.copy(build("callers.c"), tmp_path / "other")
        process = start(*record.command(), "./service")
        process.expect("ready\n")
        run("sh", "-c", replace, cwd=tmp_path)
        process.send("work\nthreads\n")
        process.close_input()
        process.wait()
        assert (written().calls("work"), written().hits("shutdown")) == (4001, 1)

    @pytest.mark.parametrize("options", [[], ["--once"]], ids=["counted", "once"])
    def test_a_file_that_is_emptied_after_it_ran_keeps_its_counts(self, build, shell, options):
        program = build("endings.c")
        profile = shell(f"cp {program} a; ./a segfault; : >a", options=options)
        assert profile.hits("before_fault", "later") == (1, 0)

    def test_new_code_at_the_place_of_an_old_probe_is_what_runs(self, build, shell):
        """The first version lives on, as a shell, and with it its link."""
        def version(operator):
            return build(build.source("version.c", f"""
                #include <stdio.h>
                #include <unistd.h>
                int main(int argc, char **argv) {{
                    if (argc {operator} 2) puts("taken"); else puts("passed");
                    fflush(stdout);
                    return argv[1] ? execl("/bin/sh", "sh", "-c", argv[1], NULL) : 0;
                }}"""))

        profile = shell(f"cp {version('==')} a; ./a 'cp {version('!=')} a; ./a; true'")
        assert profile.result.stdout == "taken\ntaken\n"


class TestTwoCovtraces:
    @pytest.mark.parametrize("other_engine", [PROBES, "auto"])
    def test_on_one_program_each_counts_its_own(self, record, serve, written, other_engine):
        first = serve(*record.command("-o", "first.data"))
        second = serve(COVTRACE, "--engine", other_engine, "-o", "second.data")
        first.ask("work")
        second.ask("work", "work")
        second.finish()
        first.ask("threads")
        first.finish()
        assert (written("first.data").calls("work"), written("second.data").calls("work")) \
            == (4001, 2)

    def test_promoted_code_has_no_byte_that_the_end_of_a_uprobe_would_undo(self, bpf, build,
                                                                           start, tmp_path):
        """One distance in a hundred would hold a breakpoint by chance."""
        source = build.source("chain.c", '#include "common.h"\nLEAF(f0)\n' + "".join(
            f"void f{n}(void) {{ sink++; f{n - 1}(); {'sink++;' * (1 + n % 3)} }}\n"
            for n in range(1, 1000))
            + "__attribute__((destructor)) void last(void) { sink++; f999(); sink++; }")
        program = build("service.c", source)
        native, traced = (Service(start(*command, program), tmp_path)
                          for command in ([], [COVTRACE, "-e", "none"]))
        patches = [new for old, new in zip(native.code(), traced.code()) if old != new]
        assert len(patches) > 5000 and 0xcc not in patches
        run(COVTRACE, "--engine", "uprobe", "-o", "other.data", program, cwd=tmp_path)
        traced.finish()
        profile = Profile(tmp_path / "Deep.data")
        assert {proc["calls"] for proc in profile.procs if re.match(r"f\d", proc["name"])} == {1}

    def test_on_one_output_the_last_to_end_leaves_its_whole_profile(self, record, serve, written):
        first, second = (serve(*record.command("--interval", "0.001")) for _ in range(2))
        first.ask("work")
        second.ask("work", "work")
        assert written().calls("work") <= 2
        first.finish()
        second.finish()
        assert (written().calls("work"), written().hits("shutdown")) == (2, 1)

    def test_on_one_process_the_second_is_refused(self, record, serve, covtrace, written):
        service = serve(*record.command())
        program = children_of(service.process.pid)["service"]
        assert "tracer already" in covtrace("--pid", program, status=125).stderr
        service.ask("work")
        service.finish()
        assert written().calls("work") == 1
