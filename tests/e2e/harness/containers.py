"""Runs a command under runc, with what a container has by default under Docker."""
import json
import os

CAPABILITIES = ["CAP_" + name for name in """CHOWN DAC_OVERRIDE FSETID FOWNER MKNOD NET_RAW SETGID
    SETUID SETFCAP SETPCAP NET_BIND_SERVICE SYS_CHROOT KILL AUDIT_WRITE""".split()]
FORBIDDEN = """bpf perf_event_open pidfd_getfd personality kcmp process_madvise userfaultfd unshare
    setns mount umount2 io_uring_setup keyctl mbind set_mempolicy get_mempolicy move_pages
    open_by_handle_at fanotify_init""".split()
EPERM, ENOSYS = 1, 38


def _seccomp(forbidden):
    return {"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [
        {"names": [*FORBIDDEN, *forbidden], "action": "SCMP_ACT_ERRNO", "errnoRet": EPERM},
        {"names": ["clone3"], "action": "SCMP_ACT_ERRNO", "errnoRet": ENOSYS}]}


def _mount(kind, place, *options):
    return {"destination": str(place), "source": kind, "type": kind, "options": options}


def _bind(path, mode):
    return _mount("bind", path, "rbind", mode) | {"source": str(path)}


def in_container(bundle, folder, *command, user=0, forbidden=()):
    """The command that runs this one as PID 1. It sees /usr, /etc and the folder, and no more."""
    root = bundle / "root"
    root.mkdir(parents=True)
    for name in ("bin", "sbin", "lib", "lib64"):
        (root / name).symlink_to(f"usr/{name}")
    held = [] if user else CAPABILITIES
    (bundle / "config.json").write_text(json.dumps({
        "ociVersion": "1.0.2",
        "root": {"path": "root"},
        "process": {"args": [str(word) for word in command], "cwd": str(folder),
                    "env": ["PATH=/usr/bin:/usr/sbin"], "user": {"uid": user, "gid": user},
                    "capabilities": {"bounding": CAPABILITIES, "effective": held,
                                     "permitted": held}},
        "mounts": [_mount("proc", "/proc"), _mount("tmpfs", "/dev", "mode=755"),
                   _mount("tmpfs", "/dev/shm", "size=64m"), _mount("tmpfs", "/tmp", "mode=1777"),
                   _bind("/usr", "ro"), _bind("/etc", "ro"), _bind(folder, "rw")],
        "linux": {"namespaces": [{"type": kind} for kind in ("pid", "mount", "network", "ipc")],
                  "seccomp": _seccomp(forbidden)}}))
    return ["runc", "--root", bundle / "state", "run", "--bundle", bundle,
            f"covtrace-test-{os.getpid()}"]
