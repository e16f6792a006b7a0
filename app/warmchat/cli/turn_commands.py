"""ask, edit and regenerate."""

import sys
from pathlib import Path
from typing import Any

import click

from warmchat.chat.app import App
from warmchat.chat.preferences import MOST_PARALLEL
from warmchat.cli.console import emit, open_app
from warmchat.cli.model_commands import offer_starter
from warmchat.cli.options import TurnOptions, turn_options
from warmchat.cli.turn_output import reply_to
from warmchat.exchange.attachments import LARGEST_FILE, decode, read_attachment
from warmchat.settings import Settings


@click.command()
@click.argument("text")
@click.option("--chat", "chat_id", metavar="ID", help="Go on with this chat instead of starting one.")
@click.option("--system", metavar="TEXT", help="The system prompt.")
@click.option("--attach", "files", metavar="FILE", multiple=True, help="A text file to read first.")
@turn_options
def ask(text: str, chat_id: str | None, system: str | None, files: tuple[str, ...], **flags: Any) -> None:
    """Send a message. TEXT may be - for standard input."""
    app = open_app()
    options = TurnOptions.parse(app, flags)
    text, attachments = _text(text), [read_attachment(Path(file)) for file in files]
    if chat_id is None:
        defaults = app.preferences.defaults()
        _check(app, defaults, options)
        system = app.preferences.system_prompt() if system is None else system
        message = app.chats.start(defaults, system, text, attachments)
    else:
        _check(app, app.chats.open(chat_id).settings, options)
        if system is not None:
            app.chats.set_system_prompt(chat_id, system)
        message = app.chats.send(chat_id, text, attachments)
    reply_to(app, message, options)


@click.command()
@click.argument("message_id")
@click.argument("text")
@click.option(
    "--keep-later", is_flag=True, help="For a reply: carry the later messages over to the new version."
)
@turn_options
def edit(message_id: str, text: str, keep_later: bool, **flags: Any) -> None:
    """Add a version of a message. A user's message then gets a reply."""
    app = open_app()
    options = TurnOptions.parse(app, flags)
    chat, old = app.chats.locate(message_id)
    if old.role == "user":
        if keep_later:
            raise click.UsageError("--keep-later is for replies; a user's message gets a new reply.")
        _check(app, chat.settings, options)
        reply_to(app, app.chats.edit(message_id, _text(text)), options)
        return
    app.chats.change_settings(chat.id, options.changes)
    version = app.chats.edit(message_id, _text(text), keep_later=keep_later)
    emit(options.as_json, {"chat_id": chat.id, "message_id": version.id, "text": version.text}, version.id)


@click.command()
@click.argument("message_id")
@click.option(
    "--versions",
    type=click.IntRange(1, MOST_PARALLEL),
    metavar="N",
    help="Write N versions together. The JSON is then an array.",
)
@turn_options
def regenerate(message_id: str, versions: int | None, **flags: Any) -> None:
    """Add another version of a reply, or a reply to a user's message."""
    app = open_app()
    options = TurnOptions.parse(app, flags)
    chat, message = app.chats.locate(message_id)
    _check(app, chat.settings, options)
    reply_to(app, message, options, versions)


COMMANDS = (ask, edit, regenerate)


def _text(argument: str) -> str:
    if argument != "-":
        return argument
    return decode(sys.stdin.buffer.read(LARGEST_FILE + 1), "Standard input", typed=True)


def _check(app: App, settings: Settings, options: TurnOptions) -> None:
    """Before anything is stored: the flags go together, and there is a model."""
    if not settings.changed(options.changes).model:
        options.changes["model"] = app.preferences.defaults().model or str(offer_starter(app))
