"""The `warmchat cache` commands: stats, verify, clear and limit."""

from dataclasses import asdict

import click

from warmchat.base.errors import SettingError, WarmchatError
from warmchat.base.units import parse_size
from warmchat.chat.app import App
from warmchat.cli.console import emit, json_option, open_app

LIMIT_WORDS = {"off": 0, "auto": None}


@click.group()
def cache() -> None:
    """Manage the disk cache, which lets chats resume without being read again."""


@cache.command()
@json_option
def stats(as_json: bool) -> None:
    """Print the cache's size and limit."""
    _print_stats(open_app(), as_json)


@cache.command()
@json_option
def verify(as_json: bool) -> None:
    """Check the cache for damage. Anything damaged is removed, and the exit status is then 1."""
    problems = open_app().cache.verify()
    emit(as_json, {"ok": not problems, "problems": problems}, "" if problems else "The cache is in order.")
    if problems:
        raise WarmchatError(f"The cache had faults, now removed ({'; '.join(problems)}).")


@cache.command()
@json_option
def clear(as_json: bool) -> None:
    """Empty the cache. No chat is lost; each is read again when next used."""
    app = open_app()
    app.cache.clear()
    _print_stats(app, as_json)


@cache.command()
@click.argument("size")
@json_option
def limit(size: str, as_json: bool) -> None:
    """Set the cache's limit: a size such as 500MB or 8GiB, off, or auto."""
    app = open_app()
    try:
        app.cache.set_limit(LIMIT_WORDS[size.lower()] if size.lower() in LIMIT_WORDS else parse_size(size))
    except SettingError as error:
        raise click.UsageError(str(error)) from error
    _print_stats(app, as_json)


def _print_stats(app: App, as_json: bool) -> None:
    stats = app.cache.stats()
    emit(as_json, asdict(stats), f"{stats.describe()}; {stats.segments:,} segments")
