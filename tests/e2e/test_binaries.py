"""The same source gives the same counts, however it was linked and wherever its debug info is."""
import shutil

import pytest

from harness import PROGRAMS
from harness.processes import ANY, run, with_private_mounts

MARKS = ("test", "negative", "positive", "unused")
HITS = (8, 3, 5, 0)


@pytest.mark.parametrize("cc, flags", [
    ("gcc", "-fpie -pie"), ("gcc", "-fno-pie -no-pie"), ("gcc", "-static"), ("gcc", "-static-pie"),
    ("gcc", "-gdwarf-4"), ("gcc", "-gdwarf-5"), ("clang", "-gdwarf-4"), ("clang", "-gdwarf-5"),
    ("gcc", "-gsplit-dwarf"), ("clang", "-gsplit-dwarf"), ("gcc", "-gz"), ("gcc", "-flto"),
    ("gcc", "-fcf-protection=full"), ("gcc", "-fstack-protector-all"),
    ("gcc", "-Wl,--build-id=none"), ("gcc", "-Wl,-z,noseparate-code"),
])
def test_counts_do_not_depend_on_the_build(build, record, cc, flags):
    profile = record(build("callers.c", cc=cc, flags=f"-O0 {flags}"))
    assert profile.hits(*MARKS) == HITS
    assert profile.chains("classify") == {"main>debit>classify": 3, "main>credit>classify": 5}


class TestSeparateDebugInfo:
    BUILD_ID = "0123456789abcdef"

    @pytest.fixture
    def stripped(self, build, tmp_path):
        program = build("callers.c", flags=f"-O0 -Wl,--build-id=0x{self.BUILD_ID}")
        run("objcopy", "--only-keep-debug", program, tmp_path / "callers.debug")
        run("strip", "-o", tmp_path / "callers", program)
        return tmp_path / "callers"

    @pytest.fixture
    def linked(self, stripped):
        run("objcopy", "--add-gnu-debuglink=callers.debug", stripped, cwd=stripped.parent)
        return stripped

    def test_a_debuglink_is_followed(self, linked, record):
        assert record(linked).hits(*MARKS) == HITS

    def test_a_build_id_is_followed(self, stripped, record):
        folder = f"/usr/lib/debug/.build-id/{self.BUILD_ID[:2]}"
        installed = with_private_mounts(f"""
            mount -t tmpfs none /usr/lib/debug
            mkdir -p {folder}
            cp {stripped}.debug {folder}/{self.BUILD_ID[2:]}.debug""")
        assert record(stripped, wrapper=installed).hits(*MARKS) == HITS

    def test_a_stale_debug_file_is_refused_by_name(self, build, linked, record, tmp_path):
        run("objcopy", "--only-keep-debug", build("inlined.c"), f"{linked}.debug")
        result = run(*record.command(), linked, cwd=tmp_path, status=ANY)
        assert "callers.debug" in result.stderr
        assert not any(b"inlined.c" in path.read_bytes() for path in tmp_path.glob("*.data"))


class TestWithoutDebugInfo:
    @pytest.fixture
    def profile(self, build, record):
        return record(build("markers.c", flags="-O2 -g0"))

    def test_functions_and_markers_are_counted(self, profile):
        assert (profile.calls("look_up"), profile.markers["cache_miss"]) == (9, 3)

    @pytest.mark.parametrize("linking", ["-pie", "-static", "-static-pie"])
    def test_the_first_function_is_promoted_too(self, build, record_auto, linking):
        program = build("markers.c", flags=f"-O2 -g0 {linking}")
        profile = record_auto(program, options=["--verbose", "--function", "_start",
                                                "--function", "main"])
        assert not profile.unpromoted
        assert profile.chains("main") == {"_start>main": 1}

    def test_a_warning_names_the_file_and_the_remedy(self, profile):
        assert any("markers" in line and "-g" in line for line in profile.result.warnings)
        assert profile.json["warnings"]


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_a_discarded_function_adds_no_point_and_never_ran(build, record, cc):
    discarded = build.source("discarded.c", '#include "common.h"\nvoid discarded(void)\n{\n'
                             + "sink += 1;\n" * 500 + "}\n")
    profile = record(build("callers.c", discarded, cc=cc,
                           flags="-O0 -ffunction-sections -Wl,--gc-sections"))
    assert "discarded" not in profile.names
    assert set(profile.lines[discarded].values()) == {0}
    assert profile.hits("test", "negative", "positive") == (8, 3, 5)


class TestMissingSource:
    @pytest.fixture
    def profile(self, build, record):
        return record(build("callers.c", flags=f"-O0 -ffile-prefix-map={PROGRAMS}=/missing"))

    def test_it_is_still_counted(self, profile):
        assert profile.arms("classify") == [3, 5]

    def test_the_report_warns(self, profile, covtrace):
        warnings = covtrace("report", "--root", "/", profile.path).warnings
        assert any("callers.c" in warning for warning in warnings)

    def test_map_path_finds_it(self, profile):
        assert profile.narrowed("--map-path", f"/missing={PROGRAMS}").hits(*MARKS) == HITS

    def test_a_line_directive_names_the_file_and_the_line(self, build, record):
        source = build.source("parser.c", 'int main(void)\n{\n#line 70 "/missing/grammar.y"\n'
                                          "return 0;\n}\n")
        lines = {str(path): counts for path, counts in record(build(source)).lines.items()}
        assert lines["/missing/grammar.y"][70] == 1


class TestRust:
    @pytest.fixture
    def profile(self, build, record):
        source = PROGRAMS / "parity.rs"
        program = build.command("rustc", "--test", "-g", source, inputs=[source]) / "parity"
        return record(program, deterministic=False)

    def test_a_test_binary_is_counted(self, profile):
        assert profile.hits("even", "odd") == (4, 3)

    def test_names_are_demangled(self, profile):
        assert "parity::halve_or_triple" in profile.view("tree")


def test_a_go_program_runs_unchanged_or_is_refused_before_it_starts(build, record, tmp_path):
    source = PROGRAMS / "goroutines.go"
    folder = build.command("sh", "-c", f"GOCACHE=$PWD/cache go build {source}", inputs=[source])
    result = run(*record.command(), folder / "goroutines", cwd=tmp_path, status=ANY)
    ran = "8000" in result.stderr.splitlines()
    assert (result.status, ran) == (0, True) or \
        (result.status, ran, "Go" in result.stderr) == (125, False, True)


def test_five_thousand_functions_need_few_descriptors(build, record):
    names = [f"f{n}" for n in range(5000)]
    source = build.source("thousands.c", "\n".join([
        '#include "common.h"', *(f"LEAF({name})" for name in names),
        "int main(void) {", *(f"{name}();" for name in names),
        'printf("%ld\\n", sysconf(_SC_OPEN_MAX)); }']))
    profile = record(build(source), wrapper=["prlimit", "--nofile=64"])
    assert profile.result.stdout == "64\n"
    assert profile.chains() == {"main": 1} | {f"main>{name}": 1 for name in names}


def test_on_overlayfs_only_the_traced_process_counts(build, record, tmp_path):
    for layer in "lower", "upper", "work", "merged":
        (tmp_path / layer).mkdir()
    shutil.copy(build("spin.c"), tmp_path / "lower")
    program = tmp_path / "merged/spin"
    # The bystander is ended with its process group.
    mounted = with_private_mounts(f"""
        (cd {tmp_path}; mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work none merged)
        timeout --foreground 60 {program} 100000000000 &""")
    assert record(program, 100_000, wrapper=mounted, deterministic=False).hits("body") == 100_000
