"""Damaged and oversized profiles get one line and status 2, within 1 GiB of address space."""
import struct

import pytest

from harness import COVTRACE, ROOT
from harness.processes import run

WHOLE = ROOT / "tests/profiles/extension-1-recorded.data"
BYTES = WHOLE.read_bytes()
EXTENSION = BYTES.index(b"covtrace extension\n")
VERSION = EXTENSION + len(b"covtrace extension\n")
FIRST_LINE = b"Mercury deep profiler data version 8\n"
GIB = 1 << 30

COMMANDS = [["report"], ["annotate", "walk.c"], ["why", "walk.c:13"], ["top"], ["tree"], ["stack"],
            ["diff", WHOLE], ["merge", "-o", "sum.data", WHOLE], ["export", "-f", "json"], ["dump"]]


def flipped(position):
    changed = bytearray(BYTES)
    changed[position] ^= 2
    return changed


def header(calls=1, sites=1, contexts=1, procs=1):
    """With no program name, no coverage and no items."""
    return FIRST_LINE + b"\0" + struct.pack("<5Q", 0x108, calls, sites, contexts, procs) + \
        bytes([100, 0, 0, 0, 1])


def refusal(folder, *command):
    result = run("prlimit", f"--as={GIB}", COVTRACE, *command, "bad.data", cwd=folder, status=2)
    assert result.stdout == ""
    message, = result.stderr.splitlines()
    assert message.startswith("covtrace: bad.data: ")
    return message


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_every_reading_command_names_the_damage(tmp_path, command):
    run("prlimit", f"--as={GIB}", COVTRACE, *command, WHOLE, cwd=tmp_path)
    for contents, words in [
        (b"", "the file is empty"),
        (BYTES[:20], "first line is damaged"),
        (BYTES[:EXTENSION // 2], "damaged profile"),
        (BYTES[:EXTENSION], "cut short"),
        (BYTES[:-1], "cut short"),
        (flipped(EXTENSION // 2), "checksum does not match"),
        (flipped(VERSION), "damaged, or its extension version 3 is unknown"),
        (flipped(-1), "the end of its covtrace extension is changed"),
    ]:
        (tmp_path / "bad.data").write_bytes(contents)
        assert words in refusal(tmp_path, *command)


@pytest.mark.parametrize("table, power", [("calls", 30), ("sites", 28), ("contexts", 28),
                                          ("procs", 24)])
def test_what_a_header_claims_takes_no_memory(tmp_path, table, power):
    (tmp_path / "bad.data").write_bytes(header(**{table: 2 ** power + 1}))
    assert f"over the limit of 2^{power}" in refusal(tmp_path, "report")
    (tmp_path / "bad.data").write_bytes(header(**{table: 2 ** power}))
    assert "it holds 0 of its" in refusal(tmp_path, "report")


def test_a_file_over_the_limit_is_not_read(tmp_path):
    with open(tmp_path / "bad.data", "wb") as file:
        file.write(FIRST_LINE)
        file.truncate(64 * GIB + 1)
    assert "over the limit of 64 GiB" in refusal(tmp_path, "report")


def test_more_items_than_the_header_claims_are_not_kept(tmp_path):
    """Kept, these 20 million calls would take more than the cap."""
    (tmp_path / "bad.data").write_bytes(header() + bytes([2, 1, 1, 0]) * 20_000_000)
    assert "more items than the header claims" in refusal(tmp_path, "report")


def test_a_program_that_claims_a_huge_section_is_refused(build, kernel, tmp_path):
    program = bytearray(build("callers.c", flags="-O0 -gz=zlib-gnu").read_bytes())
    size = program.index(b"ZLIB") + 4
    program[size:size + 8] = struct.pack(">Q", 4 * GIB)
    (tmp_path / "program").write_bytes(program)
    (tmp_path / "program").chmod(0o755)
    result = run("prlimit", f"--as={GIB}", COVTRACE, "./program", cwd=tmp_path, status=125)
    assert "inflate beyond the limit of 64 times its size" in result.stderr
