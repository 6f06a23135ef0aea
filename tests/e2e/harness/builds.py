"""Compiling the programs under test, each once."""
from pathlib import Path

from . import PROGRAMS, ROOT
from .processes import run

WORKLOADS = ROOT / "tests/workloads"
BUILDS = [("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O0"), ("clang", "-O2")]
BUILD_TIMEOUT = 600
CXX = {"gcc": "g++", "clang": "clang++"}


def _fingerprint(paths):
    return [(str(path), path.read_bytes()) for path in sorted(paths) if path.is_file()]


class Builder:
    def __init__(self, cache):
        self.cache = cache

    def __call__(self, *sources, flags="-O0", cc="gcc", libs=(), name=None):
        """Compiles with -g. A source is a name in programs/, or an absolute path."""
        paths = [PROGRAMS / source for source in sources]
        name = name or paths[0].stem
        if any(path.suffix == ".cpp" for path in paths):
            cc = CXX[cc]
        command = [cc, "-g", "-D_GNU_SOURCE", "-pthread", f"-I{ROOT}/include", f"-I{PROGRAMS}",
                   *flags.split(), "-o", name, *paths, *libs]
        headers = [*PROGRAMS.glob("*.h"), *PROGRAMS.glob("*.inc"), ROOT / "include/covtrace.h"]
        return self.command(*command, inputs=paths + headers) / name

    def source(self, name, text):
        """The path of a file with this text."""
        folder = self.cache.folder((name, text), lambda folder: (folder / name).write_text(text))
        return folder / name

    def command(self, *command, inputs=(), env=None):
        """Runs a command in a new folder, unless it has run before on the same input files."""
        return self.cache.folder(
            (command, env, _fingerprint(map(Path, inputs))),
            lambda folder: run(*command, cwd=folder, env=env, timeout=BUILD_TIMEOUT))

    def workload(self, name, flags="-O2", cc="gcc"):
        """One of the benchmark's programs: duk, stb or json."""
        env = {"CC": cc, "CXX": CXX[cc], "CFLAGS": f"-g {flags}"}
        folder = self.command(WORKLOADS / "build", ".", name, inputs=WORKLOADS.iterdir(), env=env)
        return folder / {"stb": "stb_codec"}.get(name, name)
