"""Spares a connection from carrying a chat's pictures again with each key that is typed."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

from warmchat.engine.protocol import CountPictures, Request

M = TypeVar("M")


class SentPictures:
    """Each end has one. Both remember the pictures of the last request with any, so those need no bytes."""

    def __init__(self) -> None:
        self._last: Mapping[str, bytes] = {}

    def shortened(self, message: M) -> M:
        """For the client, which must send messages in the order in which it calls this."""
        if not (isinstance(message, Request) and message.job.pictures) or isinstance(message, CountPictures):
            return message
        known, self._last = self._last, message.job.pictures
        pictures = {digest: b"" if digest in known else data for digest, data in self._last.items()}
        return replace(message, job=replace(message.job, pictures=pictures))

    def completed(self, message: M) -> M:
        """For the engine."""
        if not (isinstance(message, Request) and message.job.pictures) or isinstance(message, CountPictures):
            return message
        self._last = {digest: data or self._last[digest] for digest, data in message.job.pictures.items()}
        return replace(message, job=replace(message.job, pictures=self._last))
