"""What one loaded model has in memory for pictures: their layouts and embeddings, and the encoder."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from warmchat.base.errors import CancelledError, ModelError
from warmchat.cache.pictures import PictureLayout
from warmchat.engine.llama.embedding import Embedding
from warmchat.engine.llama.model import Model
from warmchat.engine.slots.encoding import Encoding, pixels_of, size_of
from warmchat.engine.slots.measurements import Measurements
from warmchat.engine.slots.thread_choice import Cores
from warmchat.messages.parts import Picture
from warmchat.models.identity import stamp
from warmchat.models.projectors import EMBEDDING_BYTES, Projector

if TYPE_CHECKING:
    from warmchat.engine.llama.encoder import Encoder

MOST_LAYOUTS = 1000
TYPICAL_OPERATIONS = 24  # in each layer of an encoder
TYPICAL_CORE, TYPICAL_GPU = 50e9, 5e12  # arithmetic operations in a second


@dataclass(frozen=True)
class EncoderSetup:
    """All that an encoder is loaded with."""

    projector: Projector = field(compare=False)
    stamp: str
    max_tokens: int
    threads: int
    on_gpu: bool


@dataclass
class KnownPicture:
    layout: PictureLayout
    embedding: Embedding | None = None
    chat_ids: set[str] = field(default_factory=set)  # of the chats that have used it


class Vision:
    """The projector is loaded only when a picture has to be laid out or encoded."""

    def __init__(self, model: Model, measurements: Measurements) -> None:
        self._model, self._measurements = model, measurements
        self.digests: dict[str, str] = {}  # of projectors, by their stamps
        self._known: dict[bytes, KnownPicture] = {}  # the least recently used first
        self._encoder: tuple[EncoderSetup, Encoder] | None = None
        self._encoding: tuple[bytes, Encoding] | None = None

    def unload(self) -> None:
        self._abandon()
        if self._encoder:
            self._encoder[1].close()
        self._encoder = None

    def forget(self, chat_ids: Collection[str]) -> None:
        self._known = {key: each for key, each in self._known.items() if each.chat_ids.isdisjoint(chat_ids)}
        if self._encoding and self._encoding[0] not in self._known:
            self._abandon()

    def known(self, key: bytes) -> KnownPicture | None:
        return self._known.get(key)

    def keep(self, key: bytes, picture: KnownPicture) -> None:
        """Make the picture the most recently used, and drop what is beyond the limits from the others."""
        self._known.pop(key, None)
        size = 0
        for other in (each for each in reversed(self._known.values()) if each.embedding):
            size += other.embedding.size if other.embedding else 0
            if size > EMBEDDING_BYTES:
                other.embedding = None
        if len(self._known) >= MOST_LAYOUTS:
            del self._known[next(iter(self._known))]
        self._known[key] = picture

    def lay_out(self, setup: EncoderSetup, picture: Picture, data: bytes) -> PictureLayout:
        return self._loaded(setup).lay_out(size_of(picture, data))

    def encode(
        self, setup: EncoderSetup, key: bytes, picture: Picture, data: bytes, layout: PictureLayout
    ) -> Embedding | None:
        """Encode for one short turn, going on from where any earlier task paused. None until it is done."""
        encoder = self._loaded(setup)
        if not (self._encoding and self._encoding[0] == key):
            self._abandon()
            operations = setup.projector.layers * TYPICAL_OPERATIONS
            self._encoding = (
                key,
                Encoding(encoder, pixels_of(picture, data, layout.size), layout, operations),
            )
        (_, encoding), self._encoding = self._encoding, None
        try:
            embedding = encoding.advance()
        except CancelledError:  # it was paused for too long, and starts again in the next turn
            return None
        if embedding is None:
            self._encoding = (key, encoding)
        else:
            self._measurements.record_encoding(_name(setup), encoding.seconds, layout.cells)
        return embedding

    def fraction_encoded(self, key: bytes) -> float:
        return self._encoding[1].fraction if self._encoding and self._encoding[0] == key else 0

    def seconds_to_encode(self, setup: EncoderSetup, cells: int) -> float:
        typical = setup.projector.operations_per_cell / (
            TYPICAL_GPU if setup.on_gpu else TYPICAL_CORE * _threads(setup)
        )
        return cells * self._measurements.encoding.get(_name(setup), typical)

    def _loaded(self, setup: EncoderSetup) -> "Encoder":
        if not (self._encoder and self._encoder[0] == setup):
            try:
                from warmchat.engine.llama.encoder import Encoder
            except (OSError, RuntimeError) as error:
                raise ModelError(
                    "This build of llama.cpp has no libmtmd, which pictures need; start Warmchat with "
                    "`python3 packaging/run.py --rebuild`."
                ) from error

            self.unload()
            path = setup.projector.path
            encoder = Encoder(path, self._model, setup.max_tokens, _threads(setup), on_gpu=setup.on_gpu)
            if stamp([path]) != setup.stamp:  # its embeddings would be stored under the old file's hash
                encoder.close()
                raise ModelError("{} changed while it was in use; try again.", path)
            self._encoder = (setup, encoder)
        return self._encoder[1]

    def _abandon(self) -> None:
        if self._encoding:
            self._encoding[1].abandon()
        self._encoding = None


def _threads(setup: EncoderSetup) -> int:
    return setup.threads or Cores.here().performance


def _name(setup: EncoderSetup) -> str:
    return f"{setup.projector.header.size} {setup.max_tokens} {'GPU' if setup.on_gpu else _threads(setup)}"
