"""A small file system that can really be filled."""

import os
import subprocess
from pathlib import Path

SIZE = "256m"


class Disk:
    """A tmpfs. Its mount namespace lasts as long as this process's pipe, so no end leaves it mounted."""

    def __init__(self, folder):
        folder.mkdir()
        rights = [] if os.geteuid() == 0 else ["--map-root-user"]
        script = f'mount -t tmpfs -o size={SIZE} tmpfs "$0" && echo mounted && exec cat'
        self._keeper = subprocess.Popen(
            ["unshare", *rights, "--mount", "sh", "-c", script, folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.mounted = self._keeper.stdout.readline() == b"mounted\n"
        self.path = Path(f"/proc/{self._keeper.pid}/root{folder}") if self.mounted else folder

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._keeper.communicate()

    def fill(self):
        """To the last block. Nothing else may write meanwhile."""
        assert self.mounted
        # RocksDB sets room aside for its log, which not every file system can do.
        for log in self.path.rglob("*.log"):
            os.truncate(log, log.stat().st_size)
        space = os.statvfs(self.path)
        with (self.path / "filler").open("wb") as filler:
            if space.f_bavail > 0:
                os.posix_fallocate(filler.fileno(), 0, space.f_bavail * space.f_frsize)

    def free(self):
        (self.path / "filler").unlink()
