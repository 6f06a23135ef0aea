"""covtrace.cfg: where it is found, how it is read, and what wins."""
import pytest

from harness import ROOT

PROFILE = ROOT / "tests/released/2ee7578/dynamic.data"
STRICT = "[report]\nfail-under = 100\nmarkdown = yes\n"


@pytest.fixture
def report(covtrace, tmp_path):
    def run(settings, *options, **checks):
        (tmp_path / "covtrace.cfg").write_bytes(
            settings if isinstance(settings, bytes) else settings.encode())
        return covtrace("report", *options, PROFILE, **checks)
    return run


@pytest.mark.parametrize("text", [
    STRICT,
    "\ufeff" + STRICT.replace("\n", "\r\n"),
    STRICT.replace("\n", "\r"),
    STRICT.upper(),
    STRICT.replace(" ", "\u00a0"),
    "# Ours\n\n; too\n[report] # the gate\n\n\tfail-under=100 # percent\n   markdown",
    'fail-under = 1\nmarkdown = on\n[top]\nlimit = 3\n[report]\nfail-under = "100"\n',
], ids=["clean", "bom-crlf", "cr", "upper", "no-break", "comments", "sections"])
def test_the_same_settings_however_they_are_written(report, text):
    result = report(text, status=1)
    assert result.stdout.startswith("### Coverage") and "which is under 100%" in result.stderr


def test_the_command_line_wins(report, tmp_path):
    report(STRICT, "--fail-under", "1")
    assert "###" not in report(STRICT, "--no-config").stdout
    (tmp_path / "other").write_text("markdown = no\nfail-under = 1\n")
    assert "###" not in report(STRICT, "--config", "other").stdout
    assert "absent: No such file" in report(STRICT, "--config", "absent", status=2).stderr


def test_a_choice_is_replaced_and_exclusions_add_up(report):
    assert "ledger.c" not in report("include = ledger.c", "--include", "other.c").stdout
    assert "ledger.c" not in report("exclude = ledger.c", "--exclude", "other.c").stdout
    assert "ledger.c" in report("exclude = another.c", "--exclude", "other.c").stdout


def test_the_file_is_sought_up_to_the_top_of_the_repository(covtrace, tmp_path):
    (tmp_path / "covtrace.cfg").write_text("[export]\nformat = lcov\noutput = out/a.info\n")
    (tmp_path / "out").mkdir()
    below = tmp_path / "src/deep"
    below.mkdir(parents=True)
    assert "needs -f" in covtrace("export", PROFILE, cwd=below, status=2).stderr
    (tmp_path / ".git").mkdir()
    covtrace("export", PROFILE, cwd=below)
    assert "ledger.c" in (tmp_path / "out/a.info").read_text()
    (tmp_path / "src/.git").mkdir()
    assert "needs -f" in covtrace("export", PROFILE, cwd=below, status=2).stderr


@pytest.mark.parametrize("text, words", [
    ("\n[report]\nfail_undr = 3", ":3: report has no option 'fail_undr'; the nearest is 'fail-und"),
    ("[top]\nmarkdown = yes", ":2: top has no option 'markdown'"),
    ("exlude = a", ":1: covtrace has no option 'exlude'; the nearest is 'exclude'"),
    ("[reprot]\nmissed", "no section [reprot]; did you mean 'report'?"),
    ("[report\nmissed", ":1: this is neither"),
    ("missed\nfail-under = most", ":2: --fail-under needs a percentage"),
    ("missed = maybe", ":1: missed needs yes or no"),
    ("exclude =", ":1: exclude needs a value"),
    ("exclude = 'a #b'", "lacks its closing quote"),
    ("config = other", "belongs on the command line"),
    ("exclude = " + 9000 * "a", "limit of 8192 bytes"),
    (STRICT.encode("utf-16"), "save it as UTF-8"),
], ids=lambda value: "" if len(value) > 99 or isinstance(value, bytes) else None)
def test_a_mistake_gets_its_line_and_cause(report, text, words):
    message, = report(text, status=2).stderr.splitlines()
    assert "covtrace.cfg" in message and words in message
