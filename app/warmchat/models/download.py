"""Fetching one file from the hub.

huggingface_hub supplies the address, token and session, so mirrors and proxies work. Its own
download loop is not used: that reports, and so can be cancelled, only every 10 MB.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path

import httpx2
from huggingface_hub import get_session, hf_hub_url
from huggingface_hub.errors import OfflineModeIsEnabled
from huggingface_hub.utils._headers import build_hf_headers

from warmchat.errors import ModelError
from warmchat.models.catalogue import Entry, RemoteFile
from warmchat.words import tr

TIMEOUT_SECONDS = 60


def download(entry: Entry, file: RemoteFile, folder: Path, reached: Callable[[int], None]) -> Path:
    """Goes on from an earlier attempt. The file gets its name only once it is whole and checked."""
    target, partial = folder / file.name, folder / f"{file.name}.part"
    if target.exists():
        return target
    partial.touch()
    try:
        if partial.stat().st_size < file.size:
            _fetch(entry, file, partial, reached)
    except (httpx2.HTTPError, OfflineModeIsEnabled) as error:
        raise ModelError("Could not download {}: {}.", entry.title, _cause(error)) from error
    if partial.stat().st_size < file.size:
        raise ModelError("The download of {} broke off; try again to go on from there.", entry.title)
    if not _is_sound(partial, file):
        partial.unlink()
        raise ModelError("The download of {} arrived damaged; try again.", entry.title)
    return partial.replace(target)


def _fetch(entry: Entry, file: RemoteFile, partial: Path, reached: Callable[[int], None]) -> None:
    url = hf_hub_url(entry.repository, file.name, revision=entry.revision)
    headers = build_hf_headers() | {"Accept-Encoding": "identity"}
    if have := partial.stat().st_size:
        headers["Range"] = f"bytes={have}-"
    with get_session().stream(
        "GET", url, headers=headers, timeout=TIMEOUT_SECONDS, follow_redirects=True
    ) as reply:
        reply.raise_for_status()
        with partial.open("ab" if reply.status_code == httpx2.codes.PARTIAL_CONTENT else "wb") as out:
            for chunk in reply.iter_bytes():
                out.write(chunk)
                if out.tell() > file.size:
                    return
                reached(out.tell())


def _is_sound(path: Path, file: RemoteFile) -> bool:
    if path.stat().st_size != file.size:
        return False
    with path.open("rb") as data:
        return hashlib.file_digest(data, "sha256").hexdigest() == file.sha256


def _cause(error: Exception) -> str:
    if isinstance(error, httpx2.HTTPStatusError):
        reply = error.response
        return tr("{} answered {}", reply.url.host, f"{reply.status_code} {reply.reason_phrase}".strip())
    if isinstance(error, OfflineModeIsEnabled):
        return tr("HF_HUB_OFFLINE is set")
    return tr("the connection failed; check the network, or set HF_ENDPOINT to a mirror")
