"""Text for people, in their language. It is English until the window says otherwise."""

from collections.abc import Callable

_translators: list[Callable[[str], str]] = []


def translate_with(translator: Callable[[str], str]) -> None:
    _translators[:] = [translator]


def tr(template: str, *values: object) -> str:
    """Values go into the translation's braces, and are never translated themselves."""
    translated = _translators[0](template) if _translators and template else template
    return translated.format(*values) if values else translated


def joined(*sentences: str | None) -> str:
    """Those that are not empty. A Chinese full stop brings its own space."""
    said = [sentence for sentence in sentences if sentence]
    return "".join(text + " " * (not text.endswith(("。", "！", "？"))) for text in said).rstrip(" ")


def tr_noop(template: str) -> str:
    """Marks text that is written down before the language is known, and goes through `tr` when used."""
    return template
