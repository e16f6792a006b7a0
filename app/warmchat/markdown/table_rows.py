"""A table's row, as its writer meant it. Markdown would cut it at the bars of |x| and drop the rest."""

import re

PART = re.compile(r"`[^`]*`|\$[^\s$\d][^$]*(?<![\s|])\$|\$\|[^\s$][^$]*\$|\\\(.*?\\\)|\\.|.")


def cells(line: str, count: int) -> list[str] | None:
    """None if the row has no more cells than the table has columns."""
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
