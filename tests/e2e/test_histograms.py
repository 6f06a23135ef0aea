"""Where one comparison of the code stands for several of the source, its values are counted."""
import re

import pytest

from harness.lines import arms_of, assert_right_or_open, compiler_for, exported, recorded, truths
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


RANGES = """\
volatile int sink, in[] = {{ {inputs} }};
static inline void kind(int c)
{{
  if (c >= 'a' && c <= 'c')
    sink += 1;
  else if (c >= 'd' && c <= 'f')
    sink *= 3;
  else if (c >= 'g' && c <= 'i')
    sink ^= 9;
}}
__attribute__((noinline)) void pass(int x) {{ kind({argument}); }}
int main(void) {{ pass(in[0]); pass(in[1]); pass(in[2]); }}
"""


@pytest.mark.parametrize("cc", ["gcc -O2", "gcc -Os", "clang -O2"])
@pytest.mark.parametrize("argument, inputs",
                         [("x - 3", "'d', 'e', 'h'"), ("x + 1", "'`', 'b', 'c'")])
def test_what_an_inlining_caller_adds_moves_no_count(checkout, cc, argument, inputs):
    source = recorded(checkout, RANGES.format(argument=argument, inputs=inputs), cc)
    assert source.lines[4] == 3
    assert_right_or_open(source, {5: 2, 7: 1, 9: 0})


def test_a_range_whose_start_was_subtracted_far_back_is_not_read_from_0(checkout):
    source = recorded(checkout, """\
volatile int sink, in;
__attribute__((noinline)) int g(int c)
{
  if ((c >= 9 && c <= 11) || (c >= 5 && c <= 7) || (c == 7 || c == 8))
    sink *= 5;
  if ((c >= 9 && c <= 11) && c == 3)
    sink *= 6;
  else if (c != 5 && c != 6)
    sink *= 7;
  return c;
}
int main(void) { for (in = 0; in < 10; in++) g(in); }
""", "gcc -Os")
    assert source.lines[4] == 10
    assert_right_or_open(source, {5: 5, 7: 0, 9: 8})


def test_a_select_on_a_masked_value_is_not_one_of_its_tests(checkout):
    recorded(checkout, """\
volatile int sink, in;
__attribute__((noinline)) int g(int c)
{
  if (c == 6 || c == 7)
    sink *= 6;
  if ((c != 2 && c != 3) && c > 2 || (c >= 8 && c <= 10))
    return 9;
  return c;
}
int main(void) { in = 3; g(in); in = 6; g(in); }
""", "clang -Os -w")
    text = checkout.covtrace("annotate", "-b", "a.c").stdout
    assert re.search(r"c != 2.*\n.*arms: true (2|[12]\+|\?) \| false (0|\?);", text)


REGISTERS = [("rax", "al"), ("rbx", "bl"), ("rcx", "cl"), ("rdx", "dl"), ("rsi", "sil"),
             ("rdi", "dil"), ("rbp", "bpl"), *((f"r{n}", f"r{n}b") for n in range(8, 16))]


def crowded_program():
    """It checks a range in each register, while all of them and the red zone are in use."""
    saved = ["rbx", "rbp", "r12", "r13", "r14", "r15"]
    code = [*(f"push %{name}" for name in saved), "movq $77, -40(%rsp)", "movq $99, -48(%rsp)",
            *(f"mov ${50 + n}, %{name}" for n, (name, _) in enumerate(REGISTERS))]
    for n, (name, byte) in enumerate(REGISTERS):
        operand = (name, byte)[n % 2]
        code += [f"sub $48, %{operand}", f"cmp $9, %{operand}", "ja 1f", f"inc %{name}",
                 f"1: jmp {n + 2}f", f"{n + 2}:"]
    code += [*(f"imul $31, %rax; add %{name}, %rax" for name, _ in REGISTERS[1:]),
             "add -40(%rsp), %rax", "add -48(%rsp), %rax",
             *(f"pop %{name}" for name in reversed(saved)), "ret"]
    return f"""\
#include <stdio.h>
__attribute__((naked, noipa)) long crowded(void) {{ __asm__("{'; '.join(code)}"); }}
int main(void) {{ printf("%ld\\n", crowded()); }}
"""


def test_they_leave_registers_and_the_red_zone_alone(checkout):
    checkout.write({"a.c": crowded_program()})
    traced = checkout.record("gcc -O2 -g a.c -o program")
    assert traced.stdout == checkout.sh("./program").stdout
    filled = re.findall(r"bin=(\d+) failed=0 held=1", checkout.covtrace("dump").stdout)
    assert filled == ["48"] * 8 + ["58"] * 7


MISLEADING = {"a jump has the position of the statement before it": 4,
              "a negative value is compared without a sign": 43}


@pytest.mark.parametrize("seed", [*range(5, 17), *MISLEADING.values()])
def test_random_runs_have_no_false_hit(checkout, seed):
    runs = Runs(seed)
    source = recorded(checkout, runs.text, f"{compiler_for(seed)} -w")
    never_ran = [line for line, count in runs.counts.items() if not count]
    assert [line for line in never_ran if source.lines.get(line)] == []
    assert any(source.lines.get(line) == 0 for line in never_ran)
