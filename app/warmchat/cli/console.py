"""Helpers that the commands share: opening the app, printing text and JSON, progress and Ctrl+C."""

import json
import re
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import click

from warmchat.base.paths import Paths
from warmchat.base.progress import Progress
from warmchat.chat.app import App
from warmchat.messages.text import LONE_SURROGATE
from warmchat_storage.errors import NoRoomError

CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def open_app() -> App:
    """Open the app for the current command. It is closed when the command ends."""
    return click.get_current_context().with_resource(_opened())


@contextmanager
def _opened() -> Iterator[App]:
    with closing(App(Paths.default())) as app:
        yield app
        if app.backup_service.is_needed:
            with suppress(NoRoomError):  # no room for a backup; `doctor` shows the age of the last one
                app.backup_service.do_daily()


def emit(as_json: bool, data: object, text: str) -> None:
    """Print `data` as JSON if `as_json` is set, and otherwise print `text`."""
    if as_json:
        text = json.dumps(data, ensure_ascii=False)  # escaped below if a file name is not valid Unicode
        click.echo(json.dumps(data) if LONE_SURROGATE.search(text) else text)
    elif text:
        show(text + "\n")


def note(*sentences: str) -> None:
    for sentence in sentences:
        click.echo(f"warmchat: note: {sentence}", err=True)


def table(head: list[str], rows: list[list[str]]) -> str:
    """Format a table, with the first column aligned left and the others aligned right."""
    widths = [max(map(len, cells)) for cells in zip(head, *rows, strict=True)]
    return "\n".join(
        "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])])
        for first, *rest in (head, *rows)
    )


def show(text: str) -> None:
    """Write to standard output. On a terminal, replace control characters so that it cannot act on them."""
    sys.stdout.write(CONTROL_CHARACTERS.sub("\ufffd", text) if sys.stdout.isatty() else text)
    sys.stdout.flush()


class ProgressLine:
    """A progress line on standard error, rewritten in place. It is shown only on a terminal."""

    def __init__(self) -> None:
        self._shown = ""

    def __call__(self, progress: Progress) -> None:
        self._write(progress.describe())

    def close(self) -> None:
        self._write("")

    def _write(self, line: str) -> None:
        if line != self._shown and sys.stderr.isatty():
            click.echo(f"\r{' ' * len(self._shown)}\r{line}", err=True, nl=False)
            self._shown = line


@contextmanager
def stop_on_interrupt() -> Iterator[threading.Event]:
    """Yield an event that the first Ctrl+C sets, for a clean stop. A second Ctrl+C interrupts at once."""
    stop = threading.Event()

    def interrupt(*_: object) -> None:
        stop.set()
        signal.signal(signal.SIGINT, previous)

    previous = signal.signal(signal.SIGINT, interrupt)
    try:
        yield stop
    finally:
        signal.signal(signal.SIGINT, previous)
