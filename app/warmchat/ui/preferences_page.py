"""Choices for all chats: the look, how idle time is used, and the disk cache."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from warmchat.chat.disk_cache import CacheStats, ChatUsage
from warmchat.chat.preferences import UNLOAD_MINUTES, ZOOMS
from warmchat.ui import theme
from warmchat.ui.background import Background
from warmchat.ui.language import LANGUAGES
from warmchat.ui.panel.controls import Choice, setting
from warmchat.ui.session import Session
from warmchat.ui.widgets import STRETCH, Bar, button, centred, column, frame, label, row, scrolling
from warmchat.units import format_size
from warmchat.words import tr

LIMITS: dict[int | None, str] = {None: tr("Automatic"), 0: tr("Off")} | {
    size: format_size(size) for size in (2**29, *(2**power for power in range(30, 37)))
}
THEMES = {"system": tr("Follow the system"), "light": tr("Light"), "dark": tr("Dark")}
READ_AHEAD = {"always": tr("Always"), "plugged_in": tr("When plugged in"), "never": tr("Never")}
READ_AHEAD_NOTE = tr(
    "The model reads while you type, so that its reply begins at once. Drafts are never cached on disk."
)
UNLOAD = {minutes: tr("After {} min", minutes) if minutes else tr("Never") for minutes in UNLOAD_MINUTES}
UNLOAD_NOTE = tr("Frees its memory. It loads again as you type, and no chat has to be read again.")
EXPLANATION = tr(
    "What a model has read is saved, so that a chat goes on without being read again. Clearing "
    "it loses no message. The automatic limit is 8 GiB or a tenth of the free space, whichever "
    "is less."
)


class PreferencesPage(QWidget):
    def __init__(self, session: Session, on_unload_time: Callable[[], None]) -> None:
        super().__init__()
        self._session, self._cache, self._background = session, session.app.cache, Background(self)
        self.total, self._bar, self._by_model = label(look="muted"), Bar(8), label(look="note", wrap=True)
        self.limit = Choice(tr("Limit"), LIMITS)
        self.limit.setMinimumWidth(130)
        self.limit.chosen.connect(lambda limit: self._change(partial(self._cache.set_limit, limit)))
        self.table = QTreeWidget()
        self.table.setRootIsDecorated(False)
        self.table.setAccessibleName(tr("Cache use by chat"))
        self.table.setHeaderLabels([tr("Chat"), tr("Model"), tr("Cache type"), tr("Size")])
        self.table.header().setStretchLastSection(False)
        self.table.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.table.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.clear_chat = button(tr("Clear this chat"), self._clear_chat)
        self.clear_all = button(tr("Clear all"), partial(self._change, self._cache.clear))
        self.table.itemSelectionChanged.connect(self._enable)
        preferences = session.app.preferences
        self.read_ahead = Choice(tr("Read ahead"), READ_AHEAD)
        self.read_ahead.show_value(preferences.read_ahead())
        self.read_ahead.chosen.connect(preferences.set_read_ahead)
        self.unload = Choice(tr("Unload an idle model"), UNLOAD)
        self.unload.show_value(preferences.unload_minutes())
        self.unload.chosen.connect(preferences.set_unload_minutes)
        self.unload.chosen.connect(lambda: on_unload_time())
        self.theme, self.zoom = (
            Choice(tr("Theme"), THEMES),
            Choice(tr("Text size"), {zoom: f"{zoom}%" for zoom in ZOOMS}),
        )
        self.theme.chosen.connect(session.set_theme)
        self.zoom.chosen.connect(session.set_zoom)
        self.language = Choice(tr("Language"), {"system": THEMES["system"], **LANGUAGES})
        self.language.show_value(preferences.language())
        self.language.chosen.connect(preferences.set_language)
        for choice in (self.read_ahead, self.unload, self.theme, self.zoom, self.language):
            choice.setFixedWidth(170)
        self.table.setMinimumHeight(160)
        theme.appearance().changed.connect(self._show_appearance)
        content = column(
            label(tr("Preferences"), "heading"),
            6,
            setting(self.theme, tr("Light or dark colours.")),
            setting(self.zoom, tr("Of messages, and of what you type.")),
            setting(self.language, tr("A change takes effect at the next launch.")),
            setting(self.read_ahead, READ_AHEAD_NOTE),
            setting(self.unload, UNLOAD_NOTE),
            14,
            row(label(tr("Saved on disk"), "title"), STRETCH, self.total),
            self._bar,
            label(EXPLANATION, "muted", wrap=True),
            row(label(tr("Limit"), "name"), self.limit, STRETCH, self.clear_chat, self.clear_all),
            self.table,
            self._by_model,
            spacing=12,
        )
        self.setLayout(column(scrolling(centred(frame(content), (24, 8, 14, 24)))))

    def showEvent(self, event: QShowEvent) -> None:
        self._change(lambda: None)
        self._show_appearance()

    def _show_appearance(self) -> None:
        self.theme.show_value(theme.appearance().choice)
        self.zoom.show_value(theme.appearance().zoom)

    def _clear_chat(self) -> None:
        chat_id = self.table.selectedItems()[0].data(0, Qt.ItemDataRole.UserRole)
        self._change(partial(self._cache.forget, chat_id))

    def _change(self, action: Callable[[], None]) -> None:
        def work() -> tuple[CacheStats, list[ChatUsage]]:
            action()
            return self._cache.stats(), self._cache.usage()

        self._background.run(
            work, lambda found: self._show(*found), lambda e: self._session.told.emit(str(e), None)
        )

    def _show(self, stats: CacheStats, usage: list[ChatUsage]) -> None:
        limit = self._cache.chosen_limit()
        if self.limit.findData(limit) < 0 and limit:  # set from the command line
            self.limit.addItem(format_size(limit), limit)
        self.limit.show_value(limit)
        self.total.setText(stats.describe())
        self._bar.show_shares((stats.share, "accent"))
        self.table.clear()
        by_model: Counter[str] = Counter()
        for use in usage:
            item = QTreeWidgetItem(
                self.table, [use.title, f"{use.model}   ", use.cache_type, format_size(use.bytes)]
            )
            item.setData(0, Qt.ItemDataRole.UserRole, use.chat_id)
            by_model[use.model] += use.bytes
        totals = "".join(f"{model}: {format_size(size)}. " for model, size in by_model.most_common())
        self._by_model.setText(
            totals and totals + tr("Text that chats share is stored once, but counted for each.")
        )
        self._enable()
        self._session.list_changed.emit()

    def _enable(self) -> None:
        self.clear_chat.setEnabled(bool(self.table.selectedItems()))
