"""A model's Jinja chat template, run in a sandbox the way Hugging Face runs it."""

import json
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time
from typing import Any, NoReturn

from jinja2 import TemplateError, nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment

from warmchat.errors import PromptError

CHATML = (
    "{% for message in messages %}"
    "{{ '<|im_start|>' + message.role + '\\n' + message.content + '<|im_end|>\\n' }}"
    "{% endfor %}{{ '<|im_start|>assistant\\n' }}"
)
REASONING_SWITCHES = ("enable_thinking", "thinking")


class _GenerationTag(Extension):
    """`{% generation %}` marks replies for training and renders as nothing."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> list[nodes.Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)


class ChatTemplate:
    def __init__(self, source: str, bos_text: str, eos_text: str) -> None:
        sandbox = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=[loopcontrols, _GenerationTag]
        )
        sandbox.filters["tojson"] = _to_json
        constants = {"bos_token": bos_text, "eos_token": eos_text, "raise_exception": _refuse}
        try:
            self._template = sandbox.from_string(source, constants)
        except Exception as error:
            raise _failure(error) from error

    def render(self, messages: Sequence[Mapping[str, str]], today: date, reasoning: bool | None) -> str:
        try:
            return self._template.render(
                messages=messages,
                add_generation_prompt=True,
                strftime_now=datetime.combine(today, time()).strftime,
                **({} if reasoning is None else dict.fromkeys(REASONING_SWITCHES, reasoning)),
            )
        except Exception as error:  # a template is a stranger's program, and can raise anything
            raise _failure(error) from error


def _failure(error: Exception) -> PromptError:
    cause = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
    return PromptError("The chat template failed: {}.", cause)


def _refuse(reason: str) -> NoReturn:
    raise TemplateError(reason)


def _to_json(value: object, ensure_ascii: bool = False, **options: Any) -> str:
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)
