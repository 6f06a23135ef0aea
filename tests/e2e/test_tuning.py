"""Busy functions get new copies while the program runs, and no count or habit shows it."""
import pytest


@pytest.fixture(params=[("gcc", "-O2"), ("clang", "-O1"), ("gcc", "-O0")], ids=" ".join)
def tuned(request, build):
    cc, flags = request.param
    return build("tuned.cpp", cc=cc, flags=flags)


def rounds_of(profile):
    return sum(map(int, profile.result.stdout.split()))


def markers_after(rounds):
    return {"usual": rounds // 16 * 15, "seldom": rounds // 16, "added": rounds * 100,
            "caught": rounds // 1024}


@pytest.mark.parametrize("scenario", ["alone", "fork", "exec", "coroutine", "threads", "sleeper",
                                      "children", "wandering", "timed"])
def test_counts_go_on_in_the_new_copies(tuned, record_auto, scenario):
    profile = record_auto(tuned, scenario, deterministic=False)
    rounds = rounds_of(profile)
    assert profile.markers == markers_after(rounds)
    assert (profile.calls("nested"), profile.calls("skewed")) == (3 * rounds, rounds)
    assert all(chain.endswith("round_of_work>nested>skewed") for chain in profile.chains("skewed"))


def test_counts_stay_exact_while_tasks_begin_sleep_and_end(build, record_auto):
    profile = record_auto(build("changeovers.c", flags="-O2"), deterministic=False,
                          env={"COVTRACE_DEBUG_TUNING": "1"})
    rounds = rounds_of(profile)
    assert profile.markers == {"usual": rounds // 16 * 15, "seldom": rounds // 16}


@pytest.mark.parametrize("readable", [4, 5, 6, 7])
def test_a_crash_in_any_round_of_an_unrolled_loop_is_exact(build, record_auto, readable):
    profile = record_auto(build("tuned.cpp", flags="-O2"), "crash", str(readable),
                          deterministic=False, status=139)
    assert profile.markers["added"] == rounds_of(profile) * 100 + readable


def test_the_counts_of_each_context_stay_its_own(build, record_auto):
    profile = record_auto(build("tuned.cpp", flags="-O0"), "fork", deterministic=False)
    rounds, chains = rounds_of(profile), profile.marker_chains("added")
    later = [count for chain, count in chains.items() if "work_until_tuned" not in chain]
    assert (later, sum(chains.values())) == ([2 * 1024 * 100], rounds * 100)


@pytest.mark.parametrize("scenario", ["shared", "reading", "spinning"])
def test_copies_stay_while_another_task_may_run_them(build, record_auto, scenario):
    profile = record_auto(build("tuned.cpp", flags="-O2"), scenario, deterministic=False)
    assert profile.markers["added"] == rounds_of(profile) * 100


@pytest.mark.parametrize("depth", [100, 5000])
def test_callers_that_return_into_a_copy_count_on(build, record_auto, depth):
    profile = record_auto(build("tuned.cpp", flags="-O2"), "deep", str(depth), deterministic=False)
    assert (profile.calls("descend"), profile.markers["added"]) == (depth + 1, 100 << 22)


def test_new_copies_see_each_new_depth_below_a_threads_window(build, record_auto):
    def depths(extra):
        profile = record_auto(build("tuned.cpp", flags="-O2"), "below", str(extra),
                              wrapper=["prlimit", f"--as={4 << 30}"], deterministic=False)
        assert profile.markers == markers_after(rounds_of(profile))
        return {context["name"]: context["stack_bytes"] for context in profile.contexts}

    plain, deeper = depths(16), depths(176)
    assert [deeper[name] - plain[name] for name in ("round_of_work", "skewed", "sum")] == [160] * 3


def test_a_function_that_must_keep_every_register_finds_its_callers(build, record_auto):
    source = build.source("kept.c", """\
#include <stdio.h>
__attribute__((noinline)) static long next(long n) { return n + 1; }
__attribute__((noinline)) long directly(long n)
{
  register long a asm("r10") = n, b asm("r11") = n;
  asm volatile("" : "+r"(a), "+r"(b));
  asm volatile("call next" : "=a"(n) : "D"(n) : "cc");
  asm volatile("" : "+r"(a), "+r"(b));
  return a == b && b + 1 == n ? n : -1;
}
long (*volatile pointer)(long) = next;
__attribute__((noinline)) long indirectly(long n) { return pointer(n) + 1; }
int main(void)
{
  long sum = 0;
  for (long i = 0; i < 30000000; i++)
    sum = indirectly(directly(sum));
  printf("%ld\\n", sum);
}
""")
    profile = record_auto(build(source, flags="-O2 -mno-red-zone"), options=["-v"],
                          deterministic=False, env={"COVTRACE_DEBUG_TUNING": "1"})
    assert (rounds_of(profile), "tuned" in profile.result.stderr) == (90000000, True)
    assert profile.chains("next") == {"main>directly>next": 30000000,
                                      "main>indirectly>next": 30000000}
