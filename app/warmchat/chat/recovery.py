"""Going back to the last settings that worked, when new ones fail to load or get the engine killed."""

import os
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import psutil

from warmchat.base.errors import EngineDiedError, LoadError, SettingError, WarmchatError
from warmchat.base.i18n import tr, tr_noop
from warmchat.chat.chats import Chats
from warmchat.chat.models.defaults import Defaults
from warmchat.chat.past_replies import PastReplies
from warmchat.engine.client import Engine
from warmchat.engine.protocol import Command, Event, Request, Token, loaded_for
from warmchat.settings.labels import listed
from warmchat.settings.values import LOADING, Settings
from warmchat_storage.chat_store import ChatStore
from warmchat_storage.errors import StorageError
from warmchat_storage.records import is_temporary

WATCHED = ("model", *LOADING)
INTERRUPTED = tr_noop("Warmchat did not close properly while it was trying new settings.")


class FellBackError(WarmchatError):
    def __init__(self, cause: str, chat_id: str, changes: Mapping[str, Any]) -> None:
        cause = re.split("; |；", cause)[0].rstrip(".。")  # its advice no longer applies
        super().__init__(tr("{}. The last settings that worked are back: {}.", cause, listed(changes)))
        self.chat_id, self.changes = chat_id, changes


class Recovery:
    """An engine that is wary of settings with which no reply has been written yet."""

    def __init__(self, engine: Engine, store: ChatStore, chats: Chats, defaults: Defaults) -> None:
        self._engine, self._store, self._chats, self._defaults = engine, store, chats, defaults
        self._history = PastReplies(store)
        self._passed: set[tuple[object, ...]] = set()

    @property
    def pid(self) -> int | None:
        return self._engine.pid

    def run(self, request: Request | Command, stop: threading.Event) -> Iterator[Event]:
        events = self._engine.run(request, stop)
        return events if isinstance(request, Command) else self._watch(request, events, stop)

    def close(self) -> None:
        self._engine.close()

    def after_crash(self) -> FellBackError | None:
        """Call at launch. If the last try took the whole app down, it is not made again."""
        note = self._store.preference("trying")
        if not isinstance(note, dict) or _is_running(note.get("process")):
            return None
        self._store.set_preference("trying", None)
        return self._go_back(
            str(note.get("chat_id")), Settings().with_stored(note.get("settings")), tr(INTERRUPTED)
        )

    def _watch(self, request: Request, events: Iterator[Event], stop: threading.Event) -> Iterator[Event]:
        chat_id, settings = request.job.chat_id, loaded_for(request)
        key = (type(request), *settings.only(WATCHED).values())
        untried = key not in self._passed and not is_temporary(chat_id)  # a note would be a write to disk
        if noted := untried and bool(self._way_back(chat_id, settings)):
            process = (os.getpid(), psutil.Process().create_time())
            self._note({"process": process, "chat_id": chat_id, "settings": asdict(settings)})
        try:
            for event in events:
                yield event
                if noted and isinstance(event, Token):
                    noted = self._note(None)
            self._passed.add(key)
        except (SettingError, LoadError, EngineDiedError) as error:
            if not stop.is_set() and (fell_back := self._go_back(chat_id, settings, str(error))):
                raise fell_back from error
            raise
        finally:
            if noted:
                self._note(None)

    def _note(self, note: object) -> bool:
        with suppress(StorageError):  # a reply is worth more than this precaution
            self._store.set_preference("trying", note)
        return note is not None

    def _way_back(self, chat_id: str, settings: Settings) -> dict[str, Any]:
        """Empty if these settings have worked, or there is nothing safer."""

        def towards(other: Settings) -> dict[str, Any]:
            return {
                name: value for name, value in other.differences_from(settings).items() if name in WATCHED
            }

        worked = self._history.settings_that_worked(chat_id)
        if not all(map(towards, worked)):
            return {}
        same_model = (each for each in worked if each.model == settings.model)
        other_model = ({"model": each.model} for each in worked if Path(each.model).is_file())
        return towards(next(same_model, Settings(model=settings.model))) or next(other_model, {})

    def _go_back(self, chat_id: str, failed: Settings, cause: str) -> FellBackError | None:
        stored = self._store.chat(chat_id)
        if stored and self._chats.resolve(stored).settings.only(WATCHED) != failed.only(WATCHED):
            return None  # they were for one call, or have been changed since
        if not (changes := self._way_back(chat_id, failed)):
            return None
        if "model" in changes:
            self._defaults.set_last_model(changes["model"])
        else:
            defaults = self._defaults.of(failed.model)
            inherited = {
                name: good for name, good in changes.items() if name not in defaults.differences_from(failed)
            }
            self._defaults.save(defaults.with_stored(inherited))
        if stored:
            with suppress(WarmchatError):  # deleted meanwhile
                self._chats.change_settings(chat_id, changes, follow=True)
        return FellBackError(cause, chat_id, changes)


def _is_running(process: Any) -> bool:
    with suppress(psutil.Error, TypeError, ValueError):
        pid, created = process
        return bool(psutil.Process(pid).create_time() == created)
    return False
