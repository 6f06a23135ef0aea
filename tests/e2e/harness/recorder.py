"""Recording on one engine, with the checks that every recording must pass."""
import json
from dataclasses import asdict

from . import COVTRACE
from .kernels import PROBES
from .processes import Result, run
from .profiles import Profile, assert_no_difference


class Recorder:
    def __init__(self, cache, engine, compares=True):
        """On the ptrace backend, the engine "uprobe" stands for breakpoints."""
        self.cache = cache
        self.engine = engine
        self.compares = compares  # With the other engine.

    def command(self, *options):
        """The start of a command line, for a test that runs covtrace itself."""
        events = [] if "-e" in options else ["-e", "none"]
        engine = PROBES if self.engine == "uprobe" else self.engine
        return [COVTRACE, "--engine", engine, *events, *options]

    def once_let_go(self, count):
        """The count in a process that covtrace has let go of, which takes breakpoints out."""
        return None if (self.engine, PROBES) == ("uprobe", "breakpoint") else count

    def __call__(self, *program, options=(), wrapper=(), deterministic=True, **settings):
        """Records a program, or reuses an equal recording. `settings` are those of run().

        A deterministic program must also print what it prints natively, and give the same
        profile on both engines. `wrapper` is a command that starts covtrace.
        """
        native = deterministic and self._run([*wrapper, *program], settings)[1]
        profile = self._record(program, options, wrapper, settings)
        if deterministic:
            assert profile.result.stdout == native.stdout
            if self.engine != "uprobe" and self.compares:
                reference = Recorder(self.cache, "uprobe")
                assert_no_difference(reference._record(program, options, wrapper, settings),
                                     profile)
        return profile

    def _record(self, program, options, wrapper, settings):
        folder, result = self._run([*wrapper, *self.command(*options), "--", *program], settings,
                                   lambda folder: Profile(folder / "Deep.data").check_format())
        return Profile(folder / "Deep.data", result)

    def _run(self, command, settings, check=lambda folder: None):
        def fill(folder):
            result = run(*command, cwd=folder, **settings)
            check(folder)
            (folder / "result.json").write_text(json.dumps(asdict(result)))

        folder = self.cache.folder((command, settings), fill)
        return folder, Result(**json.loads((folder / "result.json").read_text()))
