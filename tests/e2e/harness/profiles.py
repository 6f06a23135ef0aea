"""A recorded profile, seen through covtrace's exports."""
import json
import re
import sys
from collections import Counter, defaultdict
from functools import cached_property
from pathlib import Path

from . import COVTRACE, DEEPCHECK
from .processes import ANY, run

MARK = re.compile(r"(?:/\*|//) @(\w+)")


def marks_in(source):
    """The lines of a source that are named by a comment such as /* @retry */."""
    lines = Path(source).read_text(errors="replace").split("\n")
    return {name: number for number, line in enumerate(lines, 1) for name in MARK.findall(line)}


def parse_lcov(text):
    """{source: {line: count}}"""
    sources = defaultdict(Counter)
    for record in text.splitlines():
        kind, _, value = record.partition(":")
        if kind == "SF":
            lines = sources[Path("/", value).resolve()]
        elif kind == "DA":
            line, count = value.split(",")[:2]
            lines[int(line)] += int(count)
    return {source: dict(lines) for source, lines in sources.items()}


def assert_no_difference(first, second):
    difference = run(COVTRACE, "diff", first.path, second.path, status=ANY)
    assert difference.status == 0, f"{first.path} and {second.path} differ:\n" \
        f"{difference.stdout[:4000]}{difference.stderr}"


def assert_same_reach(once, counted, engine):
    """A --once profile has 1 where the other has any count.

    On uprobes an arm may be unknown, and so may the rare block in which nothing takes a probe.
    """
    def counts(profile):
        return {(point["kind"], point["address"], point.get("target")): point["count"]
                for proc in profile.procs for point in proc["points"]}

    reached = counts(once)
    unknown = {point for point, count in reached.items() if count is None and engine == "uprobe"}
    assert sum(kind != "arm" for kind, _, _ in unknown) <= 1 + len(reached) // 1000
    expected = {point: min(count, 1) for point, count in counts(counted).items()
                if count is not None and point not in unknown}
    assert 1 in expected.values()
    assert {point: reached[point] for point in expected} == expected


class Profile:
    def __init__(self, path, result=None, options=()):
        self.path = Path(path)
        self.result = result  # Of the run that recorded it.
        self._options = options

    def deepcheck(self, *options):
        return json.loads(run(sys.executable, DEEPCHECK, *options, self.path).stdout)

    def check_format(self):
        assert self.path.exists(), f"no profile at {self.path}"
        if DEEPCHECK.exists():
            self.deepcheck()
        return self

    def view(self, *command, **settings):
        """What a reading command prints for this profile: view("tree", "--under", "f")."""
        return run(COVTRACE, *command, self.path, **settings).stdout

    def narrowed(self, *options):
        """The profile with only the contexts that --label or --under keeps."""
        return Profile(self.path, self.result, options)

    @cached_property
    def json(self):
        return json.loads(self.view("export", "-f", "json", *self._options))

    @cached_property
    def lines(self):
        """{source: {line: count}}, from the lcov export."""
        return parse_lcov(self.view("export", "-f", "lcov", "--root", "/", *self._options))

    @cached_property
    def procs(self):
        """The program's functions, without the root and other procedures of covtrace's own."""
        return [proc for proc in self.json["procs"] if proc.get("object")]

    @property
    def names(self):
        return {proc["name"] for proc in self.procs}

    def proc(self, name):
        found = [proc for proc in self.procs if proc["name"] == name]
        assert len(found) == 1, f"{len(found)} functions are named {name}"
        return found[0]

    def calls(self, name):
        return self.proc(name)["calls"]

    def points(self, kind, function=None):
        procs = [self.proc(function)] if function else self.procs
        return [point for proc in procs for point in proc.get("points", [])
                if point["kind"] == kind]

    def arms(self, function):
        """The counts of a function's branch arms, smallest first."""
        return sorted(point["count"] for point in self.points("arm", function))

    @property
    def markers(self):
        counts = Counter()
        for point in self.points("marker"):
            counts[point["name"]] += point["count"]
        return dict(counts)

    @cached_property
    def contexts(self):
        """Every context but the root, each with its "name" and a "chain" such as "main>f"."""
        names = {proc["id"]: proc["name"] for proc in self.json["procs"]}
        by_id = {context["id"]: context for context in self.json["contexts"]}

        def chain(context):
            if context["parent"] is None:
                return []
            return chain(by_id[context["parent"]]) + [names[context["proc"]]]

        return [dict(context, name=names[context["proc"]], chain=">".join(chain(context)))
                for context in by_id.values() if context["parent"] is not None]

    def chains(self, function=None):
        """{chain: calls} for one function or for all, with call sites added together."""
        calls = Counter()
        for context in self.contexts:
            if function in (None, context["name"]):
                calls[context["chain"]] += context["calls"]
        return dict(calls)

    def costs(self, event):
        """{chain: own cost}, with call sites added together; 0 for any other chain."""
        costs = Counter()
        for context in self.contexts:
            costs[context["chain"]] += context["events"][event]
        return costs

    def marker_chains(self, marker):
        """{chain: count} for the contexts that reached a marker."""
        points = {proc["id"]: proc.get("points", []) for proc in self.json["procs"]}
        counts = Counter()
        for context in self.contexts:
            for point, count in zip(points[context["proc"]], context["counts"]):
                if point.get("name") == marker and count:
                    counts[context["chain"]] += count
        return dict(counts)

    def hits(self, *marks):
        """The count of a marked line, or a tuple for several. None if the line is not listed."""
        known = {name: lines.get(line) for source, lines in self.lines.items() if source.exists()
                 for name, line in marks_in(source).items()}
        counts = tuple(known[mark] for mark in marks)
        return counts[0] if len(counts) == 1 else counts

    @property
    def unpromoted(self):
        """{function: reason}, from a run with --verbose."""
        return dict(re.findall(r"^covtrace: not promoted: (.+?): (.+)$", self.result.stderr, re.M))

    @property
    def promoted(self):
        """{object: (promoted functions, all functions)}, from a run with --verbose."""
        found = re.findall(r"^covtrace: (.+): promoted (\d+) of (\d+) functions$",
                           self.result.stderr, re.M)
        return {Path(path).name: (int(some), int(total)) for path, some, total in found}
