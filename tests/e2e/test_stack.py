"""Stack figures, against the frame sizes that gcc's -fstack-usage gives."""
import re

import pytest

from harness.profiles import Profile


@pytest.fixture
def level():
    return "-O2"


@pytest.fixture
def program(build, level):
    return build("frames.c", flags=f"{level} -fstack-usage")


@pytest.fixture
def frame(program):
    """frame("main", "f") is the sum of those functions' frames."""
    usage = next(program.parent.glob("*.su")).read_text()
    sizes = {name: int(size) for name, size in re.findall(r":(\w+)\t(\d+)\t", usage)}
    return lambda *names: sum(sizes[name] for name in names)


def depths(profile):
    """{chain: the deepest stack with its frame on top}"""
    by_depth = sorted(profile.contexts, key=lambda context: context.get("stack_bytes", 0))
    return {context["chain"]: context.get("stack_bytes") for context in by_depth}


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_frames_have_the_sizes_that_the_compiler_gives(program, frame, record):
    profile = record(program, "calls")
    names = ["main", "small", "large", "descend"]
    assert [profile.proc(name)["frame_bytes"] for name in names] == list(map(frame, names))


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_the_totals_of_a_run(program, frame, record):
    frames = ["main", "large"] + 4 * ["small"] + 14 * ["descend"]
    profile = record(program, "calls")
    assert profile.narrowed("--under", "main").json["stack"] == {
        "frames": 20, "bytes": frame(*frames), "max_bytes": frame("main", "large", "small")}
    assert profile.json["stack"]["max_bytes"] == frame("main", "large", "small")


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_each_context_has_its_deepest_stack(program, frame, record):
    found = depths(record(program, "calls"))
    for chain in "main", "main>small", "main>large", "main>large>small":
        assert found[chain] == frame(*chain.split(">"))
    assert found["main>descend"] == frame("main") + 10 * frame("descend")


def test_stack_shows_the_deepest_stack_of_each_function(program, frame, record):
    shown = record(program, "calls").view("stack").replace(",", "")
    size = frame("descend")
    assert re.search(rf"^ +14 +{size} +{14 * size} +{frame('main') + 10 * size}  descend ",
                     shown, re.M)
    assert re.search(rf" {frame('main', 'large', 'small')}  small ", shown)
    assert re.search(r"^ +2 +12 +7\.0  descend$", shown, re.M)


def test_under_keeps_the_deepest_stack_of_what_it_chooses(program, frame, record):
    chosen = record(program, "calls").narrowed("--under", "descend")
    assert chosen.json["stack"]["max_bytes"] == frame("main", "small") + 10 * frame("descend")


@pytest.mark.many_hits
def test_deep_recursion(program, frame, record):
    assert record(program, "descend", 20000).json["stack"]["max_bytes"] \
        == frame("main", "small") + 20000 * frame("descend")


def test_an_array_of_variable_length_shows_in_the_depth_of_callees(program, frame, record):
    assert record(program, "variable").json["stack"]["max_bytes"] \
        == pytest.approx(100000 + frame("main", "variable", "small"), abs=32)


def test_a_thread_has_a_stack_of_its_own(program, frame, record):
    assert depths(record(program, "thread"))["worker>descend>small"] \
        == frame("worker", "small") + 3 * frame("descend")


def test_a_forked_child_goes_on_with_its_parents_stack(program, frame, record):
    assert record(program, "fork").json["stack"]["max_bytes"] == frame("main", "large", "small")


def test_each_label_has_its_own_deepest_stack(program, frame, record):
    script = 'for n in 2 30; do COVTRACE_LABEL=$n "$0" descend $n; COVTRACE_LABEL=$n "$0"; done'
    profile = record("sh", "-c", script, program)
    for levels in 2, 30:
        assert profile.narrowed("--label", str(levels)).json["stack"]["max_bytes"] \
            == frame("main", "small") + levels * frame("descend")


def test_merge_keeps_the_deeper_stack(program, frame, record_auto, covtrace, tmp_path):
    covtrace("merge", "-o", "sum.data", *(record_auto(program, "descend", n).path for n in (5, 2)))
    assert depths(Profile(tmp_path / "sum.data"))["main>descend"] \
        == frame("main") + 5 * frame("descend")
