"""The commands that write replies: ask, edit and regenerate."""

import sys
from pathlib import Path
from typing import Any

import click

from warmchat.chat.app import App
from warmchat.chat.chat_locks import ChatLock
from warmchat.chat.open_chat import OpenChat
from warmchat.cli.console import emit, note, open_app
from warmchat.cli.model_commands import offer_starter
from warmchat.cli.options import TurnOptions, check_draft, turn_options
from warmchat.cli.turn_output import reply_to
from warmchat.exchange.attachments import LARGEST_FILE, decode, read_attachment
from warmchat.settings.values import FOR_SERVERS, MOST_PARALLEL, flag, server_of


@click.command()
@click.argument("text")
@click.option("--chat", "chat_id", metavar="ID", help="Continue this chat instead of starting one.")
@click.option("--system", metavar="TEXT", help="The system prompt.")
@click.option(
    "--attach", "files", metavar="FILE", multiple=True, help="A text file, PDF or docx to read first."
)
@click.option(
    "--preset", metavar="NAME", help="A saved system prompt and sampling settings. Other flags override it."
)
@turn_options
def ask(
    text: str,
    chat_id: str | None,
    system: str | None,
    files: tuple[str, ...],
    preset: str | None,
    **flags: Any,
) -> None:
    """Send a message. TEXT may be - for standard input."""
    app = open_app()
    options = TurnOptions.parse(app, flags)
    text, attachments = _text(text), [read_attachment(Path(file)) for file in files]
    if preset is not None:
        chosen = app.presets.get(preset)
        note(*chosen.problems)
        options.changes.update(chosen.sampling | options.changes)
        system = chosen.system if system is None else system
    chat = app.chats.blank("") if chat_id is None else app.chats.open(chat_id)
    _check(app, chat, options)
    with _lock(app, chat) as lock:
        if chat_id is None:
            system = app.preferences.system_prompt() if system is None else system
            message = app.chats.start(chat.settings, system, text, attachments, chat_id=chat.id)
        else:
            if system is not None:
                app.chats.set_system_prompt(chat_id, system)
            message = app.chats.send(chat_id, text, attachments)
        reply_to(app, message, options, lock)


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
        _check(app, chat, options)
    else:
        check_draft(app.chats.changed(chat, options.changes).settings, options.changes)
    text = _text(text)
    with _lock(app, chat) as lock:
        if old.role == "user":
            reply_to(app, app.chats.edit(message_id, text), options, lock)
            return
        app.chats.change_settings(chat.id, options.changes)
        version = app.chats.edit(message_id, text, keep_later=keep_later)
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
    _check(app, chat, options)
    with _lock(app, chat) as lock:
        reply_to(app, message, options, lock, versions)


COMMANDS = (ask, edit, regenerate)


def _lock(app: App, chat: OpenChat) -> ChatLock:
    return app.locks.take(chat.id, lambda: note("Waiting for the reply that is being written in this chat."))


def _text(argument: str) -> str:
    if argument != "-":
        return argument
    return decode(sys.stdin.buffer.read(LARGEST_FILE + 1), "Standard input", typed=True)


def _check(app: App, chat: OpenChat, options: TurnOptions) -> None:
    """Validate the flags before anything is stored. If no model is chosen, add one to `options`."""
    now, asked = chat.settings.server, server_of(options.changes.get("model", ""))
    if now and asked and asked.address == now.address and not asked.model:
        options.changes["model"] = chat.settings.model
    changed = app.chats.changed(chat, options.changes)
    if not changed.settings.model:
        options.changes["model"] = app.defaults.last_model() or str(offer_starter(app))
        changed = app.chats.changed(chat, options.changes)
    check_draft(changed.settings, options.changes)
    if changed.settings.server and (idle := options.changes.keys() - FOR_SERVERS):
        note(f"These are for local models, and a server ignores them: {', '.join(sorted(map(flag, idle)))}.")
    note(*dict.fromkeys((*chat.problems, *changed.problems)))
