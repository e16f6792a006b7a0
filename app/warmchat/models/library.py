"""The models on this machine that Warmchat knows of."""

from collections.abc import Iterable
from pathlib import Path

from warmchat.errors import ModelError
from warmchat.models.catalogue import catalogue
from warmchat.models.header import shards_of


def installed(models: Path, opened: Iterable[str]) -> list[Path]:
    """Files in our own folder, and files that the user opened elsewhere and still has."""
    files = [*sorted(models.glob("*.gguf")), *map(Path, opened)]
    return list(dict.fromkeys(shards_of(file)[0] for file in files if file.is_file()))


def resolve(path_or_name: str, models: Path, opened: Iterable[str]) -> Path:
    """A path is returned even if nothing is there: loading it will say so."""
    path = Path(path_or_name).expanduser()
    if not path.exists():
        wanted = path_or_name.lower()
        entry = catalogue().get(wanted)
        for file in installed(models, opened):
            if wanted in (file.name.lower(), file.stem.lower()) or (entry and file.name == entry.gguf):
                return file
        if entry:
            raise ModelError(f"{entry.title} is not downloaded; run `warmchat models get {entry.name}`.")
    return path.absolute()
