"""Where one comparison of the code stands for several of the source, its values are counted."""
import re

import pytest

from harness.lines import OPTIMISED, arms_of, exported, recorded, truths
from harness.profiles import Profile
from harness.run_generator import Runs


def truth(rounds=1):
    counts, arms = truths("histograms.c")
    return ({line: count * rounds for line, count in counts.items()},
            {line: [str(int(count) * rounds) for count in all] for line, all in arms.items()})


def shown(source):
    counts, arms = truth()
    return ({line: source.lines.get(line) for line in counts},
            {line: arms_of(source, line) for line in arms})


@pytest.fixture(params=["gcc", "clang"])
def program(request, build):
    return build("lines/histograms.c", cc=request.param, flags="-O2")


@pytest.mark.parametrize("options", [[], ["--static"]], ids=["dynamic", "static"])
def test_ranges_sets_and_tables_have_their_arms(program, record_auto, covtrace, options):
    assert shown(exported(covtrace, record_auto(program, options=options))) == truth()


def test_tuned_copies_count_on(program, record_auto, covtrace):
    profile = record_auto(program, "2000000", options=["-v"], deterministic=False,
                          env={"COVTRACE_DEBUG_TUNING": "1"})
    assert "tuned" in profile.result.stderr
    assert shown(exported(covtrace, profile)) == truth(2000000)


def test_merged_runs_add_up(program, record_auto, covtrace, tmp_path):
    covtrace("merge", "-o", "sum.data", record_auto(program).path, record_auto(program, "2").path)
    assert shown(exported(covtrace, Profile(tmp_path / "sum.data"))) == truth(3)


def test_a_run_on_uprobes_leaves_them_open(program, record_auto, covtrace, bpf):
    probed = record_auto(program, options=["--engine", "uprobe"])
    covtrace("merge", "-o", "sum.data", record_auto(program).path, probed.path)
    text = covtrace("annotate", "-b", "histograms.c", "sum.data").stdout
    assert re.search(r"24 +\? +\d+  .*c <= '9'.*\n.*arms: true \? \| false \?;", text)


def test_they_are_counted_for_each_context(checkout):
    recorded(checkout, """\
#define KEPT __attribute__((noinline))
volatile int sink, low = ' ', digit = '4', high = 'x';
KEPT int is_digit(int c)
{
  return c >= '0' && c <= '9';
}
KEPT void first(void) { sink += is_digit(low) + is_digit(digit); }
KEPT void second(void) { sink += is_digit(high); }
int main(void) { first(); second(); }
""", "gcc -O2")
    assert [arms_of(checkout.sources("--under", name)["a.c"], 5) for name in ("first", "second")] \
        == [["1", "1", "1", "0"], ["1", "0", "0", "1"]]


@pytest.mark.parametrize("kind", ["signed char", "unsigned char"])
@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_a_high_byte_may_lie_on_either_side(checkout, cc, kind):
    recorded(checkout, f"""\
typedef {kind} byte;
volatile byte in[] = {{ '4', 'x', 0xe9 }};
__attribute__((noinline)) int is_digit(byte c)
{{
  return c >= '0' && c <= '9';
}}
int main(void) {{ return is_digit(in[0]) + is_digit(in[1]) + is_digit(in[2]) - 1; }}
""", f"{cc} -O2")
    assert "arms: true 2+ | false ?;  true 1 | false 1+" in \
        checkout.covtrace("annotate", "-b", "a.c").stdout


MISLEADING = {"a jump has the position of the statement before it": 4,
              "a negative value is compared without a sign": 43}


@pytest.mark.parametrize("seed", [*range(5, 17), *MISLEADING.values()])
def test_random_runs_have_no_false_hit(checkout, seed):
    runs = Runs(seed)
    source = recorded(checkout, runs.text, " ".join([*OPTIMISED[seed % len(OPTIMISED)], "-w"]))
    never_ran = [line for line, count in runs.counts.items() if not count]
    assert [line for line in never_ran if source.lines.get(line)] == []
    assert any(source.lines.get(line) == 0 for line in never_ran)
