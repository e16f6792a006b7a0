"""What the transcript shows, as plain values."""

from dataclasses import dataclass

from warmchat.base.errors import ContextFullError, MessageTooLongError, ModelError, ServerError, SettingError
from warmchat.base.i18n import joined, tr
from warmchat.chat.jobs import out_of_sight
from warmchat.chat.open_chat import OpenChat
from warmchat.chat.turns import Turn, can_continue
from warmchat.models.names import name_of
from warmchat.ui.state.replies import Failure
from warmchat_storage.records import Message


@dataclass(frozen=True)
class MessageRow:
    message: Message
    versions: tuple[str, ...]
    locked: bool = False  # a reply is being written in this chat
    streaming: bool = False
    can_continue: bool = False
    dropped: bool = False  # the model no longer sees it
    dimmed: bool = False  # an edit above would leave it behind
    unbegun: int = 0  # versions that are to be written with it, and have no words yet
    chat_model: str = ""  # its name; a reply by another says so

    @property
    def key(self) -> str:
        return self.message.id

    @property
    def estimated_height(self) -> int:
        return 70 + len(self.message.text) // 4


@dataclass(frozen=True)
class EditRow:
    message: Message
    has_later: bool
    estimated_height = 100

    @property
    def key(self) -> str:
        return f"edit {self.message.id}"


@dataclass(frozen=True)
class StatusRow:
    """The end of the transcript, while there is no reply to show."""

    text: str
    fraction: float | None = None
    failed: bool = False
    retry_id: str | None = None
    remedies: tuple[str, ...] = ()
    key = "status"
    estimated_height = 50


Row = MessageRow | EditRow | StatusRow


def message_rows(chat: OpenChat, turn: Turn | None, editing: str | None, cutoff: int | None) -> list[Row]:
    branch = chat.branch
    if turn and (parent := chat.tree.get(turn.reply.parent_id)):
        branch = [*chat.tree.before(parent), parent]
    dropped = out_of_sight([*branch, turn.reply.message] if turn else branch, cutoff)
    rows: list[Row] = []
    dimmed, model = False, name_of(chat.settings.model)
    for message in branch:
        versions = tuple(version.id for version in chat.tree.versions(message))
        if message.id == editing:
            rows.append(EditRow(message, has_later=message is not branch[-1]))
            dimmed = message.role != "system"
        elif message.role != "system" or message.text or len(versions) > 1:
            cut = message is branch[-1] and can_continue(chat, message)
            locked = turn is not None or editing is not None
            rows.append(
                MessageRow(message, versions, locked, False, cut, message.id in dropped, dimmed, 0, model)
            )
    return rows


def streaming_row(turn: Turn) -> MessageRow:
    """Its versions are those being written that have begun."""
    begun = tuple(version.id for version in turn.versions if version.token_count)
    return MessageRow(
        turn.reply.message, begun, locked=True, streaming=True, unbegun=len(turn.versions) - len(begun)
    )


def with_unsaved(rows: list[Row], failure: Failure | None) -> list[Row]:
    """A reply that the disk refused takes the place of what follows its question."""
    if not (failure and (reply := failure.unsaved)):
        return rows
    end = next((index for index, row in enumerate(rows, 1) if row.key == reply.parent_id), len(rows))
    return [*rows[:end], MessageRow(reply.message, (reply.id,), locked=True)]


def closing_row(chat: OpenChat, failure: Failure | None) -> StatusRow | None:
    if failure and failure.unsaved:
        return StatusRow(
            joined(tr("This reply is not saved."), str(failure.error)), failed=True, remedies=("save",)
        )
    if failure:
        return StatusRow(str(failure.error), None, True, failure.retry_id, _remedies(failure.error, chat))
    last = chat.branch[-1]
    return StatusRow(tr("No reply yet."), retry_id=last.id) if last.role == "user" else None


def _remedies(error: Exception, chat: OpenChat) -> tuple[str, ...]:
    if isinstance(error, ModelError | ServerError):
        return ("models",)
    if isinstance(error, ContextFullError) and not isinstance(error, MessageTooLongError):
        return ("drop",) if chat.settings.server else ("drop", "shift", "settings")
    is_setting = isinstance(error, MessageTooLongError | SettingError)
    return ("settings",) if is_setting and chat.settings.is_local else ()
