"""warmchat servers."""

import sys
from dataclasses import asdict

import click

from warmchat.cli.console import emit, json_option, open_app


@click.group()
def servers() -> None:
    """Look after connections to OpenAI-compatible servers."""


@servers.command("list")
@json_option
def list_servers(as_json: bool) -> None:
    """List them. None is asked."""
    found = open_app().connections.all()
    lines = (
        f"{each.address}  {'key in the keyring' if each.in_keyring else each.key_variable}" for each in found
    )
    emit(as_json, list(map(asdict, found)), "\n".join(map(str.rstrip, lines)))


@servers.command()
@click.argument("url")
@click.option(
    "--key", "ask_key", is_flag=True, help="Read a key from standard input, into the system's keyring."
)
@click.option(
    "--key-variable", metavar="NAME", default="", help="The environment variable that holds the key."
)
@json_option
def add(url: str, ask_key: bool, key_variable: str, as_json: bool) -> None:
    """Add one, or change where its key is kept."""
    key = ""
    if ask_key:
        key = click.prompt("Key", hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.readline()
    added = open_app().connections.add(url, key=key, key_variable=key_variable)
    emit(as_json, asdict(added), f"Added {added.address}.")


@servers.command()
@click.argument("url")
@json_option
def remove(url: str, as_json: bool) -> None:
    """Forget one, and its key. Its chats stay."""
    open_app().connections.remove(url)
    emit(as_json, {"address": url}, "")
