"""Ordinary programs with unusual habits run unchanged, and stay promoted."""
import re
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from harness import COVTRACE
from harness.processes import run, wait_until, with_private_mounts

CLONE3 = 435
MIB = 1 << 20


def first_count(profile, function):
    return profile.points("block", function)[0]["count"]


def stops_in(result):
    """With COVTRACE_DEBUG_TASKS."""
    return result.stderr.count("becomes stopped")


class TestTextPages:
    @pytest.fixture
    def program(self, build):
        mover = build("text_mover.c", flags="-O2 -g0 -shared -fPIC", name="libmover.so")
        return build("text_pages.c", flags="-O2", libs=[mover])

    @pytest.mark.parametrize("scenario", ["move", "move_to_file", "discard", "discard_around"])
    def test_promoted_code_goes_on_counting(self, program, record_auto, scenario):
        profile = record_auto(program, scenario, deterministic=False)
        assert (profile.calls("work"), profile.result.warnings) == (300, [])

    @pytest.mark.parametrize("scenario", ["move", "move_to_file", "discard", "discard_unseen"])
    @pytest.mark.parametrize("options, whole", [([], 300), (["--once"], 1)], ids=["all", "once"])
    def test_a_count_is_exact_or_unmeasured(self, program, record, scenario, options, whole):
        profile = record(program, scenario, options=options, deterministic=False)
        count = first_count(profile, "work")
        assert count == whole or (count is None and "text_pages" in profile.result.warnings[0])


class TestStubWrittenOverAFunction:
    @pytest.fixture
    def program(self, build):
        return build("stubbed.c")

    def test_it_is_named_with_the_remedy(self, program, record_auto):
        warning, = record_auto(program, deterministic=False).result.warnings
        assert "stubbed was made writable" in warning and "--skip-function" in warning

    def test_the_remedy_works(self, program, record_auto):
        profile = record_auto(program, options=["--skip-function", "real"], deterministic=False)
        assert profile.result.stdout == "100 2\n"
        assert profile.chains("stub") == {"main>use>stub": 1}


class TestAddressSpace:
    @pytest.fixture
    def program(self, build):
        return build("address_space.c", flags="-O2")

    @pytest.fixture
    def plugin(self, build):
        return build("plugin.c", flags="-O2 -shared -fPIC", name="libplugin.so")

    @pytest.fixture
    def plugins(self, plugin, tmp_path):
        return [shutil.copy(plugin, tmp_path / f"lib{n}.so") for n in range(100)]

    def test_mlockall_makes_little_more_resident(self, root, program, record_auto):
        profile = record_auto(program, "lock", deterministic=False)
        assert int(profile.result.stdout) < int(run(program, "lock").stdout) + 64
        assert (profile.chains("work"), profile.result.warnings) == ({"in_thread>work": 1}, [])

    def test_a_program_that_lowers_its_limit_finds_the_room_it_left(self, program, record_auto):
        profile = record_auto(program, "limit")
        assert (profile.chains("work"), profile.result.warnings) == ({"in_thread>work": 1}, [])

    @pytest.mark.parametrize("limit", [2**40, 1024 * MIB, 200 * MIB, f"{32 * MIB}:unlimited"])
    def test_any_limit_leaves_code_promoted(self, build, record_auto, limit):
        profile = record_auto(build("callers.c"), wrapper=["prlimit", f"--as={limit}"],
                              deterministic=False)
        assert (profile.hits("negative", "positive"), profile.result.warnings) == ((3, 5), [])

    def test_under_a_limit_the_stacks_of_threads_still_fit(self, build, record_auto):
        profile = record_auto("prlimit", f"--as={4096 * MIB}", build("large_stacks.c"), "threads",
                              2048, deterministic=False)
        assert (profile.calls("start_threads"), profile.result.warnings) == (1, [])

    @pytest.mark.parametrize("first_mib", [1, 40])
    def test_a_large_stack_asks_nothing_of_later_processes(self, build, program, record_auto,
                                                           first_mib):
        deep = build("large_stacks.c")
        script = (f"ulimit -s {128 << 10} && {deep} own {first_mib} && {program} limit && "
                  f"ulimit -v {200 << 10} && {deep} own 20")
        profile = record_auto("sh", "-c", script, deterministic=False)
        assert (profile.calls("descend"), profile.result.warnings) == (first_mib + 1 + 21, [])

    def test_a_small_limit_leaves_code_promoted_after_a_run_without_one(self, build, record_auto):
        script = "{0} && ulimit -v 16000 && {0}".format(build("callers.c"))
        profile = record_auto("sh", "-c", script, deterministic=False)
        assert (profile.hits("negative", "positive"), profile.result.warnings) == ((6, 10), [])

    @pytest.mark.parametrize("hole_kib", [32, 1024])
    def test_a_library_above_a_large_reserve_is_promoted(self, program, plugin, record_auto,
                                                         hole_kib):
        profile = record_auto(program, "crowd", plugin, hole_kib)
        assert (profile.calls("plugin_run"), profile.result.warnings) == (1, [])

    def test_many_small_libraries_are_all_promoted(self, program, plugins, record_auto):
        profile = record_auto(program, "open", *plugins, deterministic=False)
        assert (profile.calls("work"), profile.result.warnings) == (100, [])
        assert sum(profile.chains("plugin_start").values()) == 100


class TestStacks:
    @pytest.fixture
    def program(self, build):
        return build("stacks.c", flags="-O2")

    def test_coroutines_with_their_own_stacks_keep_their_contexts(self, program, record):
        profile = record(program, "apart")
        assert [[chain.split(">")[-3] for chain in profile.chains(name)]
                for name in ("only_a", "only_b")] == [["task_a"], ["task_b"]]
        assert (profile.calls("only_a"), profile.result.warnings) == (100, [])

    @pytest.mark.parametrize("scenario", ["shared", "shared_own"])
    def test_coroutines_that_share_a_stack_keep_exact_sums_and_are_named(self, program, record,
                                                                         scenario):
        profile = record(program, scenario, deterministic=False)
        assert [profile.calls(name) for name in ("only_a", "only_b", "yield")] == [100, 100, 200]
        assert profile.calls("by_pointer") == 200
        assert any("on one stack" in warning for warning in profile.result.warnings)

    def test_coroutines_that_share_a_stack_are_named_before_they_finish(self, program, record):
        profile = record(program, "unfinished", deterministic=False)
        assert [profile.calls(name) for name in ("only_a", "only_b")] == [99, 99]
        assert any("on one stack" in warning for warning in profile.result.warnings)

    @pytest.fixture
    def called_back(self, build):
        library = build("called_back.c", flags="-O2 -g0 -DLIBRARY -shared -fPIC -Wl,-z,now",
                        name="libback.so")
        return build("called_back.c", flags="-O2 -Wl,-z,now", libs=[library])

    def test_callbacks_on_a_coroutines_stack_lie_under_the_tail_call(self, called_back, record):
        assert record(called_back).chains("called") == {"main>stay>hand_over>called": 1000,
                                                        "main>stay>called": 1000}

    def test_a_tail_call_ends_when_its_stack_is_unmapped(self, called_back, record):
        assert record(called_back, "move").chains("called") == {
            "main>hand_over_and_move>called": 1000, "main>called": 1000}

    def test_frames_below_a_threads_window_keep_their_contexts_and_depths(self, build, record):
        def depths(extra):
            profile = record(build("below_window.c", flags="-O2"), extra,
                             wrapper=["prlimit", f"--as={4 << 30}"])
            assert [profile.chains(name) for name in ("leaf", "called_back")] == [
                {"run>under>work>leaf": 3000}, {"run>under>work>called_back": 3000}]
            return {context["name"]: context["stack_bytes"] for context in profile.contexts}

        plain, deeper = depths(0), depths(160)
        assert [deeper[name] - plain[name] for name in ("work", "leaf", "called_back")] == [160] * 3

    def test_a_thread_made_by_plain_clone_has_its_whole_stack(self, build, program, record):
        without_clone3 = [build("refuser.c", flags="-DERROR=ENOSYS"), CLONE3, 0, 0, 0]
        depths = [re.search(r"Deepest stack: +([\d,]+)", profile.view("stack"))[1]
                  for profile in (record(program, "deep", wrapper=wrapper)
                                  for wrapper in ([], without_clone3))]
        assert depths[0] == depths[1] and 300_000 < int(depths[0].replace(",", "")) < 320_000

    @pytest.mark.parametrize("linking", ["", "-static"], ids=["dynamic", "static"])
    def test_a_thread_of_musl_has_its_whole_stack(self, build, record, linking):
        source = build.source("musl.c", "#include <pthread.h>\n"
                              "void down(int n) { volatile char a[1000]; if (n) down(n - 1); }\n"
                              "void *run(void *unused) { down(99); return unused; }\n"
                              "int main(void) { pthread_t t; pthread_create(&t, 0, run, 0);\n"
                              "return pthread_join(t, 0); }")
        profile = record(build(source, cc="musl-gcc", flags=f"-O0 {linking}"))
        depth = re.search(r"Deepest stack: +([\d,]+)", profile.view("stack"))[1]
        assert profile.calls("down") == 100 and 100_000 < int(depth.replace(",", "")) < 110_000

    @pytest.mark.parametrize("cc", ["gcc -O0", "gcc -O2", "clang -O1"])
    def test_split_stacks_grow(self, build, record, cc):
        compiler, level = cc.split()
        program = build("extremes.c", cc=compiler, flags=f"{level} -fsplit-stack -fuse-ld=gold")
        profile = record(program, "recursion", 3000, deterministic=False)
        assert (profile.calls("descend"), profile.hits("returned")) == (3000, 3000)

    @pytest.mark.parametrize("cc", ["gcc -O0", "gcc -O2", "clang -O1"])
    def test_split_stacks_are_promoted_and_keep_their_contexts(self, build, record_auto, cc):
        compiler, level = cc.split()
        program = build("extremes.c", cc=compiler, flags=f"{level} -fsplit-stack -fuse-ld=gold")
        profile = record_auto(program, "recursion", 300_000, options=["--verbose"],
                              deterministic=False)
        assert profile.promoted and (profile.unpromoted, profile.result.warnings) == ({}, [])
        assert profile.chains("leaf") == {"main>descend>leaf": 300_000}

    def test_a_second_wave_follows_more_threads_than_can_be_measured(self, program, record_auto):
        profile = record_auto(program, "waves", 8400, 300, deterministic=False, timeout=600)
        assert (first_count(profile, "meet"), profile.calls("only_a")) == (None, 300)


@pytest.mark.parametrize("cc, runtime", [("gcc", ""), ("gcc", "-static-libasan"), ("clang", "")])
class TestLeakChecker:
    @pytest.fixture
    def program(self, build, cc, runtime):
        return build("sanitized.c", cc=cc, flags=f"-O0 -fsanitize=address {runtime}")

    @pytest.mark.parametrize("options", [[], ["--once"]], ids=["all", "once"])
    def test_system_calls_do_not_stop_and_leaks_are_found(self, program, record_auto, options):
        result = record_auto(program, "busy", options=options, status=1, deterministic=False,
                             env={"COVTRACE_DEBUG_TASKS": "1"}).result
        assert "detected memory leaks" in result.stderr and 0 < stops_in(result) < 2000

    def test_it_can_stop_other_threads(self, program, record):
        profile = record(program, "threads", deterministic=False)
        calls = profile.calls("use_memory")
        assert calls == record.once_let_go(3) and bool(profile.result.warnings) == (calls is None)

    def test_its_own_code_is_not_counted_without_line_tables(self, build, cc, runtime, record_auto):
        program = build("sanitized.c", cc=cc, flags=f"-g0 -fsanitize=address {runtime}")
        names = record_auto(program, "threads", deterministic=False).names
        assert "use_memory" in names and [name for name in names if "__lsan" in name] == []

    def test_it_ends_in_a_stripped_program(self, build, cc, runtime, covtrace):
        program = build("sanitized.c", cc=cc, flags=f"-s -fsanitize=address {runtime}")
        assert "wrote Deep.data" in covtrace("-e", "none", program, "threads").stderr


@pytest.mark.parametrize("folder", ["libsanitizer/asan", "compiler-rt/lib/asan"])
@pytest.mark.parametrize("name, is_listed", [("__sanitizer_set_report_path", False), ("own", True)])
def test_a_sanitizers_runtime_is_left_out_though_it_has_lines(checkout, folder, name, is_listed):
    checkout.write({f"{folder}/hooks.c": "int HOOK(void) { return 0; }\n",
                    "a.c": "int HOOK(void);\nint main(void) { return HOOK(); }\n"})
    checkout.record(f"gcc -g -DHOOK={name} a.c {folder}/hooks.c -o program")
    assert sorted(checkout.sources()) == ["a.c"] + [f"{folder}/hooks.c"] * is_listed


def test_a_handler_that_simply_returns_costs_one_stop(build, record_auto):
    source = build.source("raises.c", '#include "common.h"\n#include <signal.h>\n'
                          "KEEP void handle(int signal) { getppid(); }\n"
                          "int main(void) { signal(SIGUSR1, handle); REPEAT(500) raise(SIGUSR1); }")
    profile = record_auto(build(source), deterministic=False, env={"COVTRACE_DEBUG_TASKS": "1"})
    assert profile.chains("handle") == {"handle": 500} and 500 <= stops_in(profile.result) < 900


@pytest.mark.parametrize("stack", [[], ["alternate"]], ids=["same", "alternate"])
@pytest.mark.parametrize("scenario, output, left", [
    ("return", "0 0 0", 2000), ("nest", "0 40 0", 2000), ("jump", "0 0 0", 1960),
    ("redirect", "0 0 40", 1960)])
def test_a_handler_may_break_its_habit_of_returning(build, record_auto, scenario, output, left,
                                                    stack):
    profile = record_auto(build("timer.c", flags="-O1"), scenario, *stack, deterministic=False)
    assert (profile.result.stdout.strip(), profile.result.warnings) == (output, [])
    assert (profile.calls("spin"), profile.hits("left_loop")) == (2000, left)
    assert profile.chains("leaf")["on_tick>leaf"] == 2000
    assert set(profile.chains("leaf")) == {"on_tick>leaf", "main>spin>step>leaf"}


class TestSignalThatIsNoLongerCaught:
    @pytest.fixture
    def program(self, build):
        source = build.source("each.c", "#include <signal.h>\n"
                              "void each(void (*function)(void)) { raise(SIGURG); function(); }")
        library = build(source, flags="-g0 -shared -fPIC", name="libeach.so")
        return build("fickle.c", library, flags="-O1")

    @pytest.mark.parametrize("change, handled", [("ignore", 100), ("thread", 100), ("reset", 101)])
    def test_it_leaves_contexts_alone(self, program, record_auto, change, handled):
        profile = record_auto(program, change)
        assert profile.chains("handle") == {"handle": handled}
        assert (profile.chains("leaf"), profile.result.warnings) == ({"main>leaf": 110}, [])

    def test_after_inline_assembly_sums_are_exact_and_doubt_is_told(self, program, record_auto):
        profile = record_auto(program, "by_hand", deterministic=False)
        assert (profile.calls("handle"), profile.calls("leaf")) == (100, 110)
        is_told = any("stopped catching" in warning for warning in profile.result.warnings)
        assert is_told == (profile.chains("leaf") != {"main>leaf": 110})


class TestAHandlerThatAnotherThreadTakesAway:
    @pytest.fixture
    def program(self, build):
        return build("toggler.c", flags="-O1")

    @pytest.mark.parametrize("scenario", ["ignored", "blocked"])
    def test_the_interrupted_code_goes_on_exactly(self, program, record_auto, scenario):
        profile = record_auto(program, scenario, deterministic=False)
        steps, ticks = map(int, profile.result.stdout.split())
        assert (profile.chains("step"), profile.chains("on_tick")) == ({"main>step": steps},
                                                                       {"on_tick": ticks})
        assert not profile.result.warnings

    def test_a_death_by_the_signal_has_its_place(self, program, record_auto):
        profile = record_auto(program, "fatal", deterministic=False, status=128 + signal.SIGALRM)
        assert re.search(r"died of SIGALRM.* at \S*toggler.c:", profile.result.stderr)

    def test_if_none_does_a_signal_costs_one_stop(self, program, record_auto):
        profile = record_auto(program, "steady", deterministic=False,
                              env={"COVTRACE_DEBUG_TASKS": "1"})
        ticks = profile.calls("on_tick")
        assert ticks <= stops_in(profile.result) < 1.5 * ticks


def test_opening_a_library_costs_one_stop(build, record_auto, tmp_path):
    library = build(build.source("empty.c", "int value;"), flags="-g0 -shared -fPIC", name="e.so")
    copies = [shutil.copy(library, tmp_path / f"{number}.so") for number in range(100)]
    source = build.source("opens.c", "#include <dlfcn.h>\nint main(int argc, char **argv) {"
                          "while (--argc) if (!dlopen(argv[argc], RTLD_NOW)) return 1; }")
    profile = record_auto(build(source), *copies, options=["-e", "none"], deterministic=False,
                          env={"COVTRACE_DEBUG_TASKS": "1"})
    assert 100 <= profile.result.stderr.count("traps for reason") < 120


def test_busy_threads_do_not_keep_an_older_one_waiting(build, record_auto):
    """If it had to wait for their end, each would have 50 signals for one of its own."""
    profile = record_auto(build("rivals.c", flags="-O1"), deterministic=False)
    assert int(profile.result.stdout) < 20


def test_a_program_that_could_call_ptrace_stops_only_once_it_does(build, record_auto):
    source = build.source("might.c", '#include "common.h"\n#include <sys/ptrace.h>\n'
                          "int main(void) { REPEAT(5000) getppid();\n"
                          "return !!ptrace(PTRACE_TRACEME, 0, 0, 0); }")
    result = record_auto(build(source), deterministic=False,
                         env={"COVTRACE_DEBUG_TASKS": "1"}).result
    assert "under a debugger" in result.stderr and 0 < stops_in(result) < 2000


def test_a_sanitized_program_can_be_debugged_by_its_parent(build, record_auto):
    source = build.source("traceme.c", '#include "common.h"\n#include <sys/ptrace.h>\n'
                          "int main(void) { _exit(!!ptrace(PTRACE_TRACEME, 0, 0, 0)); }")
    result = record_auto(build(source, cc="clang", flags="-fsanitize=address"),
                         deterministic=False).result
    assert "under a debugger" in result.stderr


@pytest.mark.parametrize("line", ["", " -x"])
def test_a_script_whose_interpreter_has_a_capability_gets_its_arguments_once(root, build, record,
                                                                             line):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        shutil.copy("/bin/echo", folder)
        run("/usr/sbin/setcap", "cap_net_bind_service=ep", folder / "echo")
        script = folder / "script"
        script.write_text(f"#!{folder}/echo{line}\n")
        script.chmod(0o755)
        command = f"{build('callers.c')} >/dev/null; setpriv --reuid=65534 {script} one {script}"
        result = record("sh", "-c", command, deterministic=False).result
    assert result.stdout == f"{line} {script} one {script}\n".lstrip()


class TestShadowStack:
    """The processor is only said to have one, so the programs run without."""
    TUNABLES = {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=SHSTK"}

    @pytest.fixture
    def recorded(self, root, build, record, tmp_path):
        (tmp_path / "cpuinfo").write_text("flags\t\t: fpu user_shstk\n")
        wrapper = with_private_mounts(f"mount --bind {tmp_path}/cpuinfo /proc/cpuinfo")
        return lambda flags, **settings: run(*wrapper, *record.command(),
                                             build("callers.c", flags=flags), cwd=tmp_path,
                                             **settings)

    def test_a_program_that_will_have_one_runs_untraced(self, build, recorded):
        result = recorded("-Wl,-z,shstk", env=self.TUNABLES, status=125)
        assert "shadow stack" in result.stderr and result.stdout == run(build("callers.c")).stdout

    @pytest.mark.parametrize("flags, env", [("-Wl,-z,shstk", {}),
                                            ("-fcf-protection=none", TUNABLES)])
    def test_any_other_is_counted(self, recorded, written, flags, env):
        assert not recorded(flags, env=env).warnings and written().calls("classify") == 8


class TestSlowTraps:
    @pytest.fixture
    def program(self, build):
        return build("trapping.c", flags="-O1")

    def test_a_warning_names_the_function_while_the_program_runs(self, kernel, program, start):
        process = start(COVTRACE, "-q", program)
        wait_until(lambda: process.stderr or process.has_ended(), "a warning")
        assert not process.has_ended()
        process.close_input()
        warning, = process.wait().warnings
        assert "most of the time" in warning and "--skip-function unmovable," in warning

    def test_the_remedy_leaves_the_rest_counted(self, program, record):
        profile = record(program, options=["--skip-function", "unmovable"])
        assert (profile.names, profile.calls("after")) == ({"main", "after"}, 1)


@pytest.mark.parametrize("flags, lies_below", [("-pie -fPIE", 1), ("-no-pie", 0)])
def test_a_copy_lies_just_below_its_program_unless_that_is_low(build, record_auto, flags,
                                                               lies_below):
    source = build.source("neighbour.c", """\
#include <stdio.h>
extern char __executable_start[];
int main(void)
{
  FILE *maps = fopen("/proc/self/maps", "r");
  unsigned long end;
  char rights[5];
  int found = 0;
  while (fscanf(maps, "%*x-%lx %4s%*[^\\n]", &end, rights) == 2)
    found |= end == (unsigned long)__executable_start && rights[2] == 'x';
  printf("%d\\n", found);
}
""")
    profile = record_auto(build(source, flags=flags), deterministic=False)
    assert int(profile.result.stdout) == lies_below
