"""estimate, quality and tune."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import asdict
from threading import Event as Flag
from typing import Any, TypeVar

import click

from warmchat.chat.advice import SpeedAdvice, TypeAdvice, advise_speed, advise_type
from warmchat.chat.app import App
from warmchat.chat.chats import OpenChat
from warmchat.chat.trials import TUNING_SECONDS
from warmchat.cli.console import ProgressLine, emit, note, open_app, table
from warmchat.cli.model_commands import offer_starter
from warmchat.cli.options import F, changes_in, setting_options
from warmchat.engine.protocol import Event
from warmchat.engine.trials.results import Compared, Tuned
from warmchat.errors import SettingError
from warmchat.explanations import listed
from warmchat.models.estimate import Estimate, Planner
from warmchat.models.limits import cache_type_problem
from warmchat.progress import Progress
from warmchat.settings import LOADING, Settings, flag
from warmchat.units import format_size

T = TypeVar("T")
PARTS = {
    "weights": "weights_bytes", "kv": "kv_bytes", "working": "compute_bytes", "total": "total_bytes",
    "available": "available_bytes", "ceiling": "ceiling_bytes",
}  # fmt: skip


def chat_option(text: str) -> Callable[[F], F]:
    return click.option("--chat", "chat_id", metavar="ID", help=text)


@click.command()
@chat_option("Start from this chat's settings.")
@setting_options(LOADING)
def estimate(chat_id: str | None, **flags: Any) -> None:
    """Say how much memory a model needs with its context full. Nothing is loaded."""
    app = open_app()
    settings = _chat(app, chat_id, flags).settings
    planner = app.planning.planner(settings.model)
    if problem := cache_type_problem(planner.header, planner.shape, settings):
        raise SettingError(problem)
    if not planner.shape.measured:
        note("llama.cpp cannot load this file, so the figures are from its header alone.")
    found = planner.estimate(settings)
    data = {key: found.sum(part) for part, key in PARTS.items()} | {
        "fits": found.fits,
        "context_size": found.context,
        "parallel": found.replies,
        "gpu_layers": found.gpu_layers,
        "trained_length": planner.header.trained_length,
        "largest_context": planner.largest_context(settings),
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


@click.command()
@chat_option("Use this chat's settings, and its text in place of the built-in one.")
@setting_options(LOADING)
def quality(chat_id: str | None, **flags: Any) -> None:
    """Compare each cache type with f16 on a model. Takes a few minutes."""
    app = open_app()
    chat = _chat(app, chat_id, flags)
    compared = _wait_for(Compared, app.trials.check_quality(chat.settings, chat if chat_id else None, Flag()))
    advice = advise_type(compared, app.planning.planner(chat.settings.model), chat.settings)
    types = [
        {
            **verdict.result.changes,
            "name": verdict.result.name,
            "harm": verdict.harm.name.lower(),
            "kl_divergence": verdict.result.divergence,
            "top_token_agreement": verdict.result.agreement,
            "tasks": list(map(asdict, verdict.result.answers)),
            "repetition": verdict.result.repetition,
            "kv_bytes": verdict.kv_bytes,
            "prefill_per_second": verdict.result.speed.prefill,
            "tokens_per_second": verdict.result.speed.generation,
            "kl_by_position": [round(value, 6) for value in verdict.result.divergences],
            "agreement_by_position": verdict.result.agreements,
        }
        for verdict in advice.verdicts
    ]
    data = {"tokens": len(compared.results[0].divergences), "depth": advice.depth, "types": types}
    data |= {"recommended": advice.chosen.result.name, "recommendation": advice.text}
    emit(flags["as_json"], data, _describe_types(advice))


@click.command()
@chat_option("Start from this chat's settings.")
@click.option("--seconds", type=click.IntRange(1, 3600), default=TUNING_SECONDS, help="How long it may take.")
@click.option("--save", is_flag=True, help="Make what is fastest the model's default.")
@setting_options(LOADING)
def tune(chat_id: str | None, seconds: int, save: bool, **flags: Any) -> None:
    """Try threads, batch sizes and flash attention, one at a time. Takes about a minute."""
    app = open_app()
    settings = _chat(app, chat_id, flags).settings
    advice = advise_speed(_wait_for(Tuned, app.trials.tune(settings, Flag(), seconds)))
    if save:
        tuned = settings.under(advice.changes).only(("threads", "batch_size", "flash_attn"))
        app.defaults.save(app.defaults.of(settings.model).under(tuned))
    trials = [
        {
            "changes": trial.changes,
            "prefill_per_second": trial.speed.prefill,
            "tokens_per_second": trial.speed.generation,
            "gain": trial.gain,
        }
        for trial in advice.trials
        if trial.speed
    ]
    data = {"depth": advice.depth, "trials": trials, "best": advice.changes, "recommendation": advice.text}
    hint = "\nThey are now this model's defaults." if save else "\n--save makes them this model's defaults."
    emit(flags["as_json"], data, _describe_speeds(advice) + (hint if advice.changes else ""))


COMMANDS = (estimate, quality, tune)


def _chat(app: App, chat_id: str | None, flags: dict[str, Any]) -> OpenChat:
    """With the flags applied, but not stored."""
    chat = app.chats.changed(
        app.chats.open(chat_id) if chat_id else app.chats.blank(""), changes_in(app, flags)
    )
    if not chat.settings.model:
        chat = app.chats.changed(chat, {"model": str(offer_starter(app))})
    note(*chat.damage)
    return chat


def _wait_for(kind: type[T], events: Iterator[Event]) -> T:
    found = []
    with closing(ProgressLine()) as progress:
        for event in events:
            if isinstance(event, Progress):
                progress(event)
            elif isinstance(event, kind):
                found.append(event)
    return found[0]


def _describe_estimate(planner: Planner, settings: Settings, found: Estimate) -> Iterator[str]:
    rows = [[use.name, *(format_size(getattr(use, part)) for part in PARTS)] for use in found.uses]
    yield table(["", "Weights", "KV cache", "Working", "Total", "Available", "Ceiling"], rows)
    replies = f" for each of {found.replies} replies" if found.replies > 1 else ""
    verdict = "fit" if found.fits else "do not fit"
    yield f"\n{found.context:,} tokens in {settings.cache_type}{replies} {verdict}."
    trained, largest = planner.header.trained_length, planner.largest_context(settings)
    room = f"Up to {largest:,} fit in memory." if largest else "No context fits: choose a smaller model."
    yield f"Trained for {trained:,}. {room}" if trained else room
    if 0 < settings.reach(trained) < found.context:
        yield "Beyond the training length, replies fall apart."
    for remedy in planner.remedies(settings):
        flags = " ".join(f"{flag(name)} {value}" for name, value in remedy.changes.items())
        enough = "" if remedy.estimate.fits else ", still too much"
        yield f"  {remedy.text} ({flags}): {format_size(remedy.estimate.sum('total'))}{enough}"


def _describe_types(advice: TypeAdvice) -> str:
    head = ["Type", "KL", "Same top token", "Tasks", "Repetition", "KV cache", "Prefill/s", "Generation/s"]
    rows = [
        [
            result.name,
            f"{result.divergence:.4f}",
            f"{result.agreement:.1%}",
            f"{result.right} of {len(result.answers)}",
            f"{result.repetition:.0%}",
            format_size(size),
            f"{result.speed.prefill:,.1f}",
            f"{result.speed.generation:,.1f}",
        ]
        for result, size in ((verdict.result, verdict.kv_bytes) for verdict in advice.verdicts)
    ]
    return f"{table(head, rows)}\n\n{advice.text}"


def _describe_speeds(advice: SpeedAdvice) -> str:
    rows = [
        [
            listed(trial.changes) or "As now",
            *(
                (f"{trial.speed.prefill:,.1f}", f"{trial.speed.generation:,.1f}", f"{trial.gain:.2f}x")
                if trial.speed
                else ("", "", "no time")
            ),
        ]
        for trial in advice.trials
    ]
    head = [f"At {advice.depth:,} tokens", "Prefill/s", "Generation/s", "Turn"]
    return f"{table(head, rows)}\n\n{advice.text}"
