"""Trying settings on the user's own model: the quality check and the tuner."""

import threading
from collections.abc import Iterator
from dataclasses import replace
from datetime import date

import warmchat_assets
from warmchat.base.errors import ModelError
from warmchat.chat.open_chat import OpenChat
from warmchat.chat.prompt_messages import for_prompt
from warmchat.engine.client import Engine
from warmchat.engine.protocol import CheckQuality, Event, Job, Tune
from warmchat.messages.parts import History
from warmchat.settings.values import Settings

TUNING_SECONDS = 60
ENOUGH_TEXT = 20_000  # the most characters that the quality check is given


class Trials:
    """Sends the quality check and the tuner to the engine."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def check_quality(
        self, settings: Settings, chat: OpenChat | None, stop: threading.Event
    ) -> Iterator[Event]:
        """Compare cache types on a chat's text, or on a built-in text if `chat` is None.

        The last event is Compared, unless the check is stopped.
        """
        if chat:
            text = "\n\n".join(for_prompt(message).content for message in chat.branch)
        else:
            text = warmchat_assets.path("quality_text.txt").read_text(encoding="utf-8")
        return self._engine.run(CheckQuality(_job(settings), text[:ENOUGH_TEXT]), stop)

    def tune(
        self, settings: Settings, stop: threading.Event, seconds: float = TUNING_SECONDS
    ) -> Iterator[Event]:
        """Search for the fastest settings. The last event is Tuned, unless the search is stopped."""
        return self._engine.run(Tune(_job(settings), seconds), stop)


def _job(settings: Settings) -> Job:
    """A trial brings its own text, so its job has no messages and no chat."""
    if not settings.model:
        raise ModelError("No model is chosen.")
    return Job(History((), date.today()), replace(settings, parallel=0), cache_limit=0)
