"""Work that is done once, however many tests and pytest workers ask for it."""
import fcntl
import hashlib
import shutil


class Cache:
    def __init__(self, root):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)

    def folder(self, key, fill):
        """The folder for `key`, which `fill(folder)` fills when it is first asked for."""
        folder = self.root / hashlib.sha256(repr(key).encode()).hexdigest()[:12]
        done = folder.with_suffix(".done")
        with open(folder.with_suffix(".lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not done.exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                fill(folder)
                done.touch()
        return folder
