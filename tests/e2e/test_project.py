"""Which sources are the project's, and where they are in this checkout."""
import shutil

import pytest

from harness.checkout import Checkout

FILES = {
    "src/main.c": '#include "pick.h"\nint other(void);\nint main(void) { return pick(0); }\n',
    "src/pick.h": "static int pick(int x) {\n  if (x)\n    return 1;\n  return 0; }\n",
    "lib/other.c": "int other(void) { return 2; }\n",
    ".gitignore": "program\nbuild\n*.data\n",
}
MISSED = {"src/main.c": [], "src/pick.h": [3], "lib/other.c": [1]}
BUILD = "gcc -g src/main.c lib/other.c -o program"
RUNNER = "#include <unistd.h>\nint unused(int x) { return x ? 1 : 2; }\n" \
         "int main(int c, char **v) { return execv(v[1], v + 1); }\n"


@pytest.fixture
def project(checkout):
    checkout.commit(FILES)
    return checkout


@pytest.mark.parametrize("is_gone", [False, True])
def test_a_build_in_another_checkout_is_matched(project, tmp_path, is_gone):
    project.record(BUILD)
    clone = Checkout(tmp_path / "clone", project)
    shutil.copy(project.path / "Deep.data", clone.path)
    if is_gone:
        shutil.rmtree(project.path)
    assert clone.missed() == MISSED
    said = clone.covtrace("report", "../Deep.data", folder="lib").stderr
    assert f"--map-path {project.path}={clone.path}\n" in said


@pytest.mark.parametrize("build", [
    BUILD + " -ffile-prefix-map=$PWD=/work",
    "mkdir build; cd build; gcc -g ../*/*.c -o ../program -fdebug-prefix-map=$PWD=.",
    "cd src; gcc -g -c main.c -fdebug-prefix-map=$PWD=/a; cd ..; gcc -g src/*.o lib/*.c -o program",
], ids=["whole", "out-of-tree", "folder"])
def test_a_build_with_mapped_paths_is_matched(project, build):
    project.record(build)
    assert project.missed() == MISSED


def test_two_equal_candidates_are_no_match(project):
    project.commit({"a/same.c": "int main(void) { return 0; }\n",
                    "b/same.c": "int main(void) { return 0; }\n"})
    project.record("cd a; gcc -g same.c -o ../program -fdebug-prefix-map=$PWD=/elsewhere")
    assert list(project.sources()) == ["/elsewhere/same.c"]
    project.gate(status=2)


def test_a_file_is_one_however_it_is_spelled(project):
    project.write({"lib/other.c": '#include "../build/pick.h"\n'
                                  'int other(void) { return pick(1); }\n',
                   "src/main.c": FILES["src/main.c"].replace("pick(0)", "pick(0) * other()"),
                   "src/rules.y": "%%\nstart: { return 3; }\n",
                   "build/rules.c": 'int rule(void) {\n#line 2 "rules.y"\nreturn 3; }\n'})
    project.record("cd build; ln -s ../src/pick.h .; "
                   "gcc -g ../src/*.c ../lib/*.c *.c -o ../program")
    assert project.missed("--exclude", "build") == \
        {"src/main.c": [], "src/pick.h": [], "lib/other.c": [], "src/rules.y": [2]}


@pytest.mark.parametrize("build", ["gcc -g main.c; rm main.c", "gcc -g main.c", "gcc main.c"],
                         ids=["no-source", "source", "no-lines"])
def test_a_runner_is_recorded_but_in_no_total(project, tmp_path, build):
    project.write({"../tools/main.c": RUNNER})
    result = project.record(f"{BUILD}; cd ../tools; {build}", "../tools/a.out", "./program")
    assert "left out, as not the project's: a.out (--include" in result.stderr
    for folder in ".", "src":
        report = project.covtrace("report", project.path / "Deep.data", folder=folder)
        assert "tools" not in report.stdout and "functions 66.6% (2/3)" in report.stdout
    assert "tools/" in project.covtrace("report", "--include", "*").stdout
    project.record("true", "--object", "a.out", "../tools/a.out", "./program")
    assert "tools/" in project.covtrace("report").stdout


def test_sources_stay_in_from_any_folder_with_no_repository(project):
    shutil.rmtree(project.path / ".git")
    project.record("gcc -g -shared lib/other.c -o lib/other.so; "
                   "gcc -g src/main.c -Wl,--no-as-needed $PWD/lib/other.so -o program")
    for folder in "src", "lib", "..":
        report = project.covtrace("report", project.path / "Deep.data", folder=folder)
        assert "(2/3)" in report.stdout


@pytest.mark.parametrize("folder", [".cargo/registry/src/dep", "env/include"])
def test_a_package_managers_sources_are_left_out(project, folder):
    project.write({f"../{folder}/dep.c": "int dep(void) { return 0; }\n",
                   "../env/conda-meta/a": ""})
    project.record(f"{BUILD} ../{folder}/dep.c")
    assert project.missed() == MISSED
    assert len(project.sources("--include", "*")) == 4


@pytest.mark.parametrize("folder, flags, command", [
    ("tools", "-g", ["env"]), (".pyenv/versions/3/bin", "-g", ["env"]), ("tools", "", [])])
def test_a_toolchain_is_not_traced_unless_it_is_named(project, folder, flags, command):
    tool = f"../{folder}/{'runner' if command else 'cargo'}"
    project.write({"../gone/run.c": RUNNER, f"../{folder}/README": ""})
    result = project.record(f"{BUILD}; gcc {flags} ../gone/run.c -o {tool}; rm ../gone/run.c",
                            *command, tool, "./program")
    assert f"{tool.rpartition('/')[2]} (--object traces them)" in result.stderr
    assert "unused" not in project.covtrace("dump").stdout
    project.record("true", "--object", f"*/{folder}/*", *command, tool, "./program")
    assert "unused" in project.covtrace("report", "--functions").stdout


def test_a_machine_without_sources_traces_all_that_is_no_toolchain(project, tmp_path):
    project.sh(f"{BUILD}; mkdir ../bin ../run; mv program ../bin; rm -r src lib")
    project.covtrace("env", "../bin/program", folder="../run")
    assert "(2/3)" in project.covtrace("report", folder="../run").stdout
