"""The `warmchat quality` and `warmchat tune` commands."""

import threading
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict
from typing import Any, TypeVar

import click

from warmchat.base.progress import Progress
from warmchat.base.units import format_size
from warmchat.chat.advice import SpeedAdvice, TypeAdvice, advise_speed, advise_type
from warmchat.chat.trials import TUNING_SECONDS
from warmchat.cli.console import ProgressLine, emit, open_app, table
from warmchat.cli.options import setting_options
from warmchat.cli.planning_commands import chat_option, chat_with
from warmchat.engine.protocol import Event
from warmchat.engine.trial_results import Compared, Tuned
from warmchat.settings.labels import listed
from warmchat.settings.values import LOADING

T = TypeVar("T")


@click.command()
@chat_option("Use this chat's settings, and its text in place of the built-in one.")
@setting_options(LOADING)
def quality(chat_id: str | None, **flags: Any) -> None:
    """Measure the quality that each smaller cache type loses against f16. Takes a few minutes."""
    app = open_app()
    chat = chat_with(app, chat_id, flags)
    compared = _wait_for(
        Compared, app.trials.check_quality(chat.settings, chat if chat_id else None, threading.Event())
    )
    advice = advise_type(
        compared, app.planning.planner(chat.settings.model, chat.settings.model_draft), chat.settings
    )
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
@click.option("--save", is_flag=True, help="Save the fastest settings as the model's defaults.")
@setting_options(LOADING)
def tune(chat_id: str | None, seconds: int, save: bool, **flags: Any) -> None:
    """Find the fastest threads, batch size and flash attention settings. Takes about a minute."""
    app = open_app()
    settings = chat_with(app, chat_id, flags).settings
    advice = advise_speed(_wait_for(Tuned, app.trials.tune(settings, threading.Event(), seconds)))
    if save:
        tuned = settings.with_stored(advice.changes).only(("threads", "batch_size", "flash_attn"))
        app.defaults.save(app.defaults.of(settings.model).with_stored(tuned))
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


def _wait_for(kind: type[T], events: Iterator[Event]) -> T:
    """Show progress until the events end, and return the first event of the given type."""
    found = []
    with closing(ProgressLine()) as progress:
        for event in events:
            if isinstance(event, Progress):
                progress(event)
            elif isinstance(event, kind):
                found.append(event)
    return found[0]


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
            listed(trial.changes) or "Current settings",
            *(
                (f"{trial.speed.prefill:,.1f}", f"{trial.speed.generation:,.1f}", f"{trial.gain:.2f}x")
                if trial.speed
                else ("", "", "not tried")
            ),
        ]
        for trial in advice.trials
    ]
    head = [f"At {advice.depth:,} tokens", "Prefill/s", "Generation/s", "Turn"]
    return f"{table(head, rows)}\n\n{advice.text}"


COMMANDS = (quality, tune)
