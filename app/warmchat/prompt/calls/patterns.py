"""Patterns: the literal text of a format, with placeholders such as $name for what varies."""

import re

PLACEHOLDER = re.compile(r"\$(name|key|id|index|type|is_string|any)\b")
MATCHES = {
    "name": r"[\w.-]+",
    "key": r"[^<>\"\n]+",
    "id": r"[\w.:-]+",
    "index": r"\d+",
    "type": r"\w+",
    "is_string": "true|false",
    "any": r"[^\n]{0,80}?",
}


def as_regex(pattern: str) -> str:
    """A regular expression that is lenient about white space. It leaves out any at the pattern's ends."""
    pieces = PLACEHOLDER.split(pattern.strip())
    names = pieces[1::2]
    pieces[::2] = [r"\s*".join(map(re.escape, re.split(r"\s+", text))) for text in pieces[::2]]
    pieces[1::2] = [
        f"(?:{MATCHES[name]})" if name in names[place + 1 :] else f"(?P<{name}>{MATCHES[name]})"
        for place, name in enumerate(names)
    ]
    return "".join(pieces)


def filled(pattern: str, **values: str) -> str:
    """The pattern with these placeholders replaced. The others stay."""
    return PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), pattern)
