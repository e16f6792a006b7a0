"""Judges a chat's draft model against its main model, given their paths."""

from contextlib import suppress
from pathlib import Path

from warmchat.base.errors import ModelError
from warmchat.models.drafts import draft_problem
from warmchat.models.header import Header, read_header
from warmchat.models.kinds import check_can_chat
from warmchat.settings.values import Settings


def problem_with_draft(settings: Settings) -> str | None:
    """Say why the chosen draft model cannot be used. Return None if it can, or if none is chosen."""
    if not settings.model_draft:
        return None
    try:
        check_can_chat(draft := read_header(Path(settings.model_draft), hurried=True))
    except ModelError as error:
        return str(error)
    main = _main_header(settings.model)
    return draft_problem(main, draft) if main else None


def keeps_draft(model: str, draft: str) -> bool:
    """Whether a chat that changes to this model keeps its draft model.

    A server or an unreadable file cannot be judged, so the draft model stays until the next change.
    """
    main = _main_header(model) if draft else None
    return not main or suitable_draft(main, Path(draft)) is not None


def suitable_draft(main: Header, path: Path) -> Header | None:
    """Return the file's header if the file can draft for `main` and is smaller, or else None."""
    with suppress(ModelError):
        draft = read_header(path, hurried=True)
        if draft.size < main.size and not draft_problem(main, draft):
            return draft
    return None


def _main_header(model: str) -> Header | None:
    """The header of a local model. A fault in it is reported when the model is loaded, and so not here."""
    with suppress(ModelError):
        return read_header(Path(model), hurried=True) if Settings(model=model).is_local else None
    return None
