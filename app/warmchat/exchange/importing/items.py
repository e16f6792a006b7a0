"""Splits JSON into its top-level items without parsing it, so that one bad item does not spoil the others.

A streaming parser such as ijson stops at the first broken escape, and exports do have them.
"""

import codecs
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import IO

from warmchat.base.errors import WarmchatError
from warmchat.base.units import format_size

CHUNK, LARGEST_ITEM, DEEPEST = 2**20, 2**27, 200
HOPELESS = 100_000  # at this nesting depth, give up on the file instead of looking for the item's end
PADDING = b" \t\r\0\x1a"  # a crash can leave zeros, and DOS ends a file with 0x1A
STRING_BODY = rb'[^"\\]*+(?:\\.[^"\\]*+)*+'
TO_BRACKET = re.compile(rb'(?:[^"\[\]{}]++|"' + STRING_BODY + rb'")*+', re.DOTALL)
TO_QUOTE = re.compile(STRING_BODY, re.DOTALL)
QUOTE, OPENING = ord('"'), b"[{"


def items(file: IO[bytes], advance: Callable[[int], None]) -> Iterator[bytes | WarmchatError]:
    """Yield the bytes of each item, or an error in place of an item that cannot be read.

    The items are the objects and arrays in a top-level array, or values in a row as in JSON Lines.
    """
    chunks, splitter = _as_utf8(file, advance), _Splitter()
    first = next(chunks, b"")
    if _is_lines(first):
        yield from _lines(chain([first], chunks))
        return
    for chunk in chain([first], chunks):
        yield from splitter.feed(chunk)
    if splitter.depth:
        yield WarmchatError("The file is cut off here.")


def _is_lines(start: bytes) -> bool:
    """Whether the file is JSON Lines: its first line is complete JSON, and more follows."""
    line, _, rest = start.partition(b"\n")
    with suppress(ValueError, RecursionError):
        return bool(rest.strip() and json.loads(line))
    return False


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes | WarmchatError]:
    """Split JSON Lines at newlines.

    Counting brackets would let a truncated line swallow the lines after it.
    """
    line = bytearray()
    for chunk in chain(chunks, [b"\n"]):
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            if whole := bytes(line + end).removeprefix(codecs.BOM_UTF8).strip(PADDING):
                yield whole if len(line) <= LARGEST_ITEM else too_large()
            line.clear()
        line += rest if len(line) <= LARGEST_ITEM else b""


def too_large() -> WarmchatError:
    return WarmchatError("It is larger than the limit of {} for one chat.", format_size(LARGEST_ITEM))


def too_deep() -> WarmchatError:
    return WarmchatError("It is nested more than {} levels deep.", DEEPEST)


class _Splitter:
    """Finds the items in a stream of JSON chunks by counting the brackets outside strings."""

    def __init__(self) -> None:
        self.depth = self._base = 0  # _base is the items' depth: 1 in a top-level array, else 0
        self._in_string, self._rest = False, b""
        self._parts: list[bytes] = []
        self._size, self._is_too_deep = 0, False

    def feed(self, chunk: bytes) -> Iterator[bytes | WarmchatError]:
        data, at, start = self._rest + chunk, 0, 0
        while True:
            match = (TO_QUOTE if self._in_string else TO_BRACKET).match(data, at)
            at = match.end() if match else at
            if at == len(data) or (self._in_string and data[at] != QUOTE):  # or the chunk ends mid-escape
                break
            sign, at = data[at], at + 1
            if sign == QUOTE:
                self._in_string = not self._in_string
            elif sign in OPENING:
                self._open(sign)
                start = at - 1 if self.depth == self._base + 1 else start
            elif self.depth:
                self.depth -= 1
                if self.depth == self._base and (self._base or sign == ord("}")):
                    yield self._item(data[start:at])
        self._rest = data[at:]
        if self.depth > self._base:
            self._size += at - start
            self._parts = [*self._parts, data[start:at]] if self._size <= LARGEST_ITEM else []

    def _open(self, sign: int) -> None:
        if not self.depth:
            self._base = int(sign == ord("["))
        self.depth += 1
        self._is_too_deep |= self.depth > DEEPEST
        if self.depth > HOPELESS:
            raise too_deep()

    def _item(self, end: bytes) -> bytes | WarmchatError:
        parts, size, is_too_deep = self._parts, self._size, self._is_too_deep
        self._parts, self._size, self._is_too_deep = [], 0, False
        if is_too_deep:
            return too_deep()
        return too_large() if size > LARGEST_ITEM else b"".join([*parts, end])


def _as_utf8(file: IO[bytes], advance: Callable[[int], None]) -> Iterator[bytes]:
    """Yield the file in chunks of UTF-8. Yields nothing if the file does not begin like JSON."""
    chunk = file.read(CHUNK)
    encoding = json.detect_encoding(chunk).removesuffix("-sig")
    if not chunk[:4096].decode(encoding, "ignore").lstrip("\ufeff \t\r\n").startswith(("[", "{")):
        return
    decoder = codecs.getincrementaldecoder(encoding)("replace")
    while chunk:
        advance(len(chunk))
        yield chunk if encoding == "utf-8" else decoder.decode(chunk).encode()
        chunk = file.read(CHUNK)
