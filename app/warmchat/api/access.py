"""Who may use the server: a program that has the key, and never a web page."""

import ipaddress
import os
import secrets
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from warmchat.api.errors import ApiError
from warmchat.base.errors import WarmchatError

KEY_VARIABLE = "WARMCHAT_API_KEY"


class Access:
    """Judges a request by its headers. Any web page can post to this computer, so the key is not enough."""

    def __init__(self, key: str, host: str, *, is_loopback: bool) -> None:
        """`host` is the name or address that the server listens on."""
        self._key, self._host, self._is_loopback = key.encode(), host.lower(), is_loopback

    def check_origin(self, headers: Mapping[str, str]) -> None:
        host = headers.get("host", "")
        if not self._is_own(host):  # a web page can point a name of its own at this computer
            raise ApiError(403, "The Host header does not name this server.")
        if headers.get("origin") not in (None, f"http://{host}"):
            raise ApiError(403, "Web pages may not use this server, and the request has an Origin header.")

    def check_key(self, headers: Mapping[str, str]) -> None:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        offered = (token.strip() if scheme.lower() == "bearer" else "", headers.get("x-api-key", ""))
        if not any(secrets.compare_digest(each.encode(), self._key) for each in offered):
            raise ApiError(
                401, "The API key is missing or wrong. Send it as a Bearer token, or as x-api-key."
            )

    def _is_own(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return (
                name in ("localhost", self._host)
                or ipaddress.ip_address(name).is_loopback
                or not self._is_loopback
            )
        except ValueError:  # it is no IP address
            return False


def api_key(file: Path) -> str:
    """The key from the environment, or else from the file. That is made once, for the user alone."""
    try:
        key = os.environ.get(KEY_VARIABLE, "").strip() or (
            file.read_text("utf-8-sig").strip() if file.exists() else ""
        )
        if not key:
            file.touch(0o600)
            file.write_text((key := f"warmchat-{secrets.token_urlsafe(24)}") + "\n", "utf-8")
    except (OSError, UnicodeError) as error:
        raise WarmchatError("Could not read or write the API key in {}: {}.", file, error) from error
    if not (key.isascii() and key.isprintable()):
        raise WarmchatError("The API key may have only printable ASCII characters.")
    return key
