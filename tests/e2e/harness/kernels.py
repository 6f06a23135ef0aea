"""What the kernel itself says about its features and its BPF programs."""
import ctypes
import os
import re
import struct
from pathlib import Path

import pytest

CAP_SYS_ADMIN, CAP_PERFMON, CAP_BPF = 21, 38, 39
KERNEL_TYPES = Path("/sys/kernel/btf/vmlinux")
PROGRAM_INFO = struct.Struct("16x I 4x Q 32x 16s")  # Of bpf_prog_info: the machine code and name.


def has_batched_uprobes():
    return KERNEL_TYPES.exists() and b"\0bpf_uprobe_multi_link\0" in KERNEL_TYPES.read_bytes()


def has_capability(number):
    held = re.search(r"CapEff:\s*(\w+)", Path("/proc/self/status").read_text())[1]
    return bool(int(held, 16) >> number & 1)


def can_use_bpf():
    may = has_capability(CAP_SYS_ADMIN) or has_capability(CAP_BPF) and has_capability(CAP_PERFMON)
    return may and has_batched_uprobes()


# What covtrace chooses by itself here, and that backend's engine that moves no code.
BACKEND, PROBES = ("bpf", "uprobe") if can_use_bpf() else ("ptrace", "breakpoint")


def need(is_there, what):
    """Skips a test that wants more privilege or a newer kernel. With BPF, in CI, it fails."""
    __tracebackhide__ = True  # The list of skips then has the test's own place.
    if not is_there:
        fails = os.environ.get("CI") == "true" and BACKEND == "bpf"
        (pytest.fail if fails else pytest.skip)(f"it needs {what}")


def need_root():
    __tracebackhide__ = True
    need(os.geteuid() == 0 and has_capability(CAP_SYS_ADMIN), "root")


def compiled_programs(pid):
    """{name: machine code} for the BPF programs that a process holds."""
    libbpf = ctypes.CDLL("libbpf.so.1")
    programs = {}
    for descriptor in Path(f"/proc/{pid}/fdinfo").iterdir():
        try:
            numbers = re.findall(r"^prog_id:\s*(\d+)", descriptor.read_text(), re.M)
        except FileNotFoundError:
            continue
        for number in numbers:
            code = ctypes.create_string_buffer(1 << 20)
            info = ctypes.create_string_buffer(
                PROGRAM_INFO.pack(len(code), ctypes.addressof(code), b""))
            program = libbpf.bpf_prog_get_fd_by_id(int(number))
            size = ctypes.c_uint(PROGRAM_INFO.size)
            assert libbpf.bpf_obj_get_info_by_fd(program, info, ctypes.byref(size)) == 0
            os.close(program)
            length, _, name = PROGRAM_INFO.unpack_from(info)
            programs[name.rstrip(b"\0").decode()] = code.raw[:length]
    return programs
