"""Translation of user-facing text. Text stays in English until the window installs a translator."""

from collections.abc import Callable

_translators: list[Callable[[str], str]] = []


def translate_with(translator: Callable[[str], str]) -> None:
    _translators[:] = [translator]


def tr(template: str, *values: object) -> str:
    """Translate a template and fill in its braces. The values themselves are never translated."""
    translated = _translators[0](template) if _translators and template else template
    return translated.format(*values) if values else translated


def joined(*sentences: str | None) -> str:
    """Join the non-empty sentences with spaces. Chinese punctuation needs no space after it."""
    said = [sentence for sentence in sentences if sentence]
    return "".join(text + " " * (not text.endswith(("。", "！", "？"))) for text in said).rstrip(" ")


def tr_noop(template: str) -> str:
    """Mark text for translation without translating it yet. Pass it to `tr` when it is shown."""
    return template
