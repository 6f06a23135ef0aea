"""--allocations counts each allocation once, in the context that asked."""
import re
from collections import Counter

import pytest

from harness import PROGRAMS, oracles
from harness.builds import WORKLOADS
from harness.processes import run
from harness.profiles import assert_no_difference, marks_in

ON = ["--allocations"]
LINES = marks_in(PROGRAMS / "allocations.c")

# The sizes that each function asks for in one round. Each program makes three rounds.
C_REQUESTS = {
    "by_malloc": [10], "by_calloc": [21], "by_realloc_of_nothing": [30], "by_realloc": [8, 1 << 20],
    "by_reallocarray": [45], "by_memalign": [50], "by_aligned_alloc": [128],
    "by_posix_memalign": [70], "by_wide_posix_memalign": [71], "by_valloc": [90], "by_strdup": [12],
    "by_freeing_realloc": [6], "by_tail_call": [11], "by_pointer": [13], "by_callback": [17],
    "by_two_lines": [100, 300], "by_recursion": [5] * 4,
}
CXX_REQUESTS = {
    "by_new": [24], "by_array": [400], "by_nothrow": [24], "by_nothrow_array": [33],
    "by_aligned": [192], "by_aligned_array": [384], "by_string": [100], "by_vector": [4, 8],
}
RUST_REQUESTS = {"by_box": [24], "by_vector": [100], "by_zeroed": [40],
                 "by_aligned_growth": [128, 512]}


def rust_program(build, flags):
    source = PROGRAMS / "allocations.rs"
    return build.command("rustc", "-g", *flags.split(), source, inputs=[source]) / "allocations"


def three_rounds(requests):
    return {name: (3 * len(sizes), 3 * sum(sizes)) for name, sizes in requests.items()}


def allocated(profile, key=lambda context: context["chain"]):
    """{key: (allocations, bytes)}, without the contexts whose key is None."""
    blocks, sizes = Counter(), Counter()
    for context in profile.contexts:
        if context["events"]["allocations"] and key(context):
            blocks[key(context)] += context["events"]["allocations"]
            sizes[key(context)] += context["events"]["bytes"]
    return {name: (blocks[name], sizes[name]) for name in blocks}


def by_asker(profile):
    """What was allocated in and below each function whose name starts with by_."""
    return allocated(profile, lambda context: next(iter(re.findall(r"\bby_\w+", context["chain"])),
                                                   None))


def by_function(profile):
    return allocated(profile, lambda context: context["name"])


@pytest.mark.parametrize("cc, flags, libs", [
    ("gcc", "-O0", []), ("gcc", "-O2", []), ("clang", "-O2 -fno-plt", []),
    ("gcc", "-O2 -fno-pie -no-pie", []), ("gcc", "-O2 -static", []), ("gcc", "-O2 -static-pie", []),
    ("gcc", "-O2", ["-ljemalloc"]), ("gcc", "-O2", ["-l:libjemalloc_pic.a", "-lm"]),
], ids=["O0", "O2", "no-plt", "no-pie", "static", "static-pie", "jemalloc", "static-jemalloc"])
def test_each_function_of_the_malloc_family_counts_once(build, record_auto, cc, flags, libs):
    profile = record_auto(build("allocations.c", flags=flags, cc=cc, libs=libs), "family",
                          options=ON, deterministic=False)
    assert by_asker(profile) == three_rounds(C_REQUESTS)
    assert profile.result.warnings == []


def test_a_preloaded_allocator_counts(build, record_auto):
    profile = record_auto("env", "LD_PRELOAD=libjemalloc.so.2", build("allocations.c", flags="-O2"),
                          "family", options=ON, deterministic=False)
    assert by_asker(profile) == three_rounds(C_REQUESTS)


@pytest.mark.parametrize("lines", ["-g", "-g0"], ids=["traced", "untraced"])
@pytest.mark.parametrize("cc, flags", [("gcc", "-O0"), ("gcc", "-Os"), ("clang", "-O2")])
def test_an_allocator_that_wraps_another_counts_once(build, record_auto, cc, flags, lines):
    wrapper = build("heap_wrapper.c", flags=f"{flags} {lines} -shared -fPIC", cc=cc)
    profile = record_auto("env", f"LD_PRELOAD={wrapper}", build("allocations.c", flags="-O2"),
                          "family", options=ON, deterministic=False)
    assert by_asker(profile) == three_rounds(C_REQUESTS)
    assert profile.result.warnings == []


@pytest.mark.parametrize("flags, libs", [
    ("-O0", []), ("-O2", []), ("-O2 -static", []), ("-O2", ["-ljemalloc"]), ("-O0 -DOWN_NEW", []),
    ("-O2 -DOWN_NEW", []),
], ids=["O0", "O2", "static", "jemalloc", "own-O0", "own-O2"])
def test_each_form_of_new_counts_once(build, record, flags, libs):
    profile = record(build("allocations.cpp", flags=flags, libs=libs), options=ON,
                     deterministic=False)
    assert by_function(profile).items() >= three_rounds(CXX_REQUESTS).items()
    assert by_asker(profile) == three_rounds(CXX_REQUESTS)
    assert profile.result.warnings == []


@pytest.mark.parametrize("flags", ["-O0", "-O2"])
def test_so_it_does_with_llvms_library(build, record_auto, flags):
    program = build("allocations.cpp", flags=f"{flags} -stdlib=libc++", cc="clang")
    profile = record_auto(program, options=ON, deterministic=False)
    # Its strings grow in steps of 16 bytes.
    expected = three_rounds({**CXX_REQUESTS, "by_string": [112]})
    assert by_function(profile).items() >= expected.items()
    assert by_asker(profile) == expected
    assert profile.result.warnings == []


def test_an_allocator_that_is_left_untraced_counts_the_same(build, record_auto):
    profile = record_auto(build("allocations.cpp", flags="-O2 -DOWN_NEW"), deterministic=False,
                          options=[*ON, "--function", "by_*"])
    assert by_function(profile) == three_rounds(CXX_REQUESTS)


@pytest.mark.parametrize("options", [[], ["--function", "by_*"]], ids=["traced", "untraced"])
@pytest.mark.parametrize("flags", ["-Copt-level=0", "-O", "-Copt-level=0 --cfg=own"])
def test_rusts_allocator_counts_once(build, record_auto, flags, options):
    profile = record_auto(rust_program(build, flags), options=ON + options, deterministic=False)
    assert by_asker(profile) == three_rounds(RUST_REQUESTS)
    assert by_function(profile).items() >= three_rounds(RUST_REQUESTS).items()
    assert not [warning for warning in profile.result.warnings if "alloc" in warning]


# DHAT takes a request for nothing as one byte, and Duktape makes a few.
@pytest.mark.parametrize("name, arguments, most_empty",
                         [("json", [1], 0), ("duk", [WORKLOADS / "duk_bench.js", 1], 50)])
def test_real_programs_agree_with_dhat(build, record_auto, name, arguments, most_empty):
    program = build.workload(name)
    profile = record_auto(program, *arguments, options=ON, deterministic=False)
    stacks = oracles.dhat(build, program, *arguments)
    events = [context["events"] for context in profile.json["contexts"]]
    assert sum(event["allocations"] for event in events) == sum(stack[1] for stack in stacks) > 1000
    assert 0 <= sum(stack[2] for stack in stacks) - sum(event["bytes"] for event in events) \
        <= most_empty


def test_each_function_of_json_agrees_with_dhat(build, record_auto):
    program = build.workload("json", "-O0")  # Tail calls and inlining leave no frames for DHAT.
    profile = record_auto(program, 1, options=ON, deterministic=False)
    symbols = {proc["id"]: proc.get("symbol", proc["name"]) for proc in profile.procs
               if "/include/c++/" not in proc["file"]}
    expected = {}
    for stack, blocks, size in oracles.dhat(build, program, 1):
        names = (frame.removesuffix(".cold") for frame in stack)
        if asker := next((name for name in names if name in symbols.values()), None):
            before = expected.get(asker, (0, 0))
            expected[asker] = before[0] + blocks, before[1] + size
    assert allocated(profile, lambda context: symbols[context["proc"]]) == expected


class TestProcesses:
    @pytest.fixture
    def program(self, build):
        return build("allocations.c", flags="-O2")

    def test_the_context_is_the_chain_that_asked(self, program, record):
        found = allocated(record(program, "family", options=ON))
        assert found["main>family>by_strdup"] == (3, 36)
        assert found["main>family>by_tail_call"] == (3, 33)
        assert found["main>family>by_callback"] == (3, 51)

    def test_threads_lose_nothing(self, program, record):
        found = allocated(record(program, "threads", options=ON))
        assert found["worker>by_malloc"] == (8000, 80000)
        assert found["worker>by_realloc_of_nothing"] == (8000, 240000)

    def test_a_forked_child_counts_only_what_follows(self, program, record):
        assert by_asker(record(program, "forks", options=ON)) == {"by_malloc": (1 + 2, 30),
                                                                  "by_calloc": (4, 84)}

    def test_a_launchers_allocations_are_left_out(self, program, record_auto):
        profile = record_auto("sh", "-c", f"{program} family; {program} family", options=ON)
        assert sum(context["events"]["allocations"] for context in profile.json["contexts"]) \
            == 2 * 3 * sum(map(len, C_REQUESTS.values()))

    def test_a_killed_program_keeps_its_counts(self, program, record_auto):
        assert by_asker(record_auto(program, "killed", options=ON, status=137)) \
            == {"by_calloc": (1, 21)}

    def test_handlers_unwind_through_the_hooks_and_change_no_count(self, program, record_auto):
        profile = record_auto(program, "interrupted", options=ON, deterministic=False)
        rounds, lost_backtraces = map(int, profile.result.stdout.split())
        assert lost_backtraces == 0
        assert by_asker(profile) == {"by_realloc_of_nothing": (rounds, 30 * rounds)}

    def test_the_first_traced_code_may_come_while_threads_allocate(self, build, record_auto):
        host = build("allocations.c", flags="-O2 -g0", name="host")
        library = build("allocations.c", flags="-O2 -shared -fPIC", name="liballocations.so")
        profile = record_auto("env", host, "late", library, options=ON, deterministic=False)
        assert allocated(profile) == {"worker>by_malloc": (100, 1000),
                                      "worker>by_realloc_of_nothing": (100, 3000)}

    @pytest.mark.parametrize("option", ["--static", "--no-coverage", "--markers"])
    def test_any_mode_with_contexts_will_do(self, program, record, option):
        assert by_asker(record(program, "family", options=[*ON, option])) \
            == three_rounds(C_REQUESTS)

    def test_a_transparent_function_allocates_for_its_caller(self, program, record_auto):
        found = by_function(record_auto(program, "family",
                                        options=[*ON, "--transparent", "by_strdup"]))
        assert found["family"] == (3, 36) and "by_strdup" not in found

    def test_the_sums_are_exact_at_the_memory_cap(self, program, record_auto):
        profile = record_auto(program, "family", options=[*ON, "--max-memory", "1K"],
                              deterministic=False)
        assert "memory cap" in profile.result.stderr
        assert sum(context["events"]["bytes"] for context in profile.json["contexts"]) \
            == 3 * sum(map(sum, C_REQUESTS.values()))


def test_rusts_allocator_counts_once_at_the_memory_cap(build, record_auto):
    def total(*options):
        profile = record_auto(rust_program(build, "-O"), options=[*ON, *options],
                              deterministic=False)
        assert ("memory cap" in profile.result.stderr) == bool(options)
        return sum(context["events"]["allocations"] for context in profile.json["contexts"])
    assert total("--max-memory", "1K") == total() >= 3 * sum(map(len, RUST_REQUESTS.values()))


@pytest.mark.parametrize("source, flags, scenario", [
    ("allocations.c", "-O2", "threads"), ("allocations.c", "-O2", "forks"),
    ("allocations.c", "-O2 -static", "family"), ("allocations.cpp", "-O2 -DOWN_NEW", "failing")])
def test_both_backends_agree(bpf, build, record_auto, source, flags, scenario):
    first, second = (allocated(record_auto(build(source, flags=flags), scenario,
                                           options=[*ON, "--backend", backend],
                                           deterministic=False))
                     for backend in ("bpf", "ptrace"))
    assert first == second != {}


def test_programs_that_are_released_and_come_back_keep_their_allocators(build, record_auto):
    program = build("allocations.cpp", flags="-O2 -DOWN_NEW")
    script = f"for p in a b c d; do cp {program} $p; done; for p in a b c d a b c d; do ./$p; done"
    profile = record_auto("sh", "-c", script, options=[*ON, "--verbose"], deterministic=False)
    assert profile.result.stderr.count("/a: promoted") == 2
    assert by_asker(profile) == three_rounds({name: 8 * sizes
                                              for name, sizes in CXX_REQUESTS.items()})


def test_coverage_is_the_same_without_the_option(build, record_auto):
    program = build("allocations.cpp", flags="-O2 -DOWN_NEW")
    plain = record_auto(program)
    assert_no_difference(plain, record_auto(program, options=ON))
    assert plain.json["events"] == []


class TestWhatIsNotCounted:
    def test_requests_that_must_fail_are_left_out_and_told(self, build, record_auto):
        profile = record_auto(build("allocations.c", flags="-O2"), "refused", options=ON)
        assert by_asker(profile) == {}
        assert "leave out 2 requests for more memory" in profile.result.stderr

    @pytest.mark.parametrize("flags", ["-O2", "-O2 -static"])
    def test_bad_alloc_is_thrown_through_the_hooks(self, build, record_auto, flags):
        profile = record_auto(build("allocations.cpp", flags=flags), "failing", options=ON)
        found = by_asker(profile)
        assert profile.result.stdout == "caught\n" * 3
        assert found.pop("by_failing")[1] < 1 << 20  # What throwing and printing take.
        assert found == three_rounds(CXX_REQUESTS)

    def test_an_inlined_allocator_is_named(self, build, record_auto):
        program = build("allocations.cpp", flags="-O2 -DOWN_NEW -DINLINED_NEW")
        assert "where operator new was inlined" in record_auto(program, options=ON).result.stderr

    def test_an_allocator_with_no_room_for_a_hook_is_named(self, build, record_auto):
        wrapper = build("heap_wrapper.c", flags="-O2 -g0 -DCRAMPED -shared -fPIC")
        profile = record_auto("env", f"LD_PRELOAD={wrapper}", build("allocations.c", flags="-O2"),
                              options=ON)
        assert re.search("through pvalloc .* no room for a hook", profile.result.stderr)

    def test_a_sanitizers_own_strdup_is_named(self, build, record_auto):
        program = build("allocations.c", flags="-O2 -fsanitize=address")
        profile = record_auto("env", "ASAN_OPTIONS=detect_leaks=0", program, "sanitized",
                              options=ON)
        assert by_asker(profile) == {"by_malloc": (1, 10)}
        assert re.search("through strdup .*libasan.* are not counted", profile.result.stderr)

    def test_a_stripped_static_program_has_no_figures(self, build, record_auto):
        profile = record_auto(build("allocations.c", flags="-O2 -static -s"), "family", options=ON,
                              deterministic=False)
        assert profile.json["events"] == []
        assert "it has no symbol of an allocator" in profile.result.stderr

    def test_once_is_refused(self, covtrace):
        assert "--once has not" in covtrace(*ON, "--once", "true", status=125).stderr

    def test_attaching_is_refused(self, covtrace, start):
        refusal = covtrace(*ON, "--pid", start("sleep", "60").pid, status=125)
        assert "cannot join a running process" in refusal.stderr


class TestViews:
    @pytest.fixture
    def profile(self, build, record_auto):
        return record_auto(build("allocations.c", flags="-O2"), "family", options=ON)

    def test_top_ranks_by_either(self, profile):
        def first(event):
            return profile.view("top", "--by", event).splitlines()[3].split()
        assert first("bytes")[::5] == [f"{3 * (8 + (1 << 20)):,}", "by_realloc"]
        assert first("allocations")[::5] == ["12", "by_recursion"]

    def test_tree_adds_up_the_callees(self, profile):
        [row] = [row for row in profile.view("tree", "--by", "bytes").splitlines()
                 if "main" in row.split()]
        assert f"{3 * sum(map(sum, C_REQUESTS.values())):,}" in row.split()

    def test_annotate_shows_each_lines_amount(self, profile):
        rows = re.findall(r"([\d,]+) +[\d.]+% +(\d+)  ",
                          profile.view("annotate", "--by", "bytes", "allocations.c"))
        amounts = {int(line): amount for amount, line in rows}
        assert (amounts[LINES["hundred"]], amounts[LINES["three_hundred"]]) == ("300", "900")

    def test_folded_stacks_end_at_the_caller(self, profile):
        assert "main;family;by_strdup 36" \
            in profile.view("export", "-f", "folded", "--by", "bytes").splitlines()

    def test_pprof_has_both_with_their_units(self, profile, tmp_path):
        profile.view("export", "-f", "pprof", "-o", tmp_path / "out")
        for event, expected in ("allocations", "6"), ("bytes", "1200B"):
            listing = run("go", "tool", "pprof", "-top", "-nodefraction=0", "-sample_index", event,
                          *["-unit=B"] * (event == "bytes"), tmp_path / "out").stdout
            assert re.search(r"^ *(\S+) .* by_two_lines$", listing, re.M)[1] == expected

    def test_mercurys_fields_have_allocations_and_whole_words(self, build, record_auto):
        profile = record_auto(build("allocations.c"), "family", options=ON)
        fields = re.findall(r"^csd.* allocs=(\d+) words=(\d+)", profile.view("dump"), re.M)
        assert sorted((int(allocs), int(words)) for allocs, words in fields) \
            == sorted((count, -(-size // 8)) for count, size in three_rounds(C_REQUESTS).values())

    def test_merging_adds_them(self, profile, covtrace, written):
        covtrace("merge", "-o", "Deep.data", profile.path, profile.path)
        assert by_function(written())["by_two_lines"] == (12, 2400)
        assert written().json["warnings"] == []

    def test_merging_tells_of_a_run_without_them(self, profile, build, record_auto, covtrace,
                                                 written):
        plain = record_auto(build("allocations.c", flags="-O2"), "family")
        covtrace("merge", "-o", "Deep.data", plain.path, profile.path)
        assert "only some of the merged runs" in written().json["warnings"][0]
        assert "record with --allocations" \
            in covtrace("top", "--by", "bytes", plain.path, status=2).stderr

    def test_the_page_has_them(self, profile, show):
        page = show(profile.path, view="functions", by="bytes")
        assert page.table()["by_two_lines"]["Own"] == "1,200"
        page = show(profile.path, view="flame", by="allocations")
        page.click(".frame", "by_recursion")
        assert page.texts(".frame span") == ["all", "main", "family", "by_recursion ↻"]
        assert page.texts(".frame small")[3].startswith("12")
