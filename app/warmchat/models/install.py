"""From a catalogue entry to a GGUF file in the models folder."""

import os
import shutil
from pathlib import Path

from filelock import FileLock, Timeout

from warmchat.errors import ModelError
from warmchat.models.catalogue import Entry
from warmchat.models.convert import convert
from warmchat.models.download import download
from warmchat.progress import Progress, Report, Stage
from warmchat.units import format_size

CONVERTED_SHARE = 0.55  # q8_0 beside bfloat16


def install(entry: Entry, models: Path, report: Report) -> Path:
    """A cancelled or failed install leaves its download, and the next one goes on from there."""
    target, work = models / entry.gguf, models / f".{entry.name}"
    if target.exists():
        return target
    try:
        models.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(models / f".{entry.name}.lock", timeout=0):
            work.mkdir(exist_ok=True)
            _check_room(entry, work)
            download_all(entry, work, report)
            if entry.needs_converting:
                convert(work, work / entry.gguf, entry.title, report)
            _publish(work / entry.gguf, target)
            shutil.rmtree(work)
    except Timeout:
        raise ModelError("{} is already being downloaded.", entry.title) from None
    except OSError as error:
        raise ModelError(
            "Could not save {} in {}: {}.", entry.title, models, error.strerror or error
        ) from error
    return target


def download_all(entry: Entry, folder: Path, report: Report) -> None:
    earlier = 0

    def reached(size: int) -> None:
        report(Progress(Stage.DOWNLOADING, earlier + size, entry.download_size))

    for file in entry.files:
        reached(0)
        download(entry, file, folder, reached)
        earlier += file.size


def _check_room(entry: Entry, work: Path) -> None:
    needed = entry.download_size * (1 + CONVERTED_SHARE * entry.needs_converting)
    needed -= sum(file.stat().st_size for file in work.iterdir())
    if (free := shutil.disk_usage(work).free) < needed:
        raise ModelError(
            "{} needs {} of disk, and {} is free.", entry.title, format_size(needed), format_size(free)
        )


def _publish(finished: Path, target: Path) -> None:
    # Flushed first, so that a power cut cannot leave half a model under its final name.
    with finished.open("rb+") as file:
        os.fsync(file.fileno())
    finished.replace(target)
