"""Makes small copies of pictures on other threads, and keeps the latest in memory."""

from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage

from warmchat.chat.pictures import Pictures
from warmchat.ui.state.background import Background
from warmchat_storage.records import StoredPart

KEPT_BYTES = 2**25

Box = tuple[int, int]


class Thumbnails(QObject):
    """A widget asks while it paints, and paints again on `made`."""

    made = Signal()

    def __init__(self, pictures: Pictures, parent: QObject) -> None:
        super().__init__(parent)
        self._pictures, self._background = pictures, Background(self)
        self._kept: dict[tuple[str | None, Box], QImage | None] = {}  # the least recently used first

    def get(self, chat_id: str, picture: StoredPart, box: Box) -> QImage | None:
        """The picture, shrunk to fit the box. It is None until it has been made, and null if it is lost."""
        if (key := (picture.blob, box)) not in self._kept:
            keep, work = partial(self._keep, key), partial(self._make, chat_id, picture, box)
            self._background.run(work, keep, lambda _: keep(QImage()))
        image = self._kept[key] = self._kept.pop(key, None)
        return image

    def _make(self, chat_id: str, picture: StoredPart, box: Box) -> QImage:
        from warmchat.exchange.pictures import thumbnail  # slow to import, and often not needed

        small = thumbnail(self._pictures.data(chat_id, picture), picture.name, box)
        return QImage(small.tobytes(), *small.size, 3 * small.width, QImage.Format.Format_RGB888).copy()

    def _keep(self, key: tuple[str | None, Box], image: QImage) -> None:
        while sum(each.sizeInBytes() for each in self._kept.values() if each) > KEPT_BYTES:
            del self._kept[next(iter(self._kept))]
        self._kept[key] = image
        self.made.emit()
