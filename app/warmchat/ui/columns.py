"""The list of chats, the page and the settings panel, side by side as far as they fit."""

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QAbstractButton, QFrame, QWidget

from warmchat.ui.page_stack import CHAT, PageStack
from warmchat.ui.widgets.basic import row
from warmchat.ui.window_state import WindowState

NARROW = 1000  # in a window narrower than this many pixels, the settings panel hides the sidebar


class Columns(QFrame):
    """The window's central widget, which decides whether the sidebar and the settings panel are shown."""

    def __init__(
        self, sidebar: QWidget, pages: PageStack, panel: QWidget, switch: QAbstractButton, state: WindowState
    ) -> None:
        """`switch` is the button that opens and closes the settings panel."""
        super().__init__()
        self.setObjectName("page")
        self._sidebar, self._pages, self._panel = sidebar, pages, panel
        self._switch, self._state = switch, state
        self.setLayout(row(sidebar, pages, panel, spacing=0))
        switch.toggled.connect(self._on_switched)

    def restore(self) -> None:
        """Show or hide the panel as it was last time. A first launch in a narrow window hides it."""
        self._switch.setChecked(self._state.panel and (not self._is_narrow or bool(self._state.geometry)))
        self._on_switched()

    def show_sidebar(self, shown: bool = True) -> None:
        self._state.sidebar = shown
        if shown and self._is_narrow:
            self._switch.setChecked(False)
        self.arrange()

    def arrange(self) -> None:
        with_panel = self._pages.current in (CHAT, "quality") and self._switch.isChecked()
        self._sidebar.setVisible(self._state.sidebar and not (with_panel and self._is_narrow))
        self._panel.setVisible(with_panel)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.arrange()

    @property
    def _is_narrow(self) -> bool:
        return self.window().width() < NARROW

    def _on_switched(self) -> None:
        self._state.panel = self._switch.isChecked()
        self.arrange()
