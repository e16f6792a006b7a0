"""The `warmchat estimate` command, and helpers that it shares with `quality` and `tune`."""

from collections.abc import Callable, Iterator
from typing import Any

import click

from warmchat.base.errors import SettingError
from warmchat.base.units import format_size
from warmchat.chat.app import App
from warmchat.chat.open_chat import OpenChat
from warmchat.cli.console import emit, note, open_app, table
from warmchat.cli.model_commands import offer_starter
from warmchat.cli.options import F, changes_in, check_helpers, setting_options
from warmchat.models.estimate import Estimate, Planner
from warmchat.settings.values import LOADING, PICTURES, Settings, flag

PARTS = {
    "weights": "weights_bytes", "kv": "kv_bytes", "working": "compute_bytes", "total": "total_bytes",
    "available": "available_bytes", "ceiling": "ceiling_bytes",
}  # fmt: skip


def chat_option(text: str) -> Callable[[F], F]:
    return click.option("--chat", "chat_id", metavar="ID", help=text)


@click.command()
@chat_option("Start from this chat's settings.")
@setting_options((*LOADING, *PICTURES, "model_draft"))
def estimate(chat_id: str | None, **flags: Any) -> None:
    """Say how much memory a model needs with its context full. Nothing is loaded."""
    app = open_app()
    settings = chat_with(app, chat_id, flags).settings
    check_helpers(settings, flags)
    planner = app.planning.planner(settings.model, settings.model_draft, settings.mmproj)
    if problem := planner.cache_type_problem(settings):
        raise SettingError(problem)
    if not planner.shape.measured:
        note("llama.cpp cannot load this file, so the figures are from its header alone.")
    if settings.model_draft and not planner.draft_for(settings):
        note("The draft model would not be used with these settings, so it is not counted.")
    found = planner.estimate(settings)
    data = {key: found.sum(part) for part, key in PARTS.items()} | {
        "fits": found.fits,
        "context_size": found.context,
        "parallel": found.replies,
        "gpu_layers": found.gpu_layers,
        "n_cpu_moe": found.cpu_experts,
        "draft_bytes": found.draft_bytes,
        "draft_gpu_layers": found.draft_gpu_layers,
        "projector_bytes": found.projector_bytes,
        "trained_length": planner.header.trained_length,
        "largest_context": planner.largest_context(settings),
        "auto_context": planner.auto_limit(settings),
        "memories": [
            {"name": use.name, **{key: getattr(use, part) for part, key in PARTS.items()}, "fits": use.fits}
            for use in found.uses
        ],
        "remedies": [
            {"text": each.text, "changes": each.changes, "fits": each.estimate.fits}
            for each in planner.remedies(settings)
        ],
    }
    emit(flags["as_json"], data, "\n".join(_describe_estimate(planner, settings, found)))


COMMANDS = (estimate,)


def chat_with(app: App, chat_id: str | None, flags: dict[str, Any]) -> OpenChat:
    """Open the chat, or a blank one, with the flags' settings applied. The changes are not stored."""
    chat = app.chats.changed(
        app.chats.open(chat_id) if chat_id else app.chats.blank(""), changes_in(app, flags)
    )
    if not chat.settings.model:
        chat = app.chats.changed(chat, {"model": str(offer_starter(app))})
    note(*chat.problems)
    return chat


def _describe_estimate(planner: Planner, settings: Settings, found: Estimate) -> Iterator[str]:
    rows = [[use.name, *(format_size(getattr(use, part)) for part in PARTS)] for use in found.uses]
    yield table(["", "Weights", "KV cache", "Working", "Total", "Available", "Ceiling"], rows)
    replies = f" for each of {found.replies} replies" if found.replies > 1 else ""
    verdict = "fit" if found.fits else "do not fit"
    yield f"\n{found.context:,} tokens in {settings.cache_type}{replies} {verdict}."
    if found.gpu_layers:
        yield f"{found.gpu_layers} of {len(planner.header.layer_sizes)} layers are on the GPU."
    yield from found.notes
    if not settings.ctx_size:
        yield f"Auto context grows with the chat, up to {planner.auto_limit(settings):,} tokens."
    trained, largest = planner.header.trained_length, planner.largest_context(settings)
    room = (
        f"Memory has room for {largest:,} tokens." if largest else "No context fits: choose a smaller model."
    )
    yield f"This model handles up to {trained:,} tokens. {room}" if trained else room
    if 0 < settings.reach(trained) < found.context:
        yield "Beyond the training length, replies stop making sense."
    for remedy in planner.remedies(settings):
        flags = " ".join(f"{flag(name)} {value}" for name, value in remedy.changes.items())
        enough = "" if remedy.estimate.fits else ", still too much"
        yield f"  {remedy.text} ({flags}): {format_size(remedy.estimate.sum('total'))}{enough}"
