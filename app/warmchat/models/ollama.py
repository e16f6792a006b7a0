"""Reads Ollama's model store, where files (blobs) are named by hash and manifests give them names."""

import json
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

BLOB = re.compile(r"sha256-[0-9a-f]{64}")
WEIGHTS, PROJECTOR = "application/vnd.ollama.image.model", "application/vnd.ollama.image.projector"


def is_blob(path: Path) -> bool:
    return path.parent.name == "blobs" and BLOB.fullmatch(path.name) is not None


def names_of(path: Path) -> list[str]:
    """The names that Ollama has for this file. The list is empty if the file is not an Ollama blob."""
    return names(path.parents[1]).get(path.name, [path.name[:19]]) if is_blob(path) else []


def projector_of(path: Path) -> Path | None:
    """The projector that a manifest lists beside this blob, if any."""
    manifests = _manifests(path.parents[1]).values() if is_blob(path) else ()
    paired = (layers.get(PROJECTOR) for layers in manifests if layers.get(WEIGHTS) == path.name)
    return next((path.with_name(blob) for blob in paired if blob), None)


def blobs(store: Path) -> list[Path]:
    _manifests.cache_clear()
    return [store / "blobs" / blob for blob in names(store)]


def names(store: Path) -> dict[str, list[str]]:
    """Map each blob's file name to its model names."""
    found: dict[str, list[str]] = {}
    for name, layers in _manifests(store).items():
        if WEIGHTS in layers:
            found.setdefault(layers[WEIGHTS], []).append(name)
    return found


@lru_cache(maxsize=8)
def _manifests(store: Path) -> dict[str, dict[str, str]]:
    """Each model's blobs by their media types. The models are named as `ollama list` shows them."""
    found: dict[str, dict[str, str]] = {}
    manifests: list[Path] = []
    with suppress(OSError):
        manifests = sorted(store.glob("manifests/*/*/*/*"))
    for manifest in filter(Path.is_file, manifests):
        *_, namespace, model, tag = manifest.parts
        layers = found.setdefault(f"{namespace}/{model}:{tag}".removeprefix("library/"), {})
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            for layer in json.loads(manifest.read_bytes())["layers"]:
                if BLOB.fullmatch(blob := layer["digest"].replace(":", "-")):
                    layers[layer["mediaType"]] = blob
    return found
