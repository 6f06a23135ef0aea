"""The time and the memory of whole commands, and tables to show them in."""
import os
import resource
import select
import shlex
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

Command = Sequence[str | Path | int]
MIB = 1 << 20
TIMEOUT = 900
SAMPLE_INTERVAL = 0.002

MEMORY_METHOD = (
    "Memory is the largest of samples taken every 2 ms: covtrace's resident private and file "
    "pages, its BPF maps (`memlock` in /proc/PID/fdinfo), the allocated size of its memfds, which "
    "hold the promoted code and counters, and the program's private pages beyond those of a "
    "native run. Pages of a map that covtrace has also mapped may count twice.")


class CommandFailed(Exception):
    pass


def run(command: Command, watch: Callable[[int], None] | None = None) -> str:
    """The command's output. `watch` is called with its process id for as long as it runs."""
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        child = subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=output, stderr=errors,
                                 start_new_session=True)
        ended, deadline = os.pidfd_open(child.pid), time.monotonic() + TIMEOUT
        try:
            while not select.select([ended], [], [], SAMPLE_INTERVAL if watch else TIMEOUT)[0]:
                if time.monotonic() > deadline:
                    raise CommandFailed(f"{shlex.join(words)[:300]} timed out")
                if watch:
                    watch(child.pid)
        finally:
            os.close(ended)
            os.killpg(child.pid, signal.SIGKILL)  # It is not reaped yet, so the id is still its.
            child.wait()
        output.seek(0)
        errors.seek(0)
        if child.returncode:
            raise CommandFailed(f"{shlex.join(words)[:300]} failed:\n{errors.read()}")
        return output.read()


def seconds(command: Command) -> float:
    start = time.perf_counter()
    run(command)
    return time.perf_counter() - start


def processor_seconds(command: Command) -> float:
    """User and system time, of all its processes. Other work on the machine changes it little."""
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    start = used()
    run(command)
    return used() - start


def median_of(rounds: int, figure: Callable[[], float]) -> float:
    return statistics.median(figure() for _ in range(rounds))


def slowdown(command: Command, native: Command) -> float:
    """One pair of runs, back to back, so that both meet the same noise."""
    return seconds(command) / seconds(native)


def _fields(path: Path) -> dict[str, str]:
    pairs = (line.partition(":") for line in path.read_text().splitlines())
    return {name: value.strip() for name, _, value in pairs}


def _resident(pid: int | str, *kinds: str) -> int:
    status = _fields(Path(f"/proc/{pid}/status"))
    return sum(int(status.get(kind, "0").split()[0]) * 1024 for kind in kinds)


def _maps_and_memfds(pid: int) -> int:
    sizes = {}
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        target = os.readlink(descriptor)
        if target == "anon_inode:bpf-map":
            info = _fields(Path(f"/proc/{pid}/fdinfo/{descriptor.name}"))
            sizes["map", int(info["map_id"])] = int(info["memlock"])
        elif target.startswith("/memfd:"):
            status = descriptor.stat()
            sizes["memfd", status.st_ino] = status.st_blocks * 512
    return sum(sizes.values())


def _peak(command: Command, sample: Callable[[int], int]) -> int:
    samples = [0]

    def watch(pid: int) -> None:
        with suppress(OSError, KeyError):  # A descriptor or a process went away meanwhile.
            samples.append(sample(pid))

    run(command, watch)
    return max(samples)


def peak_mib(command: Command, native: Command | None = None) -> float:
    """The memory that a covtrace command costs; see MEMORY_METHOD."""
    baseline = _peak(native, lambda pid: _resident(pid, "RssAnon")) if native else 0

    def sample(pid: int) -> int:
        children = [child for task in Path(f"/proc/{pid}/task").iterdir()
                    for child in (task / "children").read_text().split()]
        extra = sum(_resident(child, "RssAnon") for child in children) - baseline
        return _resident(pid, "RssAnon", "RssFile") + _maps_and_memfds(pid) + max(extra, 0)

    return _peak(command, sample) / MIB


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
