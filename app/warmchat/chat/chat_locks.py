"""Per-chat locks that allow one writer at a time, across all programs that use the data folder.

A reply is first stored with its first token. A message sent before that would become a sibling of the reply,
and one of the two would be hidden. So a chat is locked from a send until its reply ends.
"""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self
from weakref import WeakValueDictionary

from warmchat.base.errors import ChatBusyError
from warmchat_storage.records import is_temporary

if TYPE_CHECKING:
    from filelock import BaseFileLock


class ChatLock:
    """A held lock on a chat. Any thread may release it, and the OS does so if the program dies."""

    def __init__(self, file: "BaseFileLock | None") -> None:
        self._file, self.is_held = file, True

    def release(self) -> None:
        """Release the lock. Calling this again does nothing."""
        self.is_held = False
        if self._file:
            self._file.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


class ChatLocks:
    """Hands out file locks for chats. A temporary chat, which no other program sees, is locked in memory."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._temporary = WeakValueDictionary[str, ChatLock]()

    def take(self, chat_id: str, on_wait: Callable[[], None] | None = None) -> ChatLock:
        """Lock a chat. If it is already locked, call `on_wait` and wait for it.

        Raises ChatBusyError instead of waiting if there is no `on_wait`, or if the chat is temporary.
        """
        if not is_temporary(chat_id):
            return ChatLock(self._lock_file(chat_id, on_wait))
        if (held := self._temporary.get(chat_id)) and held.is_held:
            raise _busy()
        self._temporary[chat_id] = lock = ChatLock(None)
        return lock

    def remove(self, chat_ids: Iterable[str]) -> None:
        """Delete the lock files of chats that have been erased."""
        for chat_id in chat_ids:
            with suppress(OSError):
                self._path(chat_id).unlink()

    def _path(self, chat_id: str) -> Path:
        """The name is a hash, because an imported chat's id can be any text."""
        return self._folder / hashlib.sha256(chat_id.encode(errors="replace")).hexdigest()[:32]

    def _lock_file(self, chat_id: str, on_wait: Callable[[], None] | None) -> "BaseFileLock | None":
        """Acquire the lock file. Returns None on a disk error, and the caller then proceeds unlocked."""
        from filelock import FileLock, Timeout  # slow to import, and not needed at launch

        with suppress(OSError):
            self._folder.mkdir(mode=0o700, exist_ok=True)
            file = FileLock(self._path(chat_id), mode=0o600, thread_local=False)
            try:
                file.acquire(blocking=False)
            except Timeout:
                if not on_wait:
                    raise _busy() from None
                on_wait()
                file.acquire()
            return file
        return None


def _busy() -> ChatBusyError:
    return ChatBusyError(
        "A reply is being written in this chat, perhaps by another program. Try again when it has ended."
    )
