"""Under sudo, the program runs as the user who asked, and the profile is theirs."""
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from harness import COVTRACE, ROOT
from harness.processes import Process, run, wait_until, with_private_mounts
from harness.profiles import Profile

EXAMPLE = ROOT / "tests/profiles/extension-1-dynamic.data"
USER, GROUP, OTHER_GROUP = 54321, 54322, 54323
SUDO = {"SUDO_UID": str(USER), "SUDO_GID": str(GROUP), "HOME": "/root", "USER": "root",
        "LOGNAME": "root"}
WHO = 'echo $(id -u) $(id -ru) $(id -G) $HOME $USER $LOGNAME; ./callers >/dev/null'


@pytest.fixture
def folder(kernel, root, build):
    """Unlike pytest's own, any user can enter it."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        shutil.copy(build("callers.c"), name)
        yield Path(name)


@pytest.fixture
def sudo(folder, record):
    """Runs covtrace as sudo would, on a system whose only ordinary user is alice."""
    (folder / "passwd").write_text(f"alice:x:{USER}:{GROUP}::/home/alice:/bin/sh\n")
    (folder / "group").write_text(f"alice:x:{GROUP}:\nstaff:x:{OTHER_GROUP}:alice\n")
    accounts = with_private_mounts("mount --bind passwd /etc/passwd; mount --bind group /etc/group")
    return lambda *arguments, env={}, wrapper=(), **settings: run(
        *accounts, *wrapper, *record.command(*arguments), cwd=folder, env=SUDO | env, **settings)


def owner(path):
    return path.stat().st_uid, path.stat().st_gid


def test_the_program_has_the_users_ids_groups_and_names(sudo, folder):
    assert sudo("sh", "-c", WHO).stdout \
        == f"{USER} {USER} {GROUP} {OTHER_GROUP} /home/alice alice alice\n"
    assert owner(folder / "Deep.data") == (USER, GROUP)


def test_the_program_keeps_no_capability(sudo):
    shown = sudo("sh", "-c", "grep -E 'Cap(Prm|Eff)' /proc/self/status; ./callers >/dev/null")
    assert shown.stdout.split()[1::2] == 2 * ["0" * 16]


def test_a_user_without_an_account_gets_nothing_of_roots(sudo):
    assert sudo("sh", "-c", WHO, env={"SUDO_UID": "999"}).stdout == f"999 999 {GROUP}\n"


def test_keep_root_changes_only_the_owner_of_the_profile(sudo, folder):
    words = sudo("--keep-root", "sh", "-c", WHO).stdout.split()
    assert words[:2] + words[-3:] == ["0", "0", "/root", "root", "root"]
    assert owner(folder / "Deep.data") == (USER, GROUP)


def test_the_program_is_counted_sampled_and_promoted(sudo, folder, record):
    result = sudo("-v", "-e", "page-faults/period=1/", "./callers")
    profile = Profile(folder / "Deep.data", result).check_format()
    assert profile.hits("negative", "positive") == (3, 5)
    assert profile.costs("page-faults").total() > 0
    assert result.warnings == []
    if record.engine == "auto":
        assert profile.promoted["callers"][0] > 0 and "classify" not in profile.unpromoted


def test_a_snapshot_belongs_to_the_user(folder, record):
    process = Process(*record.command(), "sh", "-c", "./callers; echo ready; read line; true",
                      cwd=folder, env=SUDO)
    try:
        process.expect("ready")
        process.signal(signal.SIGUSR1)
        wait_until((folder / "Deep.data").exists, "the snapshot")
        assert owner(folder / "Deep.data") == (USER, GROUP)
    finally:
        process.kill()


def test_a_pipe_keeps_its_owner(sudo, folder):
    os.mkfifo(folder / "pipe")
    with open(os.open(folder / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        sudo("-o", "pipe", "./callers")
        assert pipe.read().startswith(b"Mercury")
    assert owner(folder / "pipe")[0] == 0


def test_a_program_that_only_root_may_run_suggests_keep_root(sudo, folder):
    (folder / "callers").chmod(0o700)
    assert "--keep-root" in sudo("./callers", status=126).stderr


def test_the_program_does_not_start_if_root_cannot_be_given_up(sudo):
    result = sudo("sh", "-c", WHO, wrapper=["setpriv", "--bounding-set=-setuid"], status=125)
    assert f"cannot be run as user {USER}" in result.stderr and result.stdout == ""


@pytest.mark.parametrize("user", ["", "alice", "-1", "4294967295"])
def test_an_id_that_makes_no_sense_is_an_error(sudo, user):
    result = sudo("sh", "-c", WHO, env={"SUDO_UID": user}, status=125)
    assert "SUDO_UID" in result.stderr and result.stdout == ""


@pytest.mark.parametrize("line", ["keep-root = yes", "pid = 99999999"])
def test_settings_cannot_ask_for_root(sudo, folder, line):
    (folder / "covtrace.cfg").write_text(f"[record]\n{line}\n")
    result = sudo("sh", "-c", WHO, status=125)
    assert "only from the command line" in result.stderr and result.stdout == ""


def test_settings_name_only_files_that_the_user_could_write(sudo, folder):
    (folder / "covtrace.cfg").write_text("output = out/a.data\n")
    (folder / "out").mkdir()
    assert "Permission denied" in sudo("./callers", status=125).stderr
    assert "Permission denied" in run(COVTRACE, "export", "-f", "lcov", EXAMPLE, cwd=folder,
                                      env=SUDO, status=2).stderr
    os.chown(folder / "out", USER, GROUP)
    os.chown(folder / "covtrace.cfg", USER + 1, GROUP)
    assert "Permission denied" in sudo("./callers", status=125).stderr
    os.chown(folder / "covtrace.cfg", USER, GROUP)
    sudo("./callers")
    assert Profile(folder / "out/a.data").hits("negative") == 3


def test_settings_are_read_as_the_user(sudo, folder):
    (folder / "covtrace.cfg").write_text("static\n")
    (folder / "covtrace.cfg").chmod(0o600)
    assert "covtrace.cfg: Permission denied" in sudo("./callers", status=125).stderr


def test_a_program_that_sudos_path_lacks_suggests_keeping_the_users(sudo):
    assert 'sudo -E env "PATH=$PATH"' in sudo("absent-runner", status=127).stderr
