"""Files that Mercury wrote, or that are written here by the rules of its format."""
import pytest

from harness.profiles import Profile

STATIC, DYNAMIC = 1, 2


def num(value):
    groups = [value & 0x7F]
    while value := value >> 7:
        groups.insert(0, value & 0x7F | 0x80)
    return bytes(groups)


def encode(*fields):
    return b"".join(num(field) if isinstance(field, int) else num(len(field)) + field.encode()
                    for field in fields)


def mercury_file(version, coverage=DYNAMIC, kind=(0,)):
    """The runtime calls `walk` once, which calls itself 300 times. Items are in no order."""
    def only(kind, *fields):
        return fields if coverage == kind else ()

    site_file = ["walk.m"] if version == 9 else []
    coverage_bits = coverage << 10 & 0xB00 if version == 7 else coverage << 12
    header = f"Mercury deep profiler data version {version}\n".encode() + encode("./walk") + \
        b"".join(value.to_bytes(8, "little") for value in (0x108 | coverage_bits, 2, 2, 2, 2))
    return header + encode(
        100, 0, 7, 0, 2,
        4, 1, 1, 1, *only(DYNAMIC, 2, 300, 1), 0, 1,
        2, 1, 1, 0x46, 290, 30, 20,  # Exits, fails and redos.
        3, 2, 0, "runtime", "runtime", "Mercury runtime", 0, 0, "runtime", 0, 1, 1, 1, 0,
        1, 2, 0, 1, "", *site_file, 14, "c2;",
        3, 1, *kind, "walk", "walk", "walk", 2, 0, "walk.m", 10, 1, 1, 2,
        2, "t;", 1, *only(STATIC, 300), "e;", 1, *only(STATIC, 1),
        2, 2, 1, 0x102, 1, 7,  # Exits and quanta.
        1, 1, 4, *site_file, 0, "",
        4, 2, 2, 1, *only(DYNAMIC, 0), 4, 2, 0)


@pytest.mark.parametrize("version, coverage",
                         [(7, DYNAMIC), (8, DYNAMIC), (8, STATIC), (9, DYNAMIC), (9, STATIC)])
def test_each_version_is_read(tmp_path, version, coverage):
    profile = Profile(tmp_path / "walk.data")
    profile.path.write_bytes(mercury_file(version, coverage))
    walk, = [proc for proc in profile.json["procs"] if proc["name"] == "walk"]
    assert walk["calls"] == 301
    assert [point["count"] for point in walk["points"]] == [300, 1]
    assert "address" not in walk["points"][0]
    assert profile.contexts[0]["events"]["quanta"] == 7
    assert "branches 100.0% (2/2) functions 100.0% (1/1)" in profile.view("report")


def test_a_types_special_predicate_keeps_its_type_through_a_merge(tmp_path, covtrace):
    (tmp_path / "walk.data").write_bytes(mercury_file(8, kind=(2, "tree")))
    covtrace("merge", "-o", "Deep.data", "walk.data")
    assert ' special name="walk" type="tree" ' in covtrace("dump").stdout


def test_a_static_file_of_version_7_is_refused_with_the_reason(tmp_path, covtrace):
    (tmp_path / "Deep.data").write_bytes(mercury_file(7, STATIC))
    assert "version 7 file with static coverage" in covtrace("report", status=2).stderr


@pytest.fixture
def mandelbrot(shared):
    return Profile(shared("deep-data/mandelbrot.data"))


def test_the_figures_of_a_real_file_equal_deepchecks(mandelbrot):
    assert sorted((proc["name"], proc["calls"], [point["count"] for point in proc["points"]])
                  for proc in mandelbrot.json["procs"]) == \
        sorted((proc["name"], proc["calls"], proc["counts"])
               for proc in mandelbrot.deepcheck("--procs")["procs"])
    assert [(context["chain"], context["calls"], context["counts"])
            for context in mandelbrot.contexts] == \
        [(">".join(context["path"]), context["calls"], context["counts"])
         for context in mandelbrot.deepcheck("--contexts")["contexts"]]


@pytest.mark.parametrize("command", [["tree"], ["top"], ["stack"], ["annotate", "mandelbrot.m"],
                                     ["why", "mandelbrot.m:245"], ["export", "-f", "lcov"]],
                         ids=lambda command: command[0])
def test_every_view_shows_the_calls_of_escape(mandelbrot, command):
    assert "100976685" in mandelbrot.view(*command).replace(",", "")


def test_merging_a_real_file_with_itself_doubles_it(mandelbrot, covtrace, tmp_path):
    covtrace("merge", "-o", "sum.data", mandelbrot.path, mandelbrot.path)
    once, twice = mandelbrot.deepcheck(), Profile(tmp_path / "sum.data").deepcheck()
    assert twice["max"] == once["max"]
    for figure in "calls", "quanta", "point_total", "call_seqs":
        assert twice[figure] == 2 * once[figure]


def test_dump_has_a_line_for_every_item(mandelbrot):
    kinds = [line.split()[0].rstrip("0123456789") for line in mandelbrot.view("dump").splitlines()]
    expected = mandelbrot.deepcheck()
    assert {kind: kinds.count(kind) for kind in expected["max"]} == expected["max"]
    assert kinds.count("point") == expected["points"]
