"""A small project in a git repository."""
from . import COVTRACE
from .lcov import read_sources
from .processes import run


class Checkout:
    def __init__(self, path, clone_of=None):
        self.path = path
        run("git", *(["clone", "-q", clone_of.path] if clone_of else ["init", "-qb", "main"]), path)

    def write(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)

    def edit(self, name, old, new):
        text = (self.path / name).read_text()
        assert old in text
        self.write({name: text.replace(old, new)})

    def git(self, *words, **settings):
        return run("git", "-c", "user.name=A", "-c", "user.email=a@example.com",
                   "-c", "protocol.file.allow=always", *words, cwd=self.path, **settings)

    def commit(self, files={}, **settings):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-qm", "Work", **settings)

    def sh(self, script):
        return run("sh", "-ec", script, cwd=self.path)

    def covtrace(self, *arguments, folder=".", **settings):
        return run(COVTRACE, *arguments, cwd=self.path / folder, **settings)

    def record(self, build="gcc -g *.c -o program", *command, **settings):
        self.sh(build)
        return self.covtrace("-e", "none", *(command or ["./program"]), **settings)

    def gate(self, revision="HEAD", *options, **settings):
        return self.covtrace("report", "--changed", revision, "--fail-under", "100", *options,
                             **settings)

    def sources(self, *options, **settings):
        """The lcov export, by the sources' names."""
        exported = self.covtrace("export", "-f", "lcov", "--root", self.path, *options, **settings)
        return dict(read_sources(exported.stdout))

    def missed(self, *options, **settings):
        return {name: sorted(line for line, count in source.lines.items() if not count)
                for name, source in self.sources(*options, **settings).items()}
