"""The `warmchat servers` commands."""

import sys
from dataclasses import asdict

import click

from warmchat.cli.console import emit, json_option, open_app


@click.group()
def servers() -> None:
    """Manage connections to OpenAI-compatible servers."""


@servers.command("list")
@json_option
def list_servers(as_json: bool) -> None:
    """List the saved servers, without connecting to them."""
    found = open_app().connections.all()
    lines = (
        f"{each.address}  {'key in the keyring' if each.in_keyring else each.key_variable}" for each in found
    )
    emit(as_json, list(map(asdict, found)), "\n".join(map(str.rstrip, lines)))


@servers.command()
@click.argument("url")
@click.option(
    "--key",
    "ask_key",
    is_flag=True,
    help="Read an API key from standard input and keep it in the system's keyring.",
)
@click.option(
    "--key-variable", metavar="NAME", default="", help="The environment variable that holds the API key."
)
@json_option
def add(url: str, ask_key: bool, key_variable: str, as_json: bool) -> None:
    """Add a server, or change where its API key is kept."""
    key = ""
    if ask_key:
        key = (
            click.prompt("API key", hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.readline()
        )
    added = open_app().connections.add(url, key=key, key_variable=key_variable)
    emit(as_json, asdict(added), f"Added {added.address}.")


@servers.command()
@click.argument("url")
@json_option
def remove(url: str, as_json: bool) -> None:
    """Remove a server and its API key. Its chats are kept."""
    open_app().connections.remove(url)
    emit(as_json, {"address": url}, "")
