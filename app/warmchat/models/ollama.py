"""Reads Ollama's model store, where files (blobs) are named by hash and manifests give them names."""

import json
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

BLOB = re.compile(r"sha256-[0-9a-f]{64}")
WEIGHTS = "application/vnd.ollama.image.model"


def is_blob(path: Path) -> bool:
    return path.parent.name == "blobs" and BLOB.fullmatch(path.name) is not None


def names_of(path: Path) -> list[str]:
    """The names that Ollama has for this file. The list is empty if the file is not an Ollama blob."""
    return names(path.parents[1]).get(path.name, [path.name[:19]]) if is_blob(path) else []


def blobs(store: Path) -> list[Path]:
    names.cache_clear()
    return [store / "blobs" / blob for blob in names(store)]


@lru_cache(maxsize=8)
def names(store: Path) -> dict[str, list[str]]:
    """Map each blob's file name to its model names, written as `ollama list` shows them."""
    found: dict[str, list[str]] = {}
    manifests: list[Path] = []
    with suppress(OSError):
        manifests = sorted(store.glob("manifests/*/*/*/*"))
    for manifest in filter(Path.is_file, manifests):
        *_, namespace, model, tag = manifest.parts
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            for layer in json.loads(manifest.read_bytes())["layers"]:
                if layer["mediaType"] == WEIGHTS and BLOB.fullmatch(
                    blob := layer["digest"].replace(":", "-")
                ):
                    found.setdefault(blob, []).append(f"{namespace}/{model}:{tag}".removeprefix("library/"))
    return found
