"""What markers, patterns and names leave out; and lcov's tests, and SonarQube's format."""
import re
from xml.etree import ElementTree

import pytest

from harness.lcov import assert_lcov_2_accepts, read_sources

PROGRAM = """\
#include <cassert>
namespace shop {
void dump(int n) {
  if (n)
    assert(!"dumped"); }
}
int check(int n)
{
  assert(n < 9);
  auto never = [](int k) {
    return k * 2; };
  if (n > 5)
    return never(n);
  return 0; }
int main(int argc, char **) { return check(argc); }
"""
BUILD = "g++ -g a.cpp -o program"
MISSED = [3, 4, 5, 10, 11, 13]


@pytest.fixture
def project(checkout):
    checkout.write({"a.cpp": PROGRAM})
    return checkout


@pytest.mark.parametrize("tool", ["LCOV", "GCOVR", "GCOV"])
def test_each_tools_markers_exclude(project, tool):
    for line, marker in [("shop {", "START"), ('"); }\n}', "STOP"), ("never(n);", "LINE"),
                         ("(n > 5)", "BR_LINE"), ("(int k) {", "FUNCTION")]:
        project.edit("a.cpp", line, f"{line} // {tool}_EXCL_{marker}")
    project.record(BUILD)
    assert project.missed() == {"a.cpp": []} and 12 not in project.sources()["a.cpp"].branches
    assert project.missed("--no-exclusions") == {"a.cpp": MISSED}


def test_a_region_that_never_stops_gets_a_warning(project):
    project.edit("a.cpp", "(n > 5)", "(n > 5) // LCOV_EXCL_START")
    project.record(BUILD)
    assert "a.cpp:12 starts an exclusion" in project.covtrace("report").warnings[0]


def test_patterns_and_names_exclude(project):
    project.record(BUILD)
    assert project.missed("--exclude-lines", r"^\s*(assert|return never)\b")["a.cpp"] == \
        [3, 4, 10, 11]
    source = project.sources("--exclude-branches", "assert")["a.cpp"]
    assert set(source.branches) == {4, 12} and source.lines[9] == 1
    for name in "dump", "shop::*", "_ZN4shop4dumpEi":
        assert project.missed("--exclude-function", name)["a.cpp"] == [10, 11, 13]
    assert list(project.sources("--exclude-function", "[cd]*")["a.cpp"].calls) == ["main"]


def test_settings_exclude_from_their_own_folder(project):
    project.write({"lib/b.cpp": "int b() { return 0; }\n", "docs/index": "",
                   "covtrace.cfg": "exclude = lib/\n"})
    project.record(BUILD + " lib/b.cpp")
    assert "b.cpp" not in project.covtrace("report", "../Deep.data", folder="docs").stdout


def test_lcov_2_accepts_a_brace_on_its_own_line_and_an_unused_lambda(project):
    project.record(BUILD)
    assert_lcov_2_accepts(project.covtrace("export", "-f", "lcov").stdout)
    assert sorted(project.sources()["a.cpp"].calls.values()) == [0, 0, 1, 1]


def test_lcov_has_a_test_for_each_label_and_they_add_up(project):
    project.record(BUILD, "sh", "-c", "COVTRACE_LABEL='a b*' ./program; ./program; ./program; "
                   "COVTRACE_LABEL='a big' ./program 1 2 3 4 5; true")
    exported = project.covtrace("export", "-f", "lcov").stdout
    assert_lcov_2_accepts(exported)
    tests = {re.search(r"TN:(.*)", record)[1]: read_sources(record).popitem()[1].lines
             for record in exported.split("end_of_record")[:-1]}
    assert {name: (lines[12], lines[13]) for name, lines in tests.items()} == \
        {"a_b_": (1, 0), "a_big": (1, 1), "": (2, 0)}
    project.record("true", "--once", "./program")
    assert project.covtrace("export", "-f", "lcov").stdout.startswith("TN:\n")
    project.record("true", "--static", "--label", "unit", "./program")
    assert project.covtrace("export", "-f", "lcov").stdout.startswith("TN:unit\n")


def test_sonar_has_each_line_with_its_branches(project):
    project.record(BUILD)
    xml = ElementTree.fromstring(project.covtrace("export", "-f", "sonar").stdout)
    assert (xml.tag, xml.attrib, [file.get("path") for file in xml]) == \
        ("coverage", {"version": "1"}, ["a.cpp"])
    lines = {int(line.attrib.pop("lineNumber")): line.attrib for line in xml.iter("lineToCover")}
    assert [number for number in lines if lines[number]["covered"] == "false"] == MISSED
    assert lines[12] == {"covered": "true", "branchesToCover": "2", "coveredBranches": "1"}
