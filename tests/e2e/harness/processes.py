"""Running commands with a time-out, each in a process group of its own that ends with it."""
import os
import select
import shlex
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from .kernels import need_root

TIMEOUT = 240 if "COVTRACE_TEST_HOST" in os.environ else 60  # A guest is emulated.
ANY = object()  # In place of an expected status.

# Commands to put in front of another.
WITHOUT_PRIVILEGE = ["setpriv", "--inh-caps=-all", "--bounding-set=-all"]
WITH_LEAST_PRIVILEGE = ["setpriv", "--inh-caps=-all", "--bounding-set=-all,+bpf,+perfmon"]
if os.geteuid() != 0:
    WITHOUT_PRIVILEGE = WITH_LEAST_PRIVILEGE = []


def with_private_mounts(script):
    """A command to put in front of another: runs a script first, whose mounts nobody else sees."""
    __tracebackhide__ = True
    need_root()
    return ["unshare", "--mount", "sh", "-ec", script + '\nexec "$@"', "sh"]


@dataclass
class Result:
    status: int  # 128+N after signal N, as in a shell.
    stdout: str
    stderr: str

    @property
    def warnings(self):
        return [line for line in self.stderr.splitlines() if line.startswith("covtrace: warning: ")]


def wait_until(holds, what, timeout=TIMEOUT):
    deadline = time.monotonic() + timeout
    while not holds():
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.01)


def _contents(file):
    return os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0).decode(errors="replace")


class Process:
    """A running command. Its output goes to files, so that a daemon cannot hold a pipe open."""

    def __init__(self, *command, cwd=None, env=None, pass_fds=(), is_job=False):
        """Only a job stays in this session, and so can be stopped by SIGTSTP."""
        self.command = [str(word) for word in command]
        self._stdout, self._stderr = tempfile.TemporaryFile("a+b"), tempfile.TemporaryFile("a+b")
        # pytest's variables differ from test to test, and a program might see that. With sudo's,
        # covtrace would run programs as a user who cannot reach the tests' folders.
        inherited = {name: value for name, value in os.environ.items()
                     if not name.startswith(("PYTEST_", "COVTRACE_", "SUDO_"))}
        self._child = subprocess.Popen(
            self.command, cwd=cwd, env=inherited | (env or {}), stdin=subprocess.PIPE, bufsize=0,
            stdout=self._stdout, stderr=self._stderr, pass_fds=pass_fds,
            **({"process_group": 0} if is_job else {"start_new_session": True}))
        self.pid = self._child.pid

    @property
    def stdout(self):
        return _contents(self._stdout)

    @property
    def stderr(self):
        return _contents(self._stderr)

    def has_ended(self, timeout=0):
        pidfd = os.pidfd_open(self.pid)
        try:
            return bool(select.select([pidfd], [], [], timeout)[0])
        finally:
            os.close(pidfd)

    def send(self, text):
        self._child.stdin.write(text.encode())

    def close_input(self):
        self._child.stdin.close()

    def signal(self, number):
        os.kill(self.pid, number)

    def expect(self, text):
        """Waits until the text is in the standard output."""
        wait_until(lambda: text in self.stdout or self.has_ended(), repr(text))
        assert text in self.stdout, f"ended without printing {text!r}:\n{self.stderr}"

    def wait(self, status=0, timeout=TIMEOUT):
        ended = self.has_ended(timeout)
        self.kill()
        code = self._child.returncode
        result = Result(128 - code if code < 0 else code, self.stdout, self.stderr)
        shown = f"{shlex.join(self.command)}\n{result.stderr[-4000:]}"
        assert ended, f"timed out after {timeout} s: {shown}"
        assert status is ANY or result.status == status, f"status {result.status}: {shown}"
        return result

    def kill(self):
        # Until the leader is reaped, its id can name no other group.
        if self._child.returncode is None:
            os.killpg(self.pid, signal.SIGKILL)
            self._child.wait()
            self.close_input()


def run(*command, status=0, input="", timeout=TIMEOUT, **settings):
    """Runs a command to its end and checks its status."""
    process = Process(*command, **settings)
    try:
        if input:
            process.send(input)
        process.close_input()
        return process.wait(status, timeout)
    finally:
        process.kill()


def state_of(pid):
    """The letter that ps shows, or X if the process has gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except (FileNotFoundError, ProcessLookupError):
        return "X"


def children_of(pid):
    """{name: id}"""
    ids = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return {Path(f"/proc/{child}/comm").read_text().strip(): int(child) for child in ids}
