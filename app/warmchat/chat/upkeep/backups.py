"""Making backups, and recovering from a damaged chats.db."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from warmchat.base.errors import WarmchatError
from warmchat.base.i18n import tr
from warmchat.base.paths import Paths
from warmchat.chat.upkeep.disk_cache import give_way
from warmchat_storage import health
from warmchat_storage.backups import Backups
from warmchat_storage.chat_store import ChatStore
from warmchat_storage.errors import ClashError, DamagedError
from warmchat_storage.salvage import Salvage

LOOKS = ("language", "theme", "zoom")  # the preferences that `restore_looks` restores


class SetAsideError(WarmchatError):
    """chats.db was damaged. The next start makes a new one, into which a backup can be restored."""


@dataclass(frozen=True)
class Restored:
    """How many chats and messages a restore added."""

    chats: int
    messages: int


def open_store(paths: Paths) -> ChatStore:
    """Open chats.db. If it is damaged, set it aside under another name and raise SetAsideError."""
    try:
        return ChatStore(paths.chats_db, partial(give_way, paths))
    except DamagedError as error:
        moved = Backups(paths.chats_db).put_aside_damaged()
        raise SetAsideError("{} It has been set aside, unchanged, as {}.", str(error), moved.name) from error


class BackupService:
    """Backs up chats.db, and restores chats from backups and from damaged files that were set aside."""

    def __init__(self, store: ChatStore) -> None:
        self._store, self.backups = store, store.backups

    @property
    def is_needed(self) -> bool:
        """Whether this process has written to chats.db, and so should make the daily backup."""
        return self._store.has_written

    def do_daily(self) -> None:
        self._store.finish_erasing()
        self._store.back_up()

    def unrestored(self) -> list[Path]:
        """The damaged files that were set aside after the last restore, newest first."""
        done = self._store.preference("restored")
        return [
            file for file in self.backups.set_aside() if file.name > (done if isinstance(done, str) else "")
        ]

    def back_up_now(self) -> Path:
        return self._store.back_up_now()

    def restore(self, backup: Path | None = None) -> Restored:
        """Add missing chats and messages from damaged files and `backup` (default: the best available)."""
        damaged, chats, messages = self.unrestored(), 0, 0
        for salvage in self._salvages(damaged, backup):
            for whole in salvage.chats():
                try:
                    ((is_new, added),) = self._store.merge([whole], newer=False)
                except ClashError:  # a damaged row
                    continue
                chats, messages = chats + is_new, messages + added
            self._fill_in(salvage.preferences())
        if damaged:
            self._store.set_preference("restored", damaged[0].name)
        return Restored(chats, messages)

    def restore_looks(self) -> None:
        """Restore just the language, theme and zoom, so that the offer to restore is in that language."""
        for salvage in self._salvages(self.unrestored(), None):
            self._fill_in({name: value for name, value in salvage.preferences().items() if name in LOOKS})

    def beyond_erasing(self) -> list[str]:
        """Return a warning for each damaged file. Such files are never changed, so erased chats remain."""
        return [
            tr("The damaged file {} may still hold a copy, until you delete that file.", file)
            for file in self.backups.set_aside()
        ]

    def _salvages(self, damaged: list[Path], backup: Path | None) -> list[Salvage]:
        if damaged:
            return [Salvage(file, backup or self.backups.best(file)) for file in damaged]
        if not (backup := backup or self.backups.best()):
            raise WarmchatError("There is no backup yet.")
        if not next(Salvage(backup).chats(), None) and (faults := health.faults(backup)):
            raise WarmchatError("{} is damaged ({}).", backup, faults[0])
        return [Salvage(backup)]

    def _fill_in(self, preferences: dict[str, object]) -> None:
        for name, value in preferences.items():
            if self._store.preference(name) is None:
                self._store.set_preference(name, value)
