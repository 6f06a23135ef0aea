"""Control that goes where no table says, and tracers that come or go at odd moments."""
import pytest

from harness import COVTRACE
from harness.kernels import need_root
from harness.processes import run, wait_until


@pytest.fixture
def program(build):
    return build("detours.c", "detours.S", flags="-O2")


def first_block(profile, name):
    return profile.points("block", name)[0]["count"]


def test_a_jump_into_the_middle_of_a_block_is_exact_or_unmeasured(program, record):
    profile = record(program, "stray", deterministic=False)
    assert profile.result.stdout == "3 1\n"
    if first_block(profile, "jump_by_arithmetic") is not None:
        assert profile.hits("first_addition", "last_addition") == (1, 2)
    else:
        assert any("jump_by_arithmetic" in warning for warning in profile.result.warnings)


def test_such_a_jump_can_meet_a_signal(program, record):
    assert record(program, "stray_among_signals", deterministic=False).result.stdout == "20000\n"


def test_a_handler_may_resume_in_the_middle_of_a_caller(program, record):
    profile = record(program, "recover")
    assert profile.result.stdout == "10 11\n"
    assert profile.hits("after_fault", "returned", "recovered") == (0, 1, 2)
    assert profile.chains("leaf") == {"main>recover_from>leaf": 3}


def test_a_handler_sees_the_original_address_of_a_division(program, record):
    address, shown = record(program, "divide").result.stdout.split()
    assert address == shown


def test_a_child_that_is_forked_in_a_handler_returns_from_it(program, record):
    profile = record(program, "fork_in_handler", deterministic=False)
    assert profile.chains("leaf") == {"main>leaf": 2}
    assert first_block(profile, "spin") in (1, None)


def test_a_daemon_that_is_left_in_a_handler_returns_from_it(program, record, start):
    process = start(*record.command("--no-wait"), program, "left_in_handler")
    wait_until(process.has_ended, "covtrace to end")
    process.close_input()
    wait_until(lambda: process.stdout == "done\n", "the daemon to finish")


def test_a_restorer_without_an_unwind_table_can_be_unwound(program, record):
    frames = record(program, "bare_restorer", deterministic=False).result.stdout
    assert frames == run(program, "bare_restorer").stdout and int(frames) > 4


@pytest.mark.parametrize("first", [[], ["unshare", "--pid", "--fork"]], ids=["plain", "namespace"])
def test_a_program_can_attach_to_its_child(program, record, first):
    if first:
        need_root()
    profile = record(*first, program, "attach", deterministic=False)
    assert profile.calls("leaf") == record.once_let_go(1)
    assert any("under a debugger" in warning for warning in profile.result.warnings)


def test_what_an_unseen_thread_runs_is_unmeasured(program, record):
    profile = record(program, "unseen_thread", deterministic=False)
    assert first_block(profile, "main") == record.once_let_go(1)
    assert first_block(profile, "call_leaf") is None


def test_attaching_finds_a_tail_call_that_left_no_frame(kernel, program, start, tmp_path, written):
    process = start(program, "tail_call")
    process.expect("ready\n")
    tracer = start(COVTRACE, "-e", "none", "--interval", "0.05", "--pid", process.pid)
    wait_until((tmp_path / "Deep.data").exists, "a snapshot")
    process.close_input()
    tracer.wait()
    assert written().chains("leaf") == {"main>pass_on>wait_for_input>leaf": 1}


def test_a_32_bit_descendant_runs_and_is_named(build, record, program):
    source = build.source("old.S", ".globl _start\n_start: mov $1, %eax; mov $7, %ebx; int $128\n")
    old = build(source, flags="-m32 -nostdlib -static")
    if run("sh", "-c", f"{old}; echo $?").stdout != "7\n":
        pytest.skip("this kernel runs no 32-bit programs")
    result = record("sh", "-c", f"{program}; {old}", status=7, deterministic=False).result
    assert any("not a 64-bit program" in warning for warning in result.warnings)
