"""Renders the text within a paragraph as HTML that Qt can draw. HTML in the message is escaped."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape

from markdown_it.token import Token

SLOT = "\ufffc"  # the placeholder for a formula
STYLES = {"strong": "b", "em": "i", "s": "s"}
BARE_LINK = re.compile(r"https?://[A-Za-z0-9](?:[A-Za-z0-9._~:/?#@!$&*+,;=%-]|\([\w%-]*\))*(?<![.,;:!?*])")
# Bold that CommonMark misses: it does not pair ** next to Chinese punctuation, such as a colon just inside
# the closing stars.
MISSED_BOLD = re.compile(r"\*\*(?=[^\s*])([^*]*[\u2010-\u2027\u2e80-\uffef][^*]*)(?<=\S)\*\*")


@dataclass(frozen=True)
class Formula:
    """A LaTeX formula in a message."""

    latex: str
    source: str  # with its delimiters
    display: bool  # True for display maths, False for inline maths


def to_html(tokens: Sequence[Token], formulas: list[Formula]) -> str:
    """Render inline tokens. Each formula is appended to `formulas` and replaced by a SLOT in the HTML."""
    return "".join(_parts(tokens, formulas))


def _parts(tokens: Sequence[Token], formulas: list[Formula]) -> Iterator[str]:
    in_link = False
    for token in tokens:
        if token.type == "math":
            formulas.append(Formula(token.content, token.markup, token.info == "display"))
            yield SLOT
        elif token.tag == "a":
            in_link = token.nesting > 0
            yield f'<a href="{escape(str(token.attrs["href"]))}">' if in_link else "</a>"
        elif token.tag in STYLES:
            yield f"<{'/' * (token.nesting < 0)}{STYLES[token.tag]}>"
        elif token.tag == "br":
            yield "<br>"
        elif token.type == "code_inline":
            yield f"<code>{plain(token.content)}</code>"
        else:
            yield MISSED_BOLD.sub(r"<b>\1</b>", plain(token.content) if in_link else _linked(token.content))


def plain(text: str) -> str:
    return escape(text.replace(SLOT, "\ufffd"))


def _linked(text: str) -> str:
    parts, done = [], 0
    for match in BARE_LINK.finditer(text):
        address = plain(match[0].replace("*", "%2A"))
        parts += [plain(text[done : match.start()]), f'<a href="{address}">{plain(match[0])}</a>']
        done = match.end()
    return "".join([*parts, plain(text[done:])])
