"""Choices that belong to no one chat."""

import time
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import psutil

from warmchat.models import library
from warmchat.paths import Paths
from warmchat.settings import Settings
from warmchat_storage.chat_store import ChatStore

MOST_PARALLEL, USUAL_PARALLEL = 8, 4
BATTERY_SECONDS = 10  # asking the battery can be slow, and a draft changes with every key


class Preferences:
    def __init__(self, store: ChatStore, paths: Paths) -> None:
        self._store, self._paths = store, paths

    def defaults(self) -> Settings:
        """What a new chat starts with."""
        settings = Settings.from_stored(self._store.preference("defaults") or {})
        if not Path(settings.model).is_file() and (models := self.models()):
            return replace(settings, model=str(models[0]))
        return settings

    def set_defaults(self, settings: Settings) -> None:
        # A template was written for one chat's model, and the window has no way to take it back.
        self._store.set_preference("defaults", asdict(replace(settings, chat_template="")))

    def system_prompt(self) -> str:
        return str(self._store.preference("system_prompt") or "")

    def set_system_prompt(self, text: str) -> None:
        self._store.set_preference("system_prompt", text)

    def parallel_replies(self) -> int:
        return int(self._store.preference("parallel_replies") or USUAL_PARALLEL)

    def set_parallel_replies(self, count: int) -> None:
        self._store.set_preference("parallel_replies", count)

    def read_ahead(self) -> str:
        """One of always, plugged_in and never."""
        return str(self._store.preference("read_ahead") or "plugged_in")

    def set_read_ahead(self, when: str) -> None:
        self._store.set_preference("read_ahead", when)

    def reads_ahead_now(self) -> bool:
        if (when := self.read_ahead()) == "plugged_in":
            return not on_battery(int(time.monotonic()) // BATTERY_SECONDS)
        return when == "always"

    def models(self) -> list[Path]:
        return library.installed(self._paths.models, self._opened_models())

    def find_model(self, path_or_name: str) -> Path:
        return library.resolve(path_or_name, self._paths.models, self._opened_models())

    def remember_model(self, path: str) -> None:
        if path not in (opened := self._opened_models()):
            self._store.set_preference("opened_models", [*opened, path])

    def window_state(self) -> dict[str, Any]:
        return dict(self._store.preference("window") or {})

    def set_window_state(self, state: Mapping[str, Any]) -> None:
        self._store.set_preference("window", state)

    def _opened_models(self) -> list[str]:
        return list(self._store.preference("opened_models") or [])


@lru_cache(maxsize=1)
def on_battery(_period: int) -> bool:
    try:
        battery = psutil.sensors_battery()
    except (OSError, AttributeError):  # a system that cannot tell
        return False
    return battery is not None and battery.power_plugged is False
