"""Installs a model: downloads it, converts it if needed, and moves it into the models folder."""

import shutil
from collections.abc import Callable
from pathlib import Path

from warmchat.base.errors import ModelError
from warmchat.base.progress import Report
from warmchat.base.units import format_size
from warmchat.models.catalogue import Entry
from warmchat.models.download import download_all
from warmchat.models.store import ModelStore

Quantise = Callable[[Path, Path, Report], None]  # converts f16 to Q4_K_M, which needs llama.cpp


def install(entry: Entry, store: ModelStore, report: Report, quantise: Quantise) -> Path:
    if not store.has(entry):
        with store.working_on(entry) as work:
            _check_room(entry, work, store.fetched(entry))
            files = download_all(entry, work, report)
            store.publish(
                entry, [_converted(entry, work, report, quantise)] if entry.needs_converting else files
            )
    return store.path(entry)


def _converted(entry: Entry, work: Path, report: Report, quantise: Quantise) -> Path:
    from warmchat.models.convert import Kind, convert  # slow to import; only starter models need it

    made, exact = work / "made", work / "exact"
    if entry.quantisation == "Q8_0":
        convert(work, made, entry.title, report)
    else:
        convert(work, exact, entry.title, report, Kind.F16)
        quantise(exact, made, report)
    return made


def _check_room(entry: Entry, work: Path, fetched: int) -> None:
    needed = entry.download_size - fetched
    if entry.needs_converting:
        needed += entry.size + entry.download_size * (entry.quantisation != "Q8_0")
    if (free := shutil.disk_usage(work).free) < needed:
        raise ModelError(
            "{} needs {} of disk space, and {} is free.", entry.title, format_size(needed), format_size(free)
        )
