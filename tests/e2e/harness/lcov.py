"""The rules by which genhtml 2.0 to 2.5 refuse a tracefile. Debian 12 has only lcov 1.16."""
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field


@dataclass
class Source:
    """Summed over all tests, as lcov does before it checks."""
    lines: Counter = field(default_factory=Counter)
    branches: Counter = field(default_factory=Counter)  # By line.
    arms: dict = field(default_factory=dict)  # The first count of each.
    starts: dict = field(default_factory=dict)  # By function.
    calls: Counter = field(default_factory=Counter)


def read_sources(text):
    sources = defaultdict(Source)
    for record in text.splitlines():
        kind, _, value = record.partition(":")
        fields = value.split(",")
        if kind == "TN":
            assert re.fullmatch(r"\w*", value, re.A)
        elif kind == "SF":
            source = sources[value]
        elif kind == "DA":
            source.lines[int(fields[0])] += int(fields[1])
        elif kind == "BRDA":
            arm = tuple(fields[:3])
            assert fields[3] in ("-", "0") or source.arms.get(arm) != "0", "2.5 cannot add to 0"
            if fields[3] != "-" and source.arms.get(arm, "0") == "0":
                source.arms[arm] = fields[3]
            source.branches[int(fields[0])] += int(fields[3].replace("-", "0"))
        elif kind == "FN":
            line, name = fields
            assert source.starts.setdefault(name, int(line)) == int(line), name
        elif kind == "FNDA":
            source.calls[fields[1]] += int(fields[0])
    return sources


def assert_lcov_2_accepts(text):
    for path, source in read_sources(text).items():
        assert 0 not in source.lines and set(source.calls) == set(source.starts), path
        for line, taken in source.branches.items():
            assert line in source.lines and bool(taken) == bool(source.lines[line]), (path, line)
        starts = sorted(set(source.starts.values()))
        called = {line for name, line in source.starts.items() if source.calls[name]}
        for start, end in zip(starts, starts[1:] + [max(source.lines) + 1]):
            assert start in source.lines, (path, start)
            has_run = any(source.lines[line] for line in range(start, end))
            assert (start in called) == has_run, (path, start)
