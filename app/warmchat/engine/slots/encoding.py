"""Encodes one picture in short turns, so that other work can go on in between and none of it is lost."""

import hashlib
import time
from io import BytesIO
from queue import Empty, SimpleQueue
from threading import Thread
from typing import TYPE_CHECKING

from warmchat.base.errors import PictureError
from warmchat.cache.pictures import PictureLayout
from warmchat.engine.llama.embedding import Embedding
from warmchat.messages.parts import Picture

if TYPE_CHECKING:
    from warmchat.engine.llama.encoder import Encoder

TURN_SECONDS = 0.05
# A paused encoding is given up after this long. Its idle threads make llama.cpp's others wait less eagerly.
PAUSED_SECONDS = 120


class Encoding:
    """libmtmd cannot return in mid-picture. So it runs on a thread, which waits whenever its turn is over."""

    def __init__(self, encoder: "Encoder", pixels: bytes, layout: PictureLayout, operations: int) -> None:
        """`operations` is a guess at how many one chunk takes."""
        self._encoder, self._pixels, self._layout = encoder, pixels, layout
        self.operations, self.seconds, self.fraction = operations, 0.0, 0.0
        self._turns: SimpleQueue[bool] = SimpleQueue()
        self._outcomes: SimpleQueue[Embedding | Exception | None] = SimpleQueue()
        self._deadline = 0.0
        self._thread = Thread(target=self._work, daemon=True)

    def advance(self) -> Embedding | None:
        """Work for one turn. Returns None if more are needed. Raises CancelledError if it has given up."""
        began = time.perf_counter()
        self._deadline = began + TURN_SECONDS
        if self._thread.ident:
            self._turns.put(True)
        else:
            self._thread.start()
        outcome = self._outcomes.get()
        self.seconds += time.perf_counter() - began
        if outcome is not None:
            self._thread.join()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def abandon(self) -> None:
        if self._thread.is_alive():
            self._turns.put(False)
            self._thread.join()

    def _work(self) -> None:
        try:
            self._outcomes.put(self._encoder.encode(self._pixels, self._layout, self._go_on))
        except Exception as error:
            self._outcomes.put(error)

    def _go_on(self, chunks: int, operations: int) -> bool:
        self.operations = max(self.operations, operations)
        self.fraction = max(self.fraction, (chunks + operations / self.operations) / len(self._layout.chunks))
        if time.perf_counter() < self._deadline:
            return True
        self._outcomes.put(None)
        try:
            return self._turns.get(timeout=PAUSED_SECONDS)
        except Empty:
            return False


def size_of(picture: Picture, data: bytes) -> tuple[int, int]:
    from PIL import Image

    _check(picture, data)
    with Image.open(BytesIO(data), formats=("PNG", "JPEG")) as image:
        return image.size


def pixels_of(picture: Picture, data: bytes, size: tuple[int, int]) -> bytes:
    from PIL import Image

    _check(picture, data)
    with Image.open(BytesIO(data), formats=("PNG", "JPEG")) as image:
        return image.convert("RGB").resize(size, Image.Resampling.LANCZOS).tobytes()


def _check(picture: Picture, data: bytes) -> None:
    if hashlib.sha256(data).hexdigest() != picture.digest:
        raise PictureError("The stored copy of {} is damaged; edit its message to remove it.", picture.name)
