"""report, annotate and the coverage exports: totals, gates, filters and odd sources."""
import json
import os
import re
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import ROOT
from harness.lcov import assert_lcov_2_accepts
from harness.processes import run
from harness.profiles import Profile, parse_lcov

# At -O0 every line here but the blank ones has code: 10 lines, of which 3, 6 and 7 never run.
PROGRAM = """\
int sign(int n) {
  if (n < 0)
    return -1;
  return 1;
}
int unused(void) {
  return 0; }

int main(void) {
  int sum = sign(1) + sign(2);
  return sum - 2; }
"""
TOTAL = "TOTAL lines 70.0% (7/10) branches 50.0% (1/2) functions 66.6% (2/3)"


@pytest.fixture
def project(tmp_path, kernel, covtrace):
    """Writes a source into tmp_path, builds it there, and records it as Deep.data."""
    def make(text=PROGRAM, name="a.c", cc="gcc", flags=(), options=()):
        source = tmp_path / name
        source.parent.mkdir(exist_ok=True)
        source.write_bytes(text if isinstance(text, bytes) else text.encode())
        run(cc, "-g", *flags, "-o", "program", name, cwd=tmp_path)
        covtrace("-e", "none", *options, "./program")
        return Profile(tmp_path / "Deep.data")
    return make


def total(covtrace, *options):
    return covtrace("report", *options).stdout.splitlines()[-1]


def lines(covtrace, *options):
    counts, = parse_lcov(covtrace("export", "-f", "lcov", *options).stdout).values()
    return counts


def test_report_has_the_missed_ranges_and_a_total_line(project, covtrace):
    project()
    result = covtrace("report")
    assert re.search(r"^a\.c +7/10 .* 3, 6-7$", result.stdout, re.M)
    assert result.stdout.splitlines()[-1] == TOTAL
    assert result.stderr == ""


def test_the_gates_pass_at_the_figure_and_fail_above_it(project, covtrace):
    project()
    covtrace("report", "--fail-under", "70", "--fail-under-branches", "50")
    assert "70.0% of the lines" in covtrace("report", "--fail-under", "70.1", status=1).stderr
    covtrace("report", "--fail-under-branches", "51", status=1)


def test_a_gate_fails_when_no_lines_were_measured(project, covtrace):
    project(options=["--no-coverage"])
    assert "no lines were measured" in covtrace("report", "--fail-under", "1", status=1).stderr


def test_annotate_marks_counts_branches_and_missed_lines(project, covtrace):
    project()
    rows = [row.split() for row in covtrace("annotate", "a.c").stdout.splitlines()]
    assert rows[2] == ["2", "1/2", "2", "if", "(n", "<", "0)"]
    assert rows[3] == ["#####", "3", "return", "-1;"]
    assert rows[8] == ["8"]


def commit_all(folder):
    run("git", "init", "-q", cwd=folder)
    run("git", "add", "-A", cwd=folder)
    run("git", "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-qm", "Start",
        cwd=folder)


@pytest.mark.parametrize("name", ["a.c", "my src/caf\u00e9 au lait.c", 'tab\tand"quote.c'])
def test_changed_counts_only_the_lines_in_the_diff(project, covtrace, tmp_path, name):
    project(PROGRAM.replace("-1", "-2").replace("sign(2)", "sign(3)"), name)
    commit_all(tmp_path)
    assert "lines - (0/0)" in total(covtrace, "--changed", "HEAD", "--fail-under", "100")
    project(PROGRAM, name)
    assert "lines 50.0% (1/2)" in total(covtrace, "--changed", "HEAD")
    covtrace("report", "--changed", "HEAD", "--fail-under", "60", status=1)
    assert "absent" in covtrace("report", "--changed", "absent", status=2).stderr


def test_exclusion_markers_act_in_every_view(project, covtrace):
    project(PROGRAM.replace("0)", "0) // LCOV_EXCL_BR_LINE").replace("-1;", "-1; // LCOV_EXCL_LINE")
            .replace("unused(void) {", "unused(void) { // LCOV_EXCL_START")
            .replace("\n\n", "\n// LCOV_EXCL_STOP\n"))
    assert total(covtrace) == "TOTAL lines 100.0% (7/7) branches - (0/0) functions 100.0% (2/2)"
    assert sorted(lines(covtrace)) == [1, 2, 4, 5, 9, 10, 11]
    assert "#####" not in covtrace("annotate", "a.c").stdout
    assert 'lines-valid="7"' in covtrace("export", "-f", "cobertura").stdout
    assert total(covtrace, "--no-exclusions") == TOTAL


def test_include_and_exclude_choose_sources(project, covtrace, tmp_path):
    (tmp_path / "extra.h").write_text("int extra(void) { return 0; }\n")
    project(PROGRAM + '#include "extra.h"\n', "src/a.c", flags=["-I."])
    assert "(7/11)" in total(covtrace)
    assert total(covtrace, "--exclude", "*.h") == total(covtrace, "--include", "src") == TOTAL
    assert lines(covtrace, "--include", "extra.h") == {1: 0}
    assert covtrace("report", "--root", "src").stdout.splitlines()[1].startswith("a.c ")
    exported = json.loads(covtrace("export", "-f", "json", "--exclude", "*.h").stdout)
    assert "extra" not in [proc["name"] for proc in exported["procs"]]


def test_map_path_finds_a_source_that_the_build_renamed(project, covtrace, tmp_path):
    project(flags=[f"-ffile-prefix-map={tmp_path}=/build"])
    (tmp_path / "moved").mkdir()
    (tmp_path / "a.c").rename(tmp_path / "moved/a.c")
    warning, = covtrace("report").warnings
    assert "/build/a.c" in warning and "--map-path" in warning
    result = covtrace("annotate", "--map-path", "/build=moved", "a.c")
    assert "return -1;" in result.stdout and not result.stderr


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_only_a_change_of_content_gets_a_warning(project, covtrace, tmp_path, cc):
    project(cc=cc)
    source = tmp_path / "a.c"
    source.write_bytes(PROGRAM.replace("\n", "\r\n").encode())
    os.utime(source, (time.time() + 10,) * 2)
    assert not covtrace("report").warnings
    source.write_text(PROGRAM.replace("-1", "-2"))
    os.utime(source, (0, 0))
    assert "a.c has changed" in covtrace("annotate", "a.c").warnings[0]


def test_crlf_a_bom_and_latin_1_are_shown_as_text(project, covtrace):
    text = PROGRAM.replace("-1;", "-1; /* caf\xe9 \033[2J */").replace("\n", "\r\n")
    project(b"\xef\xbb\xbf" + text.encode("latin-1"))
    shown = covtrace("annotate", "a.c").stdout
    assert "1  int sign(int n) {\n" in shown
    assert "/* caf\u00e9 \\x1b[2J */\n" in shown


def test_a_lone_cr_ends_a_line_as_it_does_for_the_compiler(project, covtrace):
    project(PROGRAM.replace("\n", "\r"))
    assert covtrace("annotate", "a.c").stdout.splitlines()[3].split() == \
        ["#####", "3", "return", "-1;"]


def test_a_source_is_found_by_another_name_of_the_file(project, covtrace, tmp_path):
    project()
    (tmp_path / "link.c").symlink_to("a.c")
    assert covtrace("annotate", "link.c").stdout == covtrace("annotate", "a.c").stdout


def test_a_pipe_in_place_of_a_source_is_not_waited_for(project, covtrace, tmp_path):
    project()
    (tmp_path / "a.c").unlink()
    os.mkfifo(tmp_path / "a.c")
    assert "a.c: not a regular file" in covtrace("annotate", "a.c").warnings[0]


@pytest.mark.parametrize("has_source", [True, False])
def test_the_summary_has_the_figures_of_the_report(project, covtrace, tmp_path, has_source):
    project()
    if not has_source:
        (tmp_path / "a.c").unlink()
    assert "reached 7 of 10 lines (70.0%), 1 of 2 branches (50.0%), 2 of 3 functions" \
        in covtrace("./program").stderr
    assert total(covtrace) == TOTAL


def test_five_missing_sources_are_named_and_the_rest_counted(project, covtrace):
    project(PROGRAM + "".join(f'#line 1 "{c}.y"\nvoid {c}(void) {{}}\n' for c in "bcdefgh"))
    warnings = covtrace("report").warnings
    assert len(warnings) == 6 and warnings[5].endswith("and 2 more sources are missing or changed")


def test_an_odd_path_and_label_stay_text_in_every_format(project, covtrace):
    odd = "<b>&\"'|\033[31m"
    profile = project(name=f"{odd}.c", options=["--label", f"{odd}\nend_of_record"])
    assert profile.json["labels"] == [f"{odd}\nend_of_record"]
    assert Path(profile.proc("sign")["file"]).name == f"{odd}.c"
    for command in ["report"], ["tree"], ["top"], ["dump"], ["why", f"{odd}.c:2"]:
        assert "\033" not in covtrace(*command).stdout
    xml = ElementTree.fromstring(covtrace("export", "-f", "cobertura").stdout)
    assert xml.find(".//class").get("filename") == "<b>&\"'|\\x1b[31m.c"
    table = [row for row in covtrace("report", "--markdown").stdout.splitlines() if "|" in row]
    assert len({len(re.findall(r"(?<!\\)\|", row)) for row in table}) == 1
    assert "<b>" not in table[2]


HANDLER = """\
struct guard { ~guard() {} };
void work() {}
[[noreturn]] void never(int n) {
  guard held;
  work();
  throw n;
}
int main(int argc, char **) {
  try {
    work();
  } catch (int) {
    if (argc > 5)
      return 1;
  } catch (long) {
    return 2;
  }
}
"""


def test_clean_ups_are_left_out_but_handlers_count(project, covtrace):
    project(HANDLER.replace("void work() {}", "int fail; void work() { if (fail) throw 1; }"),
            "a.cpp", cc="g++")
    assert {line: lines(covtrace).get(line) for line in (7, 12, 13, 15)} == \
        {7: None, 12: 0, 13: 0, 15: 0}
    assert lines(covtrace, "--exceptions")[7] == 0
    branch_lines = re.findall(r"^BRDA:(\d+)", covtrace("export", "-f", "lcov").stdout, re.M)
    assert set(branch_lines) == {"2", "12"}


def test_genhtml_reads_the_same_totals(project, covtrace, tmp_path):
    project()
    covtrace("export", "-f", "lcov", "-o", "coverage.info")
    result = run("genhtml", "--branch-coverage", "-o", "html", "coverage.info", cwd=tmp_path)
    assert re.findall(r"\((\d+ of \d+) (?:lines|functions|branches)\)", result.stdout) == \
        ["7 of 10", "2 of 3", "1 of 2"]
    assert result.stderr == ""


def test_diff_cover_reads_cobertura(project, covtrace, tmp_path):
    project(PROGRAM.replace("-1", "-2").replace("sign(2)", "sign(3)"), "src/a.c")
    commit_all(tmp_path)
    project(PROGRAM, "src/a.c")
    covtrace("export", "-f", "cobertura", "-o", "coverage.xml")
    shown = run("diff-cover", "--compare-branch", "HEAD", "coverage.xml", cwd=tmp_path).stdout
    assert "src/a.c (50.0%): Missing lines 3" in shown


@pytest.fixture(scope="module")
def real_program(build, record_auto):
    """Optimised C++, with templates, inlining and exceptions."""
    return record_auto(build.workload("json"), "1")


def test_lcov_keeps_the_rules_of_version_2(real_program):
    exported = real_program.view("export", "-f", "lcov")
    assert exported.count("end_of_record") > 10
    assert_lcov_2_accepts(exported)


def test_cobertura_keeps_the_rules_of_its_readers(real_program):
    root = real_program.json["procs"][1]["object"].rpartition("/")[0]
    xml = ElementTree.fromstring(real_program.view("export", "-f", "cobertura", "--root", root))
    classes = xml.findall("packages/package/classes/class")
    assert "nlohmann/json.hpp" in {element.get("filename") for element in classes}
    assert len({element.get("name") for element in classes}) == len(classes)
    assert abs(int(xml.get("timestamp")) - time.time()) < 600
    assert int(xml.get("lines-valid")) == len(xml.findall(".//class/lines/line"))
    for element in classes:
        methods = [(each.get("name"), each.get("signature")) for each in element.iter("method")]
        assert len(set(methods)) == len(methods)
        assert 0 <= float(element.get("branch-rate")) <= 1
    for line in xml.iterfind(".//line[@branch='true']"):
        percent, some, every = map(int, re.fullmatch(r"(\d+)% \((\d+)/(\d+)\)",
                                                     line.get("condition-coverage")).groups())
        assert percent == 100 * some // every


def test_cobertura_caps_hits_for_jenkins(covtrace):
    xml = covtrace("export", "-f", "cobertura", ROOT / "tests/profiles/extension-1-dynamic.data")
    assert f'number="11" hits="{2**31 - 1}"' in xml.stdout
