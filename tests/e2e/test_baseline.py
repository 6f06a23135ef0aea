"""baseline and --baseline: code that nothing ran."""
import os

import pytest

FILES = {
    "main.c": "int main(void) { return 0; }\n",
    "pick.c": "#include <stdlib.h>\nstatic int calls;\nint pick(int x) {\n  if (x > calls++)\n"
              "    abort();\n  return 0; }\n",
}
PICK = [3, 4, 5, 6]


@pytest.fixture
def project(checkout):
    checkout.write(FILES)
    return checkout


@pytest.mark.parametrize("build", [
    "gcc -g main.c pick.c -o it",
    "gcc -g -shared -fPIC pick.c -o it",
    "gcc -g -c pick.c -o it",
    "gcc -g -gz -ffunction-sections -fPIC -fno-plt -c pick.c -o it",
    "clang -g -c pick.c -o it",
    "gcc -g -c main.c pick.c; gcc -c main.c -o plain.o; ar rc it plain.o main.o pick.o",
    "gcc -g -c main.c pick.c; ar rcT it main.o pick.o",
])
def test_each_kind_of_file_gives_its_lines_and_branches_as_never_run(project, build):
    project.sh(build)
    project.covtrace("baseline", "it")
    pick = project.sources()["pick.c"]
    assert (dict(pick.lines), dict(pick.branches), dict(pick.calls)) == \
        (dict.fromkeys(PICK, 0), {4: 0}, {"pick": 0})


@pytest.mark.parametrize("mode", [[], ["--static"], ["--once"]])
def test_a_folder_adds_to_a_recording_what_it_lacks(project, mode):
    project.write({"build/CMakeFiles/3.25.1/CompilerIdC/id.c": FILES["main.c"]})
    project.record("cd build; gcc -g -c ../*.c; ar rc lib.a pick.o; gcc -g main.o -o test; "
                   "cd CMakeFiles/*/*; gcc -g id.c", *mode, "--baseline", "build", "build/test")
    assert project.missed() == {"main.c": [], "pick.c": PICK}
    project.record("true", *mode, "-o", "run.data", "build/test")
    project.covtrace("baseline", "-o", "none.data", "build")
    assert not project.covtrace("merge", "-o", "Deep.data", "run.data", "none.data").warnings
    assert project.missed() == {"main.c": [], "pick.c": PICK}
    assert project.sources()["main.c"].lines[1] == 1


def test_old_and_damaged_objects_in_a_folder_are_passed_over(project):
    project.sh("gcc -g -c *.c; head -c 300 pick.o >cut.o; touch -d '1 hour ago' pick.o")
    project.edit("pick.c", "#include", "\n\n\n#include")
    cut, old = project.covtrace("baseline", ".").warnings
    assert "cut.o: it is truncated" in cut and "pick.o is older than" in old
    assert list(project.sources()) == ["main.c"]
    project.covtrace("baseline", "cut.o", status=2)


def test_a_file_without_lines_is_an_error(project):
    project.sh("gcc -c pick.c")
    assert "build it with -g" in project.covtrace("baseline", "pick.o", status=2).stderr


def test_a_baseline_that_fails_loses_no_profile(project):
    result = project.record("gcc -g main.c -o program", "--baseline", "absent", "./program",
                            status=125)
    assert "absent: No such file" in result.stderr and project.missed() == {"main.c": []}


def test_a_program_named_baseline_is_still_recorded(project):
    project.sh("gcc -g main.c -o baseline")
    project.covtrace("baseline", env={"PATH": f"{project.path}:{os.environ['PATH']}"})
    assert project.missed() == {"main.c": []}
