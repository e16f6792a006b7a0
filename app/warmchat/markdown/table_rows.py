"""Splits a table row whose cells contain bars. Markdown would split it at |x| and drop the extra cells."""

import re

PART = re.compile(r"`[^`]*`|\$[^\s$\d][^$]*(?<![\s|])\$|\$\|[^\s$][^$]*\$|\\\(.*?\\\)|\\.|.")


def cells(line: str, count: int) -> list[str] | None:
    """Split a row into `count` cells, ignoring bars within code and formulas.

    Returns None if the row has no extra cells, in which case the parser's own split is used.
    """
    line = line.lstrip("> \t").rstrip().removeprefix("|")
    if len(re.findall(r"(?<!\\)\|(?!$)", line)) < count:
        return None
    found = [""]
    for part in PART.findall(line.removesuffix("|")):
        if part == "|" and len(found) < count:
            found.append("")
        else:
            found[-1] += part
    return [cell.strip() for cell in found] + [""] * (count - len(found))
