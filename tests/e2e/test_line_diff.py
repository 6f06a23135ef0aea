"""diff --lines, and the filters of plain diff."""
import re

import pytest

from harness.checkout import Checkout

SIGN = """\
int unused(void) { return 7; }
int negate(int n) {
  return -n; }
int size(int n) {
  if (n < 0)
    return negate(n);
  return n; }
"""
MAIN = "int size(int);\nint main(int c, char **v) { return size(1) + (c > 1 && !size(-1)) - 1; }\n"
BUILD = "gcc -g *.c -o program"


@pytest.fixture
def project(checkout):
    checkout.commit({"sign.c": SIGN, "main.c": MAIN, ".gitignore": "program\n*.data\n"})
    checkout.record(BUILD, "-o", "base.data", "./program", "all")
    return checkout


def diff(project, *options, files=("base.data", "Deep.data"), **settings):
    return project.covtrace("diff", "--lines", "--exclude", "main.c", *options, *files, **settings)


def rows(result):
    return [tuple(re.split(r"  +", row)) for row in result.stdout.split("\n\n")[0].splitlines()[1:]]


def test_a_dropped_test_loses_lines_a_branch_and_a_function(project):
    project.record(BUILD)
    assert rows(diff(project)) == [("lost", "function negate", "sign.c:2"),
                                   ("lost", "3 lines", "sign.c:2-3, 6"),
                                   ("lost", "branches, 2/2 to 1/2", "sign.c:5")]
    assert diff(project, "--fail-on-drop", status=1).stdout.endswith(
        "Lost 3 lines, 1 branch and 1 function. Gained 0 lines, 0 branches and 0 functions.\n")
    gained = diff(project, "--fail-on-drop", "--markdown", files=("Deep.data", "base.data"))
    assert "| gained | 3 lines | sign.c:2-3, 6 |\n" in gained.stdout


def test_lines_are_followed_through_an_edit_and_a_new_name(project):
    project.git("mv", "sign.c", "size.c")
    project.edit("size.c", "int unused(void) { return 7; }\n", "/* One */\n/* Two */\n\n")
    project.write({"new.c": "int extra(void) { return 1; }\n"})
    project.record(BUILD, "./program", "all")
    assert rows(diff(project, "--changed", "HEAD", "--fail-on-drop")) == \
        [("new, missed", "1 line", "new.c:1")]
    project.record(BUILD)
    assert ("lost", "3 lines", "size.c:4-5, 8") in rows(diff(project, "--changed", "HEAD"))


def test_the_base_may_come_from_another_checkout(project, tmp_path):
    clone = Checkout(tmp_path / "clone", project)
    clone.commit({"sign.c": "\n" + SIGN, "main.c": "\n" + MAIN})
    clone.record(BUILD)
    result = diff(clone, "--changed", "HEAD~", files=(project.path / "base.data", "Deep.data"))
    assert ("lost", "3 lines", "sign.c:3-4, 7") in rows(result)


def test_a_file_that_no_program_has_any_more_is_lost(project):
    project.write({"other.c": "int main(void) { return 0; }\n"})
    project.record("gcc -g other.c -o program")
    assert ("lost", "6 lines", "sign.c:2-7") in rows(diff(project, "--fail-on-drop", status=1))


def test_profiles_of_other_commits_are_refused(project):
    project.commit({"sign.c": "\n" + SIGN})
    project.record(BUILD)
    assert "--changed REV follows" in diff(project, status=2).stderr
    assert "BASE was not recorded" in diff(project, "--changed", "HEAD", status=2).stderr
    project.write({"sign.c": "\n\n" + SIGN})
    assert "HEAD was not recorded" in diff(project, "--changed", "HEAD~", status=2).stderr


def test_plain_diff_takes_the_filters(project):
    project.record(BUILD)
    files = "base.data", "Deep.data"
    shown = project.covtrace("diff", "--include", "sign.c", "--exclude-function", "size", *files,
                             status=1).stdout
    assert set(re.findall(r"  (\w+\.c:\d+)  ", shown)) == {"sign.c:2"}
    project.covtrace("diff", "--exclude", "*.c", *files)
    project.covtrace("diff", "--exclude-lines", ".", *files)
