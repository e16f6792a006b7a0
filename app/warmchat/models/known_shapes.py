"""The shapes that have been measured."""

import json
from contextlib import suppress
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

import xxhash

from warmchat.models.header import Header
from warmchat.models.shape import (
    Cache,
    Shape,
)


class KnownShapes:
    """Measuring takes a moment, so each shape is kept in a file. Losing one costs only that moment."""

    def __init__(self, cache_folder: Path) -> None:
        self._folder = cache_folder / "shapes"

    def get(self, header: Header) -> Shape | None:
        with suppress(OSError, ValueError, TypeError, KeyError):
            check, text = self._file(header).read_bytes().split(b"\n", 1)
            if check.decode() == xxhash.xxh3_64_hexdigest(text):
                stored = {
                    k: tuple(v) if isinstance(v, list) else v for k, v in dict(json.loads(text)).items()
                }
                stored["caches"] = tuple(Cache(**cache) for cache in stored["caches"])
                return Shape(**stored)  # type: ignore[arg-type]
        return None

    def put(self, header: Header, shape: Shape) -> None:
        text = json.dumps(asdict(shape)).encode()
        with suppress(OSError):
            self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._folder.mkdir(mode=0o700, exist_ok=True)
            self._file(header).touch(0o600)
            self._file(header).write_bytes(xxhash.xxh3_64_hexdigest(text).encode() + b"\n" + text)

    def _file(self, header: Header) -> Path:
        """Another build of llama.cpp may lay the same model out differently."""
        binding = find_spec("llama_cpp")
        built = Path(binding.origin).stat().st_mtime_ns if binding and binding.origin else 0
        return self._folder / xxhash.xxh3_64_hexdigest(f"{header.digest} {built}".encode())
