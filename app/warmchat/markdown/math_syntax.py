"""Markdown parser rules that recognise LaTeX formulas, without mistaking prices for them."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

FENCES = {"$$": "$$", "\\[": "\\]"}
# One of these signs tells a formula from ordinary words between two dollars or in escaped brackets.
SIGN = r"[\\^_=+<>]"
INLINE = re.compile(
    r"\$\$(?P<display>[^$]{1,2000}?)\$\$"
    rf"|\\\[(?=[^\]]{{0,200}}{SIGN}[^\]])(?P<bracketed>.{{1,2000}}?)\\\]"
    r"|\\\((?P<round>.{1,2000}?)\\\)"
    r"|(?<![A-Za-z0-9])\$(?![\s$])(?P<tight>(?:\\.|[^$`\n\\]){1,2000}?)(?<!\s)\$(?![A-Za-z0-9])"
    rf"|(?<![A-Za-z0-9])\$ (?=[^$\n]*{SIGN}|[A-Za-z] \$)(?P<spaced>[^$`\n]{{1,2000}}?) \$(?![A-Za-z0-9])",
    re.DOTALL,
)
TIMES = re.compile(r"(?<=[A-Za-z\d)])\*(?=[A-Za-z\d(])|(?<=\d)\*\*(?=\d)")
PRICE_THEN_WORDS = re.compile(r"[\d.,]+[^\\^_={}]*(?:[\u2e80-\uffef]|\s[A-Za-z]{2,}\s)[^\\^_={}]*")


def install(parser: MarkdownIt) -> None:
    parser.inline.ruler.before("escape", "math", _inline)
    parser.inline.ruler.before("emphasis", "times", _times)
    parser.block.ruler.before("table", "math", _block, {"alt": ["paragraph", "blockquote", "list"]})


def _inline(state: StateInline, silent: bool) -> bool:
    """Parse a formula within a paragraph. Returns whether there is one at this position."""
    if state.src[state.pos] not in "$\\" or not (match := INLINE.match(state.src, state.pos, state.posMax)):
        return False
    if match["tight"] and PRICE_THEN_WORDS.fullmatch(match["tight"]):
        return False
    if not silent:
        token = state.push("math", "", 0)
        token.content, token.markup = match[match.lastgroup or 0], match[0]
        token.info = "display" if match.lastgroup in ("display", "bracketed") else ""
    state.pos = match.end()
    return True


def _times(state: StateInline, silent: bool) -> bool:
    """Keep the stars in 2*3*4 as text instead of emphasis. Returns whether the rule matched."""
    if not (match := TIMES.match(state.src, state.pos, state.posMax)):
        return False
    state.pending += "" if silent else match[0]
    state.pos = match.end()
    return True


def _block(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """Parse a formula that has lines of its own. Returns whether one starts at line `first`.

    A formula that is still open at the end of the text gets empty content, so its source is shown instead.
    """

    def line(number: int) -> str:
        return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]].rstrip()

    if state.is_code_block(first) or not (closing := FENCES.get(line(first)[:2])):
        return False
    last = first
    while closing not in (rest := line(last)[2 * (last == first) :]) and last + 1 < end:
        if state.isEmpty(last := last + 1):
            return False
    if closing in rest.removesuffix(closing):  # text follows the formula, so it is inline
        return False
    if not silent:
        token = state.push("math_block", "", 0)
        token.markup, token.map = "\n".join(map(line, range(first, last + 1))), [first, last + 1]
        token.content = token.markup[2:-2] if closing in rest else ""
        state.line = last + 1
    return True
