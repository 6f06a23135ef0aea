"""Blocks, arms, lines and calls of ordinary code."""


def test_lines_count_their_runs(build, record):
    assert record(build("callers.c")).hits("test", "negative", "positive", "unused") == (8, 3, 5, 0)
