"""Markdown to blocks, each drawn on its own, so that a growing reply redraws only its end."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.token import Token

LINK_SCHEMES = ("http://", "https://", "mailto:")


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(LINK_SCHEMES)


# HTML stays text and images are never loaded. Reference links would make a block depend on later ones.
PARSER = _Parser("js-default", {"breaks": True}).disable(["image", "reference"])


@dataclass(frozen=True)
class Piece:
    kind: Literal["prose", "item", "code", "plain", "bubble"]
    content: str  # HTML for prose and items; otherwise text as it stands
    language: str = ""
    start: int = 0  # in the source


class Parsed:
    """Remembers its last result, and parses a text that has only grown from near its end."""

    def __init__(self) -> None:
        self._text = ""
        self._pieces: list[Piece] = []

    def of(self, text: str, *, growing: bool) -> list[Piece]:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        start, kept = 0, []
        # The last two, since what arrives can still join the last piece to the one before.
        if growing and len(self._pieces) > 2 and text.startswith(self._text):
            start, kept = self._pieces[-2].start, self._pieces[:-2]
        self._text, self._pieces = text, [*kept, *_pieces(text[start:], start)]
        return self._pieces


def _pieces(text: str, offset: int) -> Iterator[Piece]:
    line_starts = list(accumulate((len(line) + 1 for line in text.split("\n")), initial=offset))
    for group in _groups(PARSER.parse(text), level=0):
        first = group[0]
        if first.type in ("bullet_list_open", "ordered_list_open"):
            for number, item in enumerate(_groups(group[1:-1], level=1), int(first.attrs.get("start", 1))):
                html = f'<{first.tag} start="{number}">{_html(item)}</{first.tag}>'
                yield Piece("item", html, start=line_starts[_line(item[0])])
        elif first.type in ("fence", "code_block"):
            language = next(iter(first.info.split()), "")
            yield Piece("code", first.content.removesuffix("\n"), language, line_starts[_line(first)])
        else:
            yield Piece("prose", _html(group), start=line_starts[_line(first)])


def _groups(tokens: Sequence[Token], level: int) -> Iterator[list[Token]]:
    group: list[Token] = []
    for token in tokens:
        group.append(token)
        if token.level == level and token.nesting <= 0:
            yield group
            group = []


def _html(tokens: Sequence[Token]) -> str:
    html: str = PARSER.renderer.render(tokens, PARSER.options, {})
    return html.replace("\n</code></pre>", "</code></pre>").strip()


def _line(token: Token) -> int:
    return token.map[0] if token.map else 0
