"""Runs the real command line, each call in a new process."""

import json
import os
import subprocess
import sys


class CommandLine:
    def __init__(self, home):
        self.home = home

    def start(self, *arguments, **options):
        command = [sys.executable, "-m", "warmchat", *map(str, arguments)]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            command, env=os.environ | {"WARMCHAT_HOME": str(self.home)}, **pipes | options
        )

    def run(self, *arguments, given=b""):
        with self.start(*arguments, stdin=subprocess.PIPE) as process:
            out, err = process.communicate(given, timeout=300)
        return subprocess.CompletedProcess(arguments, process.returncode, out.decode(), err.decode())

    def __call__(self, *arguments, given=b""):
        done = self.run(*arguments, "--json", given=given)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def fail(self, *arguments, status=1):
        """The one line that a failure prints."""
        done = self.run(*arguments)
        assert done.returncode == status, done.stderr
        (line,) = done.stderr.splitlines()
        return line
