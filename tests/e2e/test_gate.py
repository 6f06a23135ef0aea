"""report --changed: code of which the profile knows nothing does not pass."""
import os
import re
import time

import pytest

from harness.checkout import Checkout

MAIN = "int add(int, int);\nint main(void) { return add(1, 2) != 3; }\n"
ADD = "int add(int a, int b) {\n  return a + b; }\n"
REFUND = "int refund(int cents) {\n  return cents * 2; }\n"
BUILD = "gcc -g main.c add.c -o program"


@pytest.fixture
def project(checkout):
    checkout.commit({"main.c": MAIN, "add.c": ADD, ".gitignore": "program\n*.data\n"})
    return checkout


def missed(result, name):
    row, = re.findall(rf"^{re.escape(name)} .*", result.stdout, re.M)
    return row.rsplit("  ", 1)[1]


@pytest.mark.parametrize("attributes, is_tracked", [("", True), ("", False), ("*.c -diff", True)])
def test_a_file_that_nothing_links_is_missed_and_named(project, attributes, is_tracked):
    project.write({"src/refund.c": "/* New. */\n" + REFUND, ".gitattributes": attributes})
    if is_tracked:
        project.git("add", "src")
    project.record(BUILD)
    result = project.gate(status=1)
    assert missed(result, "src/refund.c") == "2-3" and "--exclude 'src/refund.c'" in result.stderr
    project.gate("HEAD", "--exclude", "src/refund.c")
    project.gate("HEAD", "--exclude-function", "ref*")
    project.edit("src/refund.c", "New.", "GCOVR_EXCL_START")
    project.gate()


def test_a_function_that_the_linker_dropped_is_missed(project):
    project.write({"add.c": ADD + REFUND})
    project.record(BUILD + " -ffunction-sections -Wl,--gc-sections")
    assert missed(project.gate(status=1), "add.c") == "3-4"


def test_code_that_was_not_compiled_is_missed_unless_it_never_is(project):
    project.edit("add.c", "  return", "#ifdef _WIN32\n  a++;\n#endif\n  return")
    project.record(BUILD)
    assert missed(project.gate(status=1), "add.c") == "3"
    project.edit("add.c", "#ifdef _WIN32", "#if 0")
    project.record(BUILD)
    project.gate()


def test_a_line_in_the_middle_of_a_statement_stands_for_it(project):
    project.commit({"add.c": ADD + "int later(void) {\n  return add(1,\n    2); }\n"})
    project.edit("add.c", "2)", "3)")
    project.record(BUILD)
    project.gate(status=1)


def test_a_check_that_passes_names_what_the_optimised_code_cannot_tell(project):
    project.edit("add.c", "  return", "  if (a > 99)\n    a = 99;\n  return")
    project.record(BUILD + " -O2")
    result = project.gate()
    assert "Open lines" in result.stdout and missed(result, "add.c") == "3"
    assert "the check leaves out 1 open line of the change" in result.stderr
    project.record(BUILD)
    assert missed(project.gate(status=1), "add.c") == "3"


def test_comments_docs_and_declarations_pass(project):
    project.record(BUILD)
    project.write({
        "add.c": "/*\n   Adds.\n */\nint add(int, int);\n" + ADD,
        "README.md": "Call add(1, 2);\n",
        "tool.py": "def main():\n    return 1\n",
        "types.h": "struct s {\n  int a;\n};\nint f(struct s *);\n#define LIMIT 3\n",
        "table.c": "const int table[] = {\n  1, 2,\n};\n",
        "types.rs": "/// fn f() { g(); }\nstruct S {\n    a: u8,\n}\n"
                    "trait T {\n    fn f(a: u8);\n}\n"
                    'const A: &str = "fn f() { g(); }";\n',
        "build/CMakeCache.txt": "", "build/generated.c": REFUND})
    assert "lines - (0/0)" in project.gate().stdout


def test_a_rust_function_that_was_not_built_is_missed(project):
    project.write({"lib.rs": "pub fn f<'a>(s: &'a str) -> char {\n    // '{'\n    use std::fmt;\n"
                             "    if s == r#\"}\"# {\n        return '}';\n    }\n    'a'\n}\n"
                             "const B: u8 = 1;\n"})
    project.record(BUILD)
    assert "lines 0.0% (0/4)" in project.gate(status=1).stdout


def test_a_submodule_is_compared_with_its_commit_at_the_revision(project, tmp_path):
    library = Checkout(tmp_path / "library")
    library.commit({"used.c": "int used(void) { return 0; }\n"})
    project.git("submodule", "add", "-q", library.path, "lib")
    project.commit()
    project.write({"lib/used.c": "int used(void) { return 0; }\n" + REFUND})
    project.record(BUILD + " lib/used.c")
    assert missed(project.gate(status=1), "lib/used.c") == "2-3"
    project.git("-C", "lib", "commit", "-qam", "More")
    project.commit()
    assert missed(project.gate("HEAD~", status=1), "lib/used.c") == "2-3"
    assert missed(project.gate("HEAD~2", status=1), "lib/used.c") == "1-3"


def test_three_dots_reach_from_the_fork_to_the_working_tree(project):
    project.git("checkout", "-qb", "feature")
    project.write({"add.c": ADD + REFUND})
    project.record(BUILD)
    project.gate("main...", status=1)


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_a_profile_from_before_the_change_is_an_error(project, cc):
    project.record(BUILD.replace("gcc", cc))
    project.edit("add.c", "a + b", "b + a")
    assert "older than the change to add.c; build, and record" in project.gate(status=2).stderr


def test_so_is_a_new_profile_of_an_old_build(project):
    project.sh(BUILD + "; touch -d '1 minute ago' program")
    project.edit("add.c", "a + b", "b + a")
    project.record("true")
    assert "older than the change" in project.gate(status=2).stderr


def test_the_times_of_a_fresh_clone_are_no_change(project):
    project.edit("add.c", "a + b", "b + a")
    project.commit()
    project.sh(BUILD)
    for name in "add.c", "main.c":
        os.utime(project.path / name, (time.time() + 100,) * 2)
    project.record("true")
    result = project.gate("HEAD~")
    assert "lines 100.0% (1/1)" in result.stdout and result.stderr == ""


def test_a_profile_of_another_project_is_an_error(project, tmp_path):
    project.record(BUILD)
    other = Checkout(tmp_path / "other")
    other.commit({"main.c": REFUND})
    assert "--map-path" in other.gate("HEAD", project.path / "Deep.data", status=2).stderr


def test_fail_under_file_names_each_file_that_is_under(project):
    project.write({"add.c": ADD + REFUND})
    project.record(BUILD)
    project.covtrace("report", "--fail-under-file", "50")
    message, = project.covtrace("report", "--fail-under", "51", "--fail-under-file", "51",
                                status=1).stderr.splitlines()
    assert "50.0% of the lines of add.c" in message
