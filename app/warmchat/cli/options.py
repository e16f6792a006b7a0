"""The flags of the commands that generate."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

import click

from warmchat.chat.app import App
from warmchat.cli.console import json_option
from warmchat.exchange.attachments import read_text
from warmchat.settings import CHOICES, RANGES, flag

F = TypeVar("F", bound=Callable[..., Any])

HELP = {
    "ctx_size": "Tokens in the context; 0 grows with the chat.",
    "cache_type_k": "Type of the K cache.",
    "cache_type_v": "Type of the V cache.",
    "flash_attn": "Flash attention.",
    "threads": "0 uses all physical cores.",
    "n_gpu_layers": "-1 puts all layers on the GPU, if the build has one.",
    "overflow": "What happens when the context is full.",
    "reasoning": "Whether the model reasons first, where its template has a switch.",
    "temp": "Temperature; 0 always takes the likeliest token.",
    "seed": "-1 is random.",
    "spec_type": "ngram guesses ahead from the chat's own text, where that is faster.",
    "max_tokens": "Longest reply; -1 is no limit.",
}


@dataclass(frozen=True)
class TurnOptions:
    changes: dict[str, Any]  # to the chat's settings
    no_cache: bool
    logprobs: int
    as_json: bool

    @classmethod
    def parse(cls, app: App, flags: dict[str, Any]) -> Self:
        changes = {name: flags[name] for name in HELP if flags[name] is not None}
        if flags["model"] is not None:
            changes["model"] = str(app.preferences.find_model(flags["model"]))
        if (template := flags["chat_template_file"]) is not None:
            changes["chat_template"] = read_text(Path(template)) if template else ""
        return cls(changes, flags["no_cache"], flags["logprobs"], flags["as_json"])


def turn_options(command: F) -> F:
    options = [
        click.option("--model", metavar="PATH_OR_NAME", help="A GGUF file, or a downloaded model's name."),
        *(
            click.option(flag(name), type=_type(name), callback=_in_range, help=text)
            for name, text in HELP.items()
        ),
        click.option("--chat-template-file", metavar="FILE", help="A Jinja template; '' is the model's own."),
        click.option(
            "--no-cache", is_flag=True, help="This call only: compute from nothing, and save nothing."
        ),
        click.option(
            "--logprobs",
            type=click.IntRange(0),
            default=0,
            metavar="N",
            help="This call only: report the N likeliest first tokens.",
        ),
        json_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _type(name: str) -> Any:
    return click.Choice(CHOICES[name]) if name in CHOICES else float if name == "temp" else int


def _in_range(_: click.Context, parameter: click.Parameter, value: Any) -> Any:
    allowed = RANGES.get(parameter.name or "")
    if allowed and value is not None and value not in allowed:
        raise click.BadParameter(f"it must be {allowed}, not {value}.")
    return value
