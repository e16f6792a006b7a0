"""A real file system, and a small one."""

import subprocess
from contextlib import suppress


class Disk:
    def __init__(self, folder):
        self.folder = folder

    def fill(self):
        with suppress(OSError), (self.folder / "filler").open("ab", buffering=0) as file:
            while True:
                file.write(bytes(2**16))

    def free(self):
        (self.folder / "filler").unlink()

    def make_read_only(self):
        subprocess.run(["mount", "-o", "remount,ro", self.folder], check=True)
