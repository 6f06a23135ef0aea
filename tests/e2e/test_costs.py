"""Samples go to the right context and address. Tests compare shares, and never the wall clock."""
import re
import signal

import pytest
from pytest import approx

from harness import COVTRACE, PROGRAMS
from harness.kernels import BACKEND
from harness.processes import ANY, run, wait_until
from harness.profiles import marks_in

LINES = marks_in(PROGRAMS / "costs.c")
FAST_CLOCK = "task-clock/period=200003/"
EVERY_FAULT = "page-faults/period=1/"
LIGHT, HEAVY = "main>take_turns>light>", "main>take_turns>heavy>"


@pytest.fixture
def program(build):
    return build("costs.c", flags="-O2")


@pytest.fixture
def sample(program, record):
    def record_sampled(events, *arguments, options=()):
        return record(program, *arguments, options=["-e", events, *options], deterministic=False)
    return record_sampled


def has_pmu():
    counted = run("perf", "stat", "-x,", "-e", "instructions", "true", status=ANY)
    return counted.status == 0 and re.search(r"^\d+,", counted.stderr, re.M)


def rows(text):
    """The cells of each line of a view."""
    return [re.split(r"  +", line.strip()) for line in text.splitlines()]


def number(cell):
    return float(re.sub(r"[,%]| ms", "", cell))


def ranking(profile, *options):
    """{function: (own cost, its share, cost with callees)}, in the order of `top`."""
    table = rows(profile.view("top", *options).split("\n\n")[1])[1:]
    return {row[5]: (number(row[0]), number(row[1]), number(row[2]))
            for row in table if len(row) == 7}


def share_of_line(profile, mark):
    shown = profile.view("annotate", "costs.c")
    return float(re.search(rf"([\d.]+)% +{LINES[mark]}  ", shown)[1])


@pytest.mark.parametrize("work", ["divide", "scramble"])
def test_three_times_the_work_for_one_caller_shows_as_three_to_one(sample, work):
    costs = sample(FAST_CLOCK, work).costs("task-clock")
    assert costs[HEAVY + work] / costs[LIGHT + work] == approx(3, rel=0.25)
    assert costs[HEAVY + work] + costs[LIGHT + work] > 0.9 * costs.total()


def test_twenty_thousand_pages_are_as_many_faults_in_the_right_contexts(sample):
    costs = sample("page-faults", "faults").costs("page-faults")
    assert (costs[LIGHT + "touch"], costs[HEAVY + "touch"]) == approx((5000, 15000), rel=0.1)
    assert costs.total() == approx(20000, rel=0.1)


def test_several_events_are_kept_apart(sample):
    profile = sample(f"task-clock,{EVERY_FAULT}", "faults")
    assert {event["name"]: event["period"] for event in profile.json["events"]} == {
        "task-clock": approx(1e6 if BACKEND == "bpf" else 4e6, rel=0.01), "page-faults": 1}
    assert profile.costs("page-faults")[HEAVY + "touch"] == approx(15000, abs=20)
    assert profile.costs("task-clock").total() > 1e6
    assert profile.view("top", "--by", "page-faults").startswith("page-faults: 20,")


def test_threads_forks_and_executed_programs_are_sampled(sample):
    costs = sample("page-faults", "family").costs("page-faults")
    expected = {"in_thread>touch": 12000, "main>start_family>in_child>touch": 4000,
                HEAVY + "touch": 15000}
    assert {chain: costs[chain] for chain in expected} == approx(expected, rel=0.1)


def test_sampling_changes_no_count(program, record):
    profile = record(program, "faults", options=["-e", f"{FAST_CLOCK},{EVERY_FAULT}"])
    assert profile.hits("touch") == 20000


@pytest.mark.parametrize("selection, chain", [
    ([], "main>phase>{}>touch"),
    (["--function", "touch", "--function", "*side"], "{}>touch"),
], ids=["traced", "untraced"])
def test_paused_samples_only_between_start_and_stop(sample, selection, chain):
    costs = sample(EVERY_FAULT, "regions", options=["--paused", *selection]).costs("page-faults")
    assert costs[chain.format("inside")] == approx(5000, abs=20)
    assert costs[chain.format("outside")] == 0


def test_paused_still_counts_everything(sample):
    assert sample(EVERY_FAULT, "regions", options=["--paused"]).hits("touch") == 15000


def test_regions_mean_nothing_without_paused(sample):
    costs = sample(EVERY_FAULT, "regions").costs("page-faults")
    assert costs["main>phase>outside>touch"] == approx(10000, abs=20)


def test_paused_warns_of_a_program_without_regions(build, record):
    profile = record(build("callers.c"), options=["-e", "task-clock", "--paused"])
    assert "no traced file has a COVTRACE_START()" in profile.result.warnings[0]


def test_time_in_the_c_library_goes_to_the_line_that_called_it(sample):
    profile = sample(FAST_CLOCK, "scramble")
    assert share_of_line(profile, "scramble") > 90
    callers = rows(profile.view("top").split("\n\n")[2])
    assert callers[0][0] == "Untraced"
    assert callers[1][2] == "scramble" and number(callers[1][1]) > 90
    untraced = sum(context.get("untraced", {}).get("task-clock", 0) for context in profile.contexts)
    assert untraced > 0.9 * profile.costs("task-clock").total()


def test_a_callback_that_has_left_by_a_tail_call_is_not_charged_for_its_caller(sample):
    costs = sample(FAST_CLOCK, "sort").costs("task-clock")  # qsort moves 2 MB in each round.
    assert costs["main>sort"] > 3 * costs["main>sort>compare"]


def test_a_fault_has_the_address_of_the_original_instruction(sample, program):
    code = run("objdump", "-d", "--disassemble=touch", program).stdout
    stores = re.findall(r"^ *(\w+):.*\tmovb +\$0x1,", code, re.M)
    busiest = rows(sample("page-faults", "faults").view("top", "--bucket", "1"))[3]
    assert busiest[3][2:] in stores
    assert busiest[4] == "touch" and busiest[5].endswith(f"costs.c:{LINES['touch']}")
    assert number(busiest[1]) > 95


def test_time_has_the_line_of_the_original_instruction(sample):
    assert share_of_line(sample(FAST_CLOCK, "divide"), "divide") > 90


def test_counting_goes_to_the_instrumentation_quanta(sample, record, shared):
    shared("deep-data/deepcheck")
    profile = sample(FAST_CLOCK, "tiny", {"uprobe": 100_000, "auto": 30_000_000}[record.engine])
    event = profile.json["events"][0]
    least_share = {"uprobe": 0.8, "auto": 0.1}[record.engine]  # A trap takes 500 times the call.
    total = event["instrumentation"] + profile.costs("task-clock").total()
    assert event["instrumentation"] > least_share * total
    assert profile.deepcheck()["instrumentation_quanta"] == event["instrumentation"] // 200003


def test_a_long_block_costs_more_than_its_counter(program, record_auto):
    profile = record_auto(program, "divide", options=["-e", FAST_CLOCK], deterministic=False)
    assert profile.json["events"][0]["instrumentation"] < 0.1 * profile.costs("task-clock").total()


def test_top_ranks_own_costs_beside_those_with_callees(sample):
    top = ranking(sample(EVERY_FAULT, "faults"))
    assert list(top)[0] == "touch"
    assert top["touch"] == approx((20000, 100, 20000), rel=0.02)
    assert (top["light"][2], top["heavy"][2]) == approx((5000, 15000), abs=20)


def test_top_hides_rows(sample):
    profile = sample(EVERY_FAULT, "faults")
    assert list(ranking(profile, "-n", "1")) == list(ranking(profile, "--min", "1000")) == ["touch"]


def test_top_ignores_a_function_in_rows_and_totals(sample):
    profile = sample(EVERY_FAULT, "faults")
    heading = profile.view("top", "--ignore", "tou*").splitlines()[0]
    total, ignored = re.match(r"page-faults: ([\d,]+)\b.* without ([\d,]+) ign", heading).groups()
    assert number(total) < 500 and number(ignored) == approx(20000, abs=20)
    assert "touch" not in profile.view("top", "--ignore", "tou*")


def test_tree_and_under_show_the_same_costs(sample):
    profile = sample(EVERY_FAULT, "faults")
    heavy = next(row for row in rows(profile.view("tree")) if "heavy" in row)
    assert number(heavy[1]) == approx(15000, abs=20)
    assert ranking(profile, "--under", "light")["touch"][0] == approx(5000, abs=20)


def test_the_default_event_depends_on_the_pmu(kernel, program, covtrace, written):
    covtrace(program, "faults")
    assert [event["name"] for event in written().json["events"]] == [
        "cycles" if has_pmu() else "task-clock"]


@pytest.mark.parametrize("event", ["cylces", "task-clock/period=0/", "page-faults:x", "rxyz"])
def test_an_unknown_event_is_an_error_before_the_program_starts(kernel, covtrace, tmp_path, event):
    result = covtrace("-e", event, "touch", "started", status=125)
    assert re.search(f"'{event}'.*available here: .*task-clock.*page-faults", result.stderr)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("event", ["instructions", "r00c0"])
def test_a_hardware_event_without_a_pmu_is_an_error(kernel, covtrace, tmp_path, event):
    if has_pmu():
        pytest.skip("this machine has a PMU")
    result = covtrace("-e", event, "touch", "started", status=125)
    assert "this machine does not count it; available here: none, task-clock" in result.stderr
    assert not list(tmp_path.iterdir())


def test_hardware_instructions_show_three_to_one(sample):
    if not has_pmu():
        pytest.skip("no PMU: `perf stat -e instructions true` counts nothing")
    costs = sample("instructions/period=100003/:u", "divide").costs("instructions:u")
    assert costs[HEAVY + "divide"] / costs[LIGHT + "divide"] == approx(3, rel=0.15)


def test_hardware_multiplexing_is_reported(sample):
    if not has_pmu():
        pytest.skip("no PMU: `perf stat -e instructions true` counts nothing")
    events = [f"{name}{mode}" for name in ("branches", "branch-misses", "cache-references",
                                           "cache-misses") for mode in (":u", "")]
    counted = run("perf", "stat", "-x,", "-e", ",".join(events), "timeout", "0.3", "sh", "-c",
                  "while :; do :; done", status=ANY).stderr
    if "not supported" in counted or counted.count(",100.00") == len(events):
        pytest.skip("this PMU lacks one of the events, or has room for all")
    assert "was multiplexed" in "".join(sample(",".join(events), "divide").json["warnings"])


def test_a_period_that_the_kernel_cannot_keep_is_reported(bpf, sample):
    """The clock fires at most every 10,000 ns."""
    profile = sample("task-clock/period=1000/", "faults")
    assert re.search(r"only \d+% of task-clock was sampled", "".join(profile.json["warnings"]))


def test_lost_samples_are_reported(bpf, program, record, start, written):
    process = start(*record.command("-e", EVERY_FAULT), program, "flood")
    process.expect("ready")
    process.signal(signal.SIGSTOP)  # Nobody empties the buffer now.
    process.send("\n")
    process.expect("done")
    process.signal(signal.SIGCONT)
    lost = int(re.search(r"warning: (\d+) samples were lost", process.wait().stderr)[1])
    assert lost + written().costs("page-faults")["main>touch"] == approx(60000, rel=0.01)


def test_an_attached_process_is_sampled(kernel, program, start, written, tmp_path):
    process = start(program, "flood")
    process.expect("ready")
    tracer = start(COVTRACE, "-e", "page-faults", "--interval", "0.05", "--pid", process.pid)
    wait_until((tmp_path / "Deep.data").exists, "the first snapshot")
    process.send("\n")
    tracer.wait()
    assert written().costs("page-faults")["main>touch"] == approx(60000, rel=0.1)
