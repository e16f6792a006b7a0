"""The unfinished end of a streaming reply, made to look as it is about to, so that nothing flickers."""

import re

# A line so far of nothing but signs may become a list item, a rule, a heading's underline or a fence.
UNDECIDED_LINE = re.compile(r"[-=`~#>*_+|:$\\\s]*|\s*\d{1,3}[.)]?\s*")
TABLE_HEAD = re.compile(r"(?:^|\n)\|[^\n]*(?:\n[-|: ]*)?\Z")
HALF_LINK = re.compile(r"\[([^\[\]]*)\]\([^()\s]*\Z")
CODE_SPAN = re.compile(r"`[^`]*`")


def without_undecided_line(text: str) -> str:
    start = text.rfind("\n") + 1
    return text[:start] if len(text) - start < 400 and UNDECIDED_LINE.fullmatch(text, start) else text


def closed(paragraph: str) -> str:
    """With its open code span or emphasis closed, and without half a link or a table's lone head."""
    paragraph = HALF_LINK.sub(r"\1", TABLE_HEAD.sub("", paragraph))
    if paragraph.count("`") % 2:
        paragraph = paragraph.removesuffix("`") if paragraph.endswith("`") else paragraph + "`"
    paragraph = paragraph.rstrip("* ")
    is_bold = len(re.findall(r"(?<!\s)\*\*|\*\*(?!\s)", CODE_SPAN.sub("c", paragraph))) % 2
    is_italic = re.search(r"(?:^|\s)\*[^\s*][^*]*\Z", CODE_SPAN.sub("c", paragraph))
    return paragraph + "*" * bool(is_italic) + "**" * is_bold
