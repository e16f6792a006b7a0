"""The bar above the sidebar's list while it shows the archive or the trash."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from warmchat.base.i18n import tr
from warmchat.ui.sidebar.entries import Place
from warmchat.ui.widgets.basic import STRETCH, button, column, frame, icon_button, label, row


class PlaceBar(QWidget):
    """A title and a back button. In the trash it also has an Empty button, which asks to confirm."""

    def __init__(self, go_back: Callable[[], None], empty_trash: Callable[[], None]) -> None:
        super().__init__()
        self._place = Place.CHATS
        self._title = label(look="name")
        self.empty_button = button(tr("Empty…"), lambda: self._question.show(), "link")
        self.confirm_button = button(tr("Delete for good"), empty_trash, "chip")
        keep = button(tr("Keep"), look="chip")
        warning = label(
            tr("This deletes everything in the trash, and cannot be undone."), "warning", wrap=True
        )
        self._question = frame(
            column(warning, row(self.confirm_button, keep, STRETCH), margins=(10, 4, 4, 4))
        )
        for answer in (self.confirm_button, keep):
            answer.clicked.connect(self._question.hide)
        back = icon_button("caret-left", tr("Back to the chats"), go_back)
        top = row(back, self._title, STRETCH, self.empty_button, 6, spacing=4)
        self.setLayout(column(top, self._question, spacing=2, margins=(2, 8, 0, 2)))

    def show_place(self, place: Place) -> None:
        self._place = place
        self.setVisible(place is not Place.CHATS)
        self._title.setText(tr("Trash") if place is Place.TRASH else tr("Archive"))
        self._question.hide()
        self.empty_button.hide()

    def show_count(self, count: int) -> None:
        self.empty_button.setVisible(self._place is Place.TRASH and count > 0)
