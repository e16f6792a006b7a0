"""The list of servers that the user has added. A chat is never sent to any other server."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from warmchat.base.errors import ServerError
from warmchat.remote.connection import Connection, checked_key, checked_variable, normalised
from warmchat_storage.chat_store import ChatStore

if TYPE_CHECKING:
    from warmchat.remote.http_client import ServedModel


class Connections:
    """Stores each server's address and where its API key is kept: the keyring or an environment variable."""

    def __init__(self, store: ChatStore) -> None:
        self._store = store

    def all(self) -> list[Connection]:
        found = []
        saved = self._store.preference("servers")
        for row in saved if isinstance(saved, list) else ():
            match row:
                case {"address": str(address), "key_variable": str(variable), "in_keyring": bool(in_keyring)}:
                    found.append(Connection(address, variable, in_keyring))
        return found

    def get(self, address: str) -> Connection:
        if not (found := self._find(address)):
            raise ServerError(
                "{} is not among your servers, so nothing was sent; add it under Models.", address
            )
        return found

    def add(self, address: str, *, key: str = "", key_variable: str = "") -> Connection:
        """Add or update a server. Given neither a key nor a variable, a known server is left unchanged."""
        address, key = normalised(address), key.strip()
        if (known := self._find(address)) and not (key or key_variable):
            return known
        if key and key_variable:
            raise ServerError("Give either an API key or the name of an environment variable, not both.")
        added = Connection(
            address, checked_variable(key_variable.strip().removeprefix("$")), in_keyring=bool(key)
        )
        if key:
            added.store_key(checked_key(key))
        elif known and known.in_keyring:
            known.forget_key()
        self._save([*(each for each in self.all() if each != known), added])
        return added

    def remove(self, address: str) -> None:
        if not (known := self._find(normalised(address))):
            raise ServerError("{} is not among your servers.", normalised(address))
        self._save([each for each in self.all() if each != known])
        if known.in_keyring:
            known.forget_key()

    def models(self, address: str) -> list["ServedModel"]:
        """Ask the server for its list of models."""
        from warmchat.remote.replies import list_models  # httpx is slow to import

        address = normalised(address)
        return list_models(self._find(address) or Connection(address))

    def _find(self, address: str) -> Connection | None:
        return next((each for each in self.all() if each.address == address), None)

    def _save(self, connections: list[Connection]) -> None:
        self._store.set_preference("servers", list(map(asdict, connections)))
