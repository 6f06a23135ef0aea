"""What callgrind, gcov and DHAT say about a program. Nothing here looks at covtrace's output."""
import json
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from .processes import run


@dataclass
class Callgrind:
    executed: Counter = field(default_factory=Counter)  # By address, as linked.
    taken: Counter = field(default_factory=Counter)  # By (conditional jump, target).
    calls: Counter = field(default_factory=Counter)  # By the names from the outermost caller on.


def _parse_callgrind(text, program):
    result = Callgrind()
    state = {}
    lines = iter(text.splitlines())
    for line in lines:
        key, _, value = line.partition("=")
        ours = state.get("ob") == str(program)
        if line.startswith("0x"):
            address, *cost = line.split()
            if ours and cost:
                result.executed[int(address, 16)] += int(cost[0])
        elif key == "calls":
            next(lines)  # The call's inclusive cost.
            result.calls[tuple(reversed(state["cfn"].split("'")))] += int(value.split()[0])
        elif key == "jcnd":
            counts, target = value.split()
            source = next(lines).split()[0]
            if ours:
                result.taken[int(source, 16), int(target, 16)] += int(counts.split("/")[0])
        else:
            state[key] = value
    return result


def callgrind(build, program, *arguments, callers=0):
    # Valgrind 3.19 gives up on clang's DWARF 5, and the symbols are enough.
    copy = build.command("strip", "--strip-debug", "-o", "copy", program, inputs=[program]) / "copy"
    folder = build.command(
        "valgrind", "--tool=callgrind", "--callgrind-out-file=out", "--dump-instr=yes",
        "--dump-line=no", "--skip-plt=no", "--collect-jumps=yes", "--compress-pos=no",
        "--compress-strings=no", "--demangle=no", f"--separate-callers={callers}",
        "--separate-recs=1", copy, *arguments)
    return _parse_callgrind((folder / "out").read_text(), copy)


def repeated_instructions(program):
    """The addresses of string instructions, which callgrind counts once for each repetition."""
    listing = run("objdump", "--disassemble", "--no-show-raw-insn", program).stdout
    return {int(address, 16) for address in re.findall(r"^ *(\w+):\trep\w* (?!ret)", listing, re.M)}


def gcov_reached(folder):
    """{(file name, line): reached} for the programs built with --coverage in a folder, and run."""
    report = run("gcov", "--json-format", "--stdout", *folder.rglob("*.gcda"), cwd=folder).stdout
    counts = Counter()
    for unit in report.splitlines():
        for source in json.loads(unit)["files"]:
            for line in source["lines"]:
                counts[Path(source["file"]).name, line["line_number"]] += line["count"]
    return {place: count > 0 for place, count in counts.items()}


def assert_lines_agree(profile, reached, share):
    """Of the lines that both list, at least this share is reached in both or in neither."""
    ours = {(source.name, line): count > 0 for source, lines in profile.lines.items()
            for line, count in lines.items()}
    common = ours.keys() & reached.keys()
    differing = sorted(place for place in common if ours[place] != reached[place])
    assert len(common) > len(reached) / 2
    assert 1 - len(differing) / len(common) >= share, differing[:50]


def dhat(build, program, *arguments):
    """[(the symbols on the stack, from the allocator outwards; blocks; bytes)]"""
    copy = build.command("strip", "--strip-debug", "-o", "copy", program, inputs=[program]) / "copy"
    folder = build.command("valgrind", "--tool=dhat", "--dhat-out-file=out", "--demangle=no",
                           "--num-callers=100", "--run-libc-freeres=no", copy, *arguments)
    report = json.loads((folder / "out").read_text())
    return [([report["ftbl"][frame].split()[1] for frame in point["fs"]], point["tbk"], point["tb"])
            for point in report["pps"]]
