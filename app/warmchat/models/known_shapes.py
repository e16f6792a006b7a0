"""A disk cache of the model shapes that llama.cpp has measured."""

from contextlib import suppress
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

import xxhash

from warmchat.base import checked_json
from warmchat.models.header import Header
from warmchat.models.shape import Cache, Shape


class KnownShapes:
    """Keeps each measured shape in a file, because measuring takes a moment.

    A file that is lost or damaged only means that the shape is measured again.
    """

    def __init__(self, cache_folder: Path) -> None:
        self._folder = cache_folder / "shapes"

    def get(self, header: Header) -> Shape | None:
        """The stored shape, or None if it is missing or damaged."""
        with suppress(ValueError, TypeError, KeyError):
            stored = {
                k: tuple(v) if isinstance(v, list) else v
                for k, v in dict(checked_json.read(self._file(header))).items()
            }
            stored["caches"] = tuple(Cache(**cache) for cache in stored["caches"])
            return Shape(**stored)  # type: ignore[arg-type]
        return None

    def put(self, header: Header, shape: Shape) -> None:
        checked_json.write(self._file(header), asdict(shape))

    def _file(self, header: Header) -> Path:
        """The file's name depends on the llama.cpp build, as another may lay the model out differently."""
        binding = find_spec("llama_cpp")
        built = Path(binding.origin).stat().st_mtime_ns if binding and binding.origin else 0
        return self._folder / xxhash.xxh3_64_hexdigest(f"{header.digest} {built}".encode())
