"""Parses Markdown into a flat list of pieces.

Each piece is drawn on its own, so a streaming reply redraws only its last pieces.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, islice
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from warmchat.markdown import growing as ends
from warmchat.markdown import math_syntax, table_rows
from warmchat.markdown.inline import SLOT, Formula, plain, to_html

LINK_SCHEMES = ("http://", "https://", "mailto:")
BOXES = {"[ ] ": "☐", "[x] ": "☑", "[X] ": "☑"}
BULLETS = "•◦▪"
DISPLAYED = f'<div align="center">{SLOT}</div>'
# Past these limits a paragraph, or the rest of a message, is shown as plain text, because rendering it would
# take seconds.
LONGEST_PARAGRAPH, MOST_BRACKETS, MOST_PIECES = 20_000, 500, 1000
DEEPEST = 40  # deeper nesting is shown as plain text, as the parser drops whatever is past its own limit
# Models indent bullets under a number by two spaces, where Markdown asks for three.
SHALLOW_SUBLIST = re.compile(r"^(\d{1,2}\. ).*(\n  [-*+] .*(?:\n  .*)*)", re.MULTILINE)


class _Parser(MarkdownIt):
    """A Markdown parser that accepts only web and email links."""

    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(LINK_SCHEMES)


def _mark_oversized_as_plain(state: StateCore) -> None:
    for token in state.tokens:
        if token.type == "inline" and (
            len(token.content) > LONGEST_PARAGRAPH or token.content.count("[") > MOST_BRACKETS
        ):
            token.type = "plain"


# HTML stays text and images are never loaded. Reference links would make a block depend on later ones.
PARSER = _Parser("js-default", {"breaks": True}).disable(["image", "reference"]).use(math_syntax.install)
PARSER.core.ruler.before("inline", "plain", _mark_oversized_as_plain)

Kind = Literal["prose", "table", "math", "code", "rule", "plain", "bubble"]


@dataclass(frozen=True)
class Piece:
    """One block of a message that is drawn on its own, such as a paragraph, a table or a code block."""

    kind: Kind
    content: str  # HTML for prose, tables and maths; otherwise unescaped text
    language: str = ""
    formulas: tuple[Formula, ...] = ()
    within: str = ""  # what encloses the piece, outermost first: ">" for each quote and "-" for each list
    marker: str = ""  # the bullet or number, if the piece begins a list item
    start: int = 0  # the source offset of the top-level block or list item that holds the piece


class Parsed:
    """An incremental parser for one message. When the text has only grown, it parses just the end again."""

    def __init__(self) -> None:
        self._text = ""
        self._pieces: list[Piece] = []

    def of(self, text: str, *, growing: bool) -> list[Piece]:
        """The pieces of `text`. `growing` means that the text is still streaming in."""
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        starts = list(dict.fromkeys(piece.start for piece in self._pieces))
        # Parse the last two blocks again, because new text can still join the last block to the one before.
        start = starts[-2] if growing and len(starts) > 2 and text.startswith(self._text) else 0
        kept = [piece for piece in self._pieces if piece.start < start]
        number = self._pieces[len(kept)].marker.removesuffix(".") if start else ""
        rest = ends.without_undecided_line(text[start:]) if growing else text
        pieces = [*kept, *islice(_Walk(rest, start, growing, number).pieces(), MOST_PIECES + 1)]
        if len(pieces) > MOST_PIECES:
            start = pieces[MOST_PIECES].start
            pieces = [
                *(piece for piece in pieces if piece.start < start),
                Piece("plain", text[start:], start=start),
            ]
        self._text, self._pieces = text, pieces
        return self._pieces


class _Walk:
    """One pass over the parser's tokens, which turns them into pieces."""

    def __init__(self, text: str, offset: int, growing: bool, number: str) -> None:
        """`text` starts at `offset` in the message. If it starts with a list item, `number` is its number."""
        self._text, self._tokens = text, PARSER.parse(SHALLOW_SUBLIST.sub(_deepened, text))
        self._line_starts = list(accumulate((len(line) + 1 for line in text.split("\n")), initial=offset))
        leaves = (token for token in reversed(self._tokens) if token.nesting == 0)
        self._unfinished = next(leaves, None) if growing else None
        self._resumed = int(number) if number.isdigit() else None
        self._numbers: list[int | None] = []  # each open list's next number; None for a bullet list
        self._next = Piece("plain", "", start=offset)

    def pieces(self) -> Iterator[Piece]:
        if any(token.level > DEEPEST for token in self._tokens):
            yield replace(self._next, content=self._text)
            return
        tokens = iter(self._tokens)
        for token in tokens:
            if token.map and (token.level == 0 or (token.level == 1 and token.type == "list_item_open")):
                self._next = replace(self._next, start=self._line_starts[token.map[0]])
            if token.type == "list_item_close" and self._next.marker:
                yield self._piece("plain", "")
            if token.tag in ("ul", "ol", "li", "blockquote"):
                self._nest(token)
            elif token.nesting >= 0:
                yield self._leaf(token, tokens)

    def _nest(self, token: Token) -> None:
        within, numbers = self._next.within, self._numbers
        if token.tag == "li" and token.nesting > 0:
            number = numbers[-1]
            marker = BULLETS[(len(numbers) - 1) % len(BULLETS)] if number is None else f"{number}."
            numbers[-1] = number if number is None else number + 1
            self._next = replace(self._next, marker=marker)
        elif token.tag != "li":
            if token.tag != "blockquote" and token.nesting > 0:
                first = (
                    self._resumed
                    if token is self._tokens[0] and self._resumed
                    else int(token.attrs.get("start", 1))
                )
                numbers.append(first if token.tag == "ol" else None)
            elif token.tag != "blockquote":
                numbers.pop()
            sign = ">" if token.tag == "blockquote" else "-"
            self._next = replace(self._next, within=within + sign if token.nesting > 0 else within[:-1])

    def _leaf(self, token: Token, following: Iterator[Token]) -> Piece:
        formulas: list[Formula] = []
        if token.type in ("fence", "code_block"):
            language = next(iter(token.info.split()), "")
            return replace(self._piece("code", token.content.removesuffix("\n")), language=language)
        if token.type == "math_block":
            return self._piece("math", DISPLAYED, [Formula(token.content, token.markup, True)])
        if token.type == "hr":
            return self._piece("rule", "")
        if token.type == "table_open":
            return self._piece("table", "".join(self._table(following, formulas)), formulas)
        if (inline := next(following)).type == "plain":
            return self._piece("plain", inline.content)
        html = self._inline(inline, formulas)
        if self._next.marker in tuple(BULLETS) and (box := BOXES.get(html[:4])):
            html, self._next = html[4:], replace(self._next, marker=box)
        if html == SLOT and formulas[0].display:
            return self._piece("math", DISPLAYED, formulas)
        return self._piece("prose", f"<{token.tag}>{html}</{token.tag}>", formulas)

    def _table(self, following: Iterator[Token], formulas: list[Formula]) -> Iterator[str]:
        yield "<table>"
        columns, mended = 0, None
        for token in following:
            columns += token.type == "th_open"
            if token.type == "tr_open" and token.map and columns:
                start, end = (
                    at - self._line_starts[0] for at in self._line_starts[token.map[0] : token.map[0] + 2]
                )
                mended = table_rows.cells(self._text[start:end], columns)
            if token.type == "inline" and mended:
                yield _html_of(PARSER.parseInline(mended.pop(0))[0], formulas)
            elif token.type == "inline":
                yield self._inline(token, formulas)
            elif token.type == "plain":
                yield plain(token.content)
            elif token.nesting > 0:
                yield f'<{token.tag} align="{str(token.attrs.get("style", ":left")).partition(":")[2]}">'
            else:
                yield f"</{token.tag}>"
            if token.type == "table_close":
                return

    def _inline(self, token: Token, formulas: list[Formula]) -> str:
        if token is self._unfinished:
            (token,) = PARSER.parseInline(ends.closed(token.content))
        return _html_of(token, formulas)

    def _piece(self, kind: Kind, content: str, formulas: Sequence[Formula] = ()) -> Piece:
        piece, self._next = self._next, replace(self._next, marker="")
        return replace(piece, kind=kind, content=content, formulas=tuple(formulas))


def _html_of(token: Token, formulas: list[Formula]) -> str:
    return plain(token.content) if token.type == "plain" else to_html(token.children or (), formulas)


def _deepened(match: re.Match[str]) -> str:
    """Indent a SHALLOW_SUBLIST match enough to nest under its number, unless it is in a code block."""
    in_code = match.string.count("```", 0, match.start()) % 2
    indent = "" if in_code else " " * (len(match[1]) - 2)
    return match[0].replace("\n", "\n" + indent)
