"""warmchat models."""

import sys
from contextlib import closing
from pathlib import Path

import click

from warmchat.chat.app import App
from warmchat.cli.console import ProgressLine, emit, json_option, open_app
from warmchat.errors import ModelError
from warmchat.models.catalogue import STARTER, Entry, catalogue
from warmchat.units import format_size


@click.group()
def models() -> None:
    """List and download models."""


@models.command("list")
@json_option
def list_models(as_json: bool) -> None:
    """List the models that --model knows by name."""
    files = open_app().preferences.models()
    rows = [{"name": file.stem, "path": str(file), "bytes": file.stat().st_size} for file in files]
    emit(
        as_json, rows, "\n".join(f"{file.stem}  {format_size(file.stat().st_size)}  {file}" for file in files)
    )


@models.command(epilog=f"Names: {', '.join(catalogue())}")
@click.argument("name")
@json_option
def get(name: str, as_json: bool) -> None:
    """Download a model. After Ctrl+C, the next call goes on from there."""
    entry = next((e for e in catalogue().values() if name.lower() in (e.name, e.repository.lower())), None)
    if entry is None:
        raise ModelError(f"There is no model called {name}; the names are {', '.join(catalogue())}.")
    path = _install(open_app(), entry)
    emit(as_json, {"name": entry.name, "path": str(path), "bytes": path.stat().st_size}, str(path))


def offer_starter(app: App) -> Path:
    entry = catalogue()[STARTER]
    size = format_size(entry.download_size)
    offer = f"There is no model yet. Download {entry.title} ({size}), a small English-only demo?"
    if sys.stdin.isatty() and sys.stderr.isatty() and click.confirm(offer, default=True, err=True):
        return _install(app, entry)
    raise ModelError(
        f"There is no model yet; run `warmchat models get {STARTER}`, or pass --model FILE.gguf."
    )


def _install(app: App, entry: Entry) -> Path:
    from warmchat.models.install import install  # slow to import, and seldom needed

    with closing(ProgressLine()) as progress:
        return install(entry, app.paths.models, progress)
