"""The models on this machine that Warmchat knows of."""

import re
from collections.abc import Iterable
from pathlib import Path

from warmchat.errors import ModelError
from warmchat.models.catalogue import catalogue
from warmchat.models.header import shards_of

QUANTISATION = re.compile(
    r"(.+?)[-._]((?:UD-)?(?:I?Q\d\w*|BF16|F16|F32|MXFP4))(?:-\d{5}-of-\d{5})?", re.IGNORECASE
)


def title(path: str | Path) -> tuple[str, str]:
    """A model's name and quantisation, as far as its file name tells."""
    stem = Path(path).name.removesuffix(".gguf")
    name, quantisation = match.groups() if (match := QUANTISATION.fullmatch(stem)) else (stem, "")
    return name.replace("-", " "), quantisation.upper()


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
            raise ModelError("{} is not downloaded; run `warmchat models get {}`.", entry.title, entry.name)
    return path.absolute()
