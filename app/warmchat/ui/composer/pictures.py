"""The widgets that show an attached picture: small in a chip or a message, and large on a click."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QRectF, QSize, QSizeF, Qt
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPainterPath, QPaintEvent
from PySide6.QtWidgets import QAbstractButton, QDialog, QFrame, QGridLayout, QLayout, QWidget

from warmchat.base.i18n import tr
from warmchat.ui.state.thumbnails import Thumbnails
from warmchat.ui.widgets import theme
from warmchat.ui.widgets.basic import STRETCH, column, icon_button, label, row, tooltip
from warmchat.ui.widgets.chips import elided
from warmchat_storage.records import StoredPart

PICTURE_CHIP_HEIGHT = 50
IN_CHIP, AMONG_OTHERS, ALONE = QSize(40, 40), QSize(92, 92), QSize(340, 190)
IN_A_ROW, RADIUS = 4, 8
WHOLE = (8192, 8192)  # no stored picture is larger
SMOOTH = QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
KEEP, FILL = Qt.AspectRatioMode.KeepAspectRatio, Qt.AspectRatioMode.KeepAspectRatioByExpanding


class Thumbnail(QAbstractButton):
    """A small picture that opens large. A square one is cropped, and any other is shown whole."""

    def __init__(self, thumbnails: Thumbnails, chat_id: str, picture: StoredPart, size: QSize) -> None:
        super().__init__()
        self._thumbnails, self._chat_id, self._picture = thumbnails, chat_id, picture
        self.setFixedSize(size)
        self.setAccessibleName(tr("Picture: {}", picture.name))
        self.setToolTip(tooltip(f"{picture.name}\n{tr('Click to see it large.')}"))
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.clicked.connect(lambda: Viewer(thumbnails, chat_id, picture, self.window()).open())
        thumbnails.made.connect(self.update)

    @property
    def image(self) -> QImage | None:
        side = round(max(self.width(), 2 * self.height()) * self.devicePixelRatioF())
        return self._thumbnails.get(self._chat_id, self._picture, (side, side))

    def paintEvent(self, event: QPaintEvent) -> None:
        image, area = self.image, QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5)
        if self.width() != self.height():
            size = QSizeF(image.size()) if image else QSizeF(area.height(), area.height())
            area = QRectF(area.topLeft(), size.boundedTo(size.scaled(area.size(), KEEP)))
            area.moveBottomRight(QRectF(self.rect()).adjusted(0, 0, -0.5, -0.5).bottomRight())
        (outline := QPainterPath()).addRoundedRect(area, RADIUS, RADIUS)
        with QPainter(self) as painter:
            painter.setRenderHints(SMOOTH)
            painter.fillPath(outline, theme.colour("hover"))
            if image:
                target = QRectF(area.topLeft(), QSizeF(image.size()).scaled(area.size(), FILL))
                target.moveCenter(area.center())
                painter.setClipPath(outline)
                painter.drawImage(target, image)
                painter.setClipping(False)
            elif image is not None:
                centre = area.center().toPoint()
                theme.icon("warning").paint(painter, centre.x() - 10, centre.y() - 10, 20, 20)
            painter.setPen(theme.colour("accent" if self.hasFocus() else "line"))
            painter.drawPath(outline)


class Viewer(QDialog):
    """Shows a picture as large as the window allows. A click or Esc closes it."""

    def __init__(self, thumbnails: Thumbnails, chat_id: str, picture: StoredPart, window: QWidget) -> None:
        super().__init__(window)
        self._image = partial(thumbnails.get, chat_id, picture, WHOLE)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(picture.name.replace("[*]", "[ *]"))
        self.resize(window.size() * 0.9)
        thumbnails.made.connect(self.update)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if image := self._image():
                ratio, room = self.devicePixelRatioF(), self.size() * self.devicePixelRatioF()
                size = image.size().boundedTo(image.size().scaled(room, KEEP))
                scaled = image.scaled(size, KEEP, Qt.TransformationMode.SmoothTransformation)
                (target := QRectF(0, 0, size.width() / ratio, size.height() / ratio)).moveCenter(
                    QRectF(self.rect()).center()
                )
                painter.drawImage(target, scaled)
            elif image is not None:
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, tr("This picture has been lost."))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.close()


class PictureChip(QFrame):
    """A draft's picture, with its name and what it will cost."""

    def __init__(
        self,
        thumbnails: Thumbnails,
        chat_id: str,
        picture: StoredPart,
        status: str,
        remove: Callable[[], None],
    ) -> None:
        super().__init__()
        self.setObjectName("chip")
        self.setAccessibleName(picture.name)
        self.thumbnail, self.note = Thumbnail(thumbnails, chat_id, picture, IN_CHIP), label(status, "note")
        self.note.setHidden(not status)
        self.remove_button = icon_button("x", tr("Remove this attachment"), remove)
        words = column(STRETCH, label(elided(self, picture.name)), self.note, STRETCH, spacing=0)
        self.setLayout(row(self.thumbnail, words, self.remove_button, margins=(4, 2, 2, 2)))
        self.setFixedHeight(PICTURE_CHIP_HEIGHT)


def gallery(thumbnails: Thumbnails, chat_id: str, pictures: Sequence[StoredPart]) -> QLayout:
    """A message's pictures, in rows at the right."""
    grid, size = QGridLayout(), ALONE if len(pictures) == 1 else AMONG_OTHERS
    grid.setSpacing(6)
    for index, picture in enumerate(pictures):
        grid.addWidget(Thumbnail(thumbnails, chat_id, picture, size), *divmod(index, IN_A_ROW))
    return row(STRETCH, grid)
