"""Hardware events on a made-up CPU: a faked sysfs lists its PMUs, and fake_pmu.c plays them."""
import os

import pytest

from harness import COVTRACE
from harness.processes import run, with_private_mounts

HYBRID = {"cpu_core": (4, 3), "cpu_atom": (10, 3), "cstate_core": (11, 0)}
PERIOD = "/period=200003/"


@pytest.fixture
def cpus():
    """The one that plays a P-core, and the one that plays an E-core."""
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("a hybrid CPU needs two cores")
    return sorted(os.sched_getaffinity(0))[:2]


@pytest.fixture
def sample(kernel, build, cpus, tmp_path, written):
    """Gives the profile, and the events that were opened. A PMU is (type, max_precise)."""
    def record(pmus, *options, cpu=cpus[0]):
        for name, (number, max_precise) in pmus.items():
            (tmp_path / "devices" / name / "caps").mkdir(parents=True)
            (tmp_path / "devices" / name / "type").write_text(f"{number}\n")
            (tmp_path / "devices" / name / "caps/max_precise").write_text(f"{max_precise}\n")
        run(*with_private_mounts("mount --bind devices /sys/bus/event_source/devices"), "env",
            f"LD_PRELOAD={build('fake_pmu.c', flags='-O1 -shared -fPIC')}", "PMU_LOG=log",
            f"P_CPU={cpus[0]}", f"E_CPU={cpus[1]}", "taskset", "-c", cpu,
            COVTRACE, *options, build("sides.c"), cwd=tmp_path)
        return written(), sorted((tmp_path / "log").read_text().splitlines())
    return record


@pytest.mark.parametrize("event", ["cycles", "LLC-loads", "r00c0"])
@pytest.mark.parametrize("core", [0, 1], ids=["P", "E"])
def test_both_kinds_of_core_are_sampled_and_nothing_is_called_multiplexed(
        sample, cpus, event, core):
    profile, opened = sample(HYBRID, "-e", event + PERIOD, cpu=cpus[core])
    assert [line.split()[0] for line in opened] == ["atom", "core"]
    assert profile.costs(event)["main>work"] > 0 and profile.json["warnings"] == []


def test_the_default_event_is_opened_on_each_kind_of_core(sample):
    profile, opened = sample(HYBRID)
    assert [event["name"] for event in profile.json["events"]] == ["cycles"]
    assert opened == ["atom 0 precise=2", "core 0 precise=2"]


def test_an_event_that_one_kind_of_core_lacks_names_it(sample, cpus):
    profile, opened = sample(HYBRID, "-e", "branch-misses" + PERIOD, cpu=cpus[1])
    [warning] = profile.json["warnings"]
    assert opened == ["core 0x5 precise=2"]
    assert "the cores of cpu_atom do not count branch-misses" in warning


def test_precision_steps_down_for_an_event_that_refuses_it(sample):
    assert sample(HYBRID, "-e", "branches")[1] == ["atom 0x4 precise=1", "core 0x4 precise=2"]


@pytest.mark.parametrize("most, asked", [(0, 0), (1, 1), (3, 2)])
def test_precision_follows_what_the_pmu_offers(sample, most, asked):
    assert sample({"cpu": (4, most)}, "-e", "cycles")[1] == [f"core 0 precise={asked}"]


def test_an_event_that_is_kept_off_its_pmu_is_called_multiplexed(sample, cpus):
    profile, _ = sample({"cpu": (4, 0)}, "-e", "cycles", cpu=cpus[1])
    assert "cycles was multiplexed" in profile.json["warnings"][0]
