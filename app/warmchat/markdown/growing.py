"""Tidies the unfinished end of a streaming reply to look as it will when complete, to avoid flicker."""

import re

# A line that so far has only punctuation or a number may yet become a list item, a rule, a heading's
# underline or a code fence.
UNDECIDED_LINE = re.compile(r"[-=`~#>*_+|:$\\\s]*|\s*\d{1,3}[.)]?\s*")
TABLE_HEAD = re.compile(r"(?:^|\n)\|[^\n]*(?:\n[-|: ]*)?\Z")
HALF_LINK = re.compile(r"\[([^\[\]]*)\]\([^()\s]*\Z")
CODE_SPAN = re.compile(r"`[^`]*`")


def without_undecided_line(text: str) -> str:
    """Drop the last line if it is too early to tell what kind of Markdown it is."""
    start = text.rfind("\n") + 1
    return text[:start] if len(text) - start < 400 and UNDECIDED_LINE.fullmatch(text, start) else text


def closed(paragraph: str) -> str:
    """Close an open code span or emphasis, and hide a half-written link target or a lone table header."""
    paragraph = HALF_LINK.sub(r"\1", TABLE_HEAD.sub("", paragraph))
    if paragraph.count("`") % 2:
        paragraph = paragraph.removesuffix("`") if paragraph.endswith("`") else paragraph + "`"
    paragraph = paragraph.rstrip("* ")
    is_bold = len(re.findall(r"(?<!\s)\*\*|\*\*(?!\s)", CODE_SPAN.sub("c", paragraph))) % 2
    is_italic = re.search(r"(?:^|\s)\*[^\s*][^*]*\Z", CODE_SPAN.sub("c", paragraph))
    return paragraph + "*" * bool(is_italic) + "**" * is_bold
