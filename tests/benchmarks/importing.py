"""Importing a large ChatGPT export through the real command line."""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from tests.benchmarks.page import Page, table
from tests.benchmarks.report import DOCS
from tests.benchmarks.window import CHINESE, WORDS

MESSAGES = 40  # in a chat
# Fields that a real export has for each message, and that are not read.
UNUSED = {
    "status": "finished_successfully",
    "weight": 1.0,
    "end_turn": True,
    "recipient": "all",
    "channel": None,
}


def measure():
    lines = [_at_size(megabytes) for megabytes in (30, 100, 300)]
    click.echo(text := table(["Export", "Messages", "Time", "Per MB", "Peak memory"], lines))
    page = Page(DOCS / "data.md")
    page.put("import", text)
    page.save()


def _at_size(megabytes):
    with TemporaryDirectory() as folder:
        _write(file := Path(folder, "conversations.json"), megabytes * 10**6)
        command, began = [sys.executable, "-c", MEASURED, "import", file, "--json"], time.perf_counter()
        done = subprocess.run(
            command, env=os.environ | {"WARMCHAT_HOME": folder}, capture_output=True, check=True
        )
        seconds, count = time.perf_counter() - began, json.loads(done.stdout)["messages"]
    peak = int(done.stderr.split()[-2]) * 1024 / 1e6
    return [
        f"{megabytes} MB",
        f"{count:,}",
        f"{seconds:.0f} s",
        f"{seconds / megabytes * 1000:.0f} ms",
        f"{peak:.0f} MB",
    ]


MEASURED = """
import atexit, sys
from warmchat.__main__ import main
atexit.register(lambda: sys.stderr.writelines(row for row in open("/proc/self/status") if "VmHWM" in row))
main()
"""


def _write(file, size):
    numbers = random.Random(0)

    def node(number):
        start = numbers.randrange(len(WORDS) - 300)
        text = (
            CHINESE * 3
            if numbers.random() < 0.1
            else " ".join(WORDS[start : start + (250 if number % 2 else 30)])
        )
        message = {"author": {"role": "assistant" if number % 2 else "user"}, "create_time": 1.7e9 + number}
        return {
            "parent": str(number - 1),
            "message": message | UNUSED | {"content": {"content_type": "text", "parts": [text]}},
        }

    with file.open("w", encoding="utf-8") as out:
        while (at := out.tell()) < size:
            chat = {
                "id": str(at),
                "title": f"Chat {at}",
                "mapping": {str(n): node(n) for n in range(MESSAGES)},
            }
            out.write(("," if at else "[") + json.dumps(chat))
        out.write("]")
