"""The formats in which families of models write tool calls.

To add a family, add a row to `FORMATS`. A template gets the first row that reads back a call which the
template has written. The row also drives the parser and the grammar.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from warmchat.prompt.calls.arguments import Gemma, Json, Nested, Python, Tagged
from warmchat.prompt.calls.patterns import filled


@dataclass(frozen=True)
class CallFormat:
    """How one family of models writes its calls. See `patterns.py` for the placeholders."""

    call: str  # the pattern of one call, with $arguments
    encoding: Json = field(default_factory=Json)
    # Set if $arguments stands for an object that also holds the name: the keys of the name and the arguments.
    # If they are empty, the object's only key is the name.
    keys: tuple[str, str] | None = None
    opening: str = ""  # before the first call
    between: str | None = ""  # None if a reply has only one call
    closing: str = ""  # after the last call
    variants: tuple[str, ...] = ()  # other patterns that the models also write
    hint: str = ""  # in the source of this family's templates that do not write calls themselves
    is_bare: bool = False  # it has no marker, so only a known tool's name tells a call from other text

    def write(self, calls: Sequence[tuple[str, dict[str, Any]]]) -> str:
        """Write calls, each a name and its arguments, for a template that does not."""
        return self.opening + (self.between or "").join(self._write(*call) for call in calls) + self.closing

    def _write(self, name: str, arguments: dict[str, Any]) -> str:
        before, after = self.call.split("$arguments")
        head = filled(before, name=name, id="call00001", index="0")
        return head + self.encoding.write(self.wrapped(name, arguments)) + after

    def wrapped(self, name: str, arguments: Any) -> Any:
        """What $arguments stands for."""
        if not self.keys:
            return arguments
        return {self.keys[0]: name, self.keys[1]: arguments} if self.keys[0] else {name: arguments}


NAMED = ("name", "arguments")
HERMES = CallFormat("<tool_call>\n$arguments\n</tool_call>", keys=NAMED, between="\n")
MINIMAX = "]<]minimax[>["


def _listed(opening: str, closing: str = "", keys: tuple[str, str] = NAMED, hint: str = "") -> CallFormat:
    """A JSON list of calls between two markers."""
    return CallFormat(
        "$arguments", keys=keys, opening=f"{opening}[", between=", ", closing=f"]{closing}", hint=hint
    )


def _key_and_value(tag: str = "{}", after_name: str = "", *, wrapped: bool = False) -> CallFormat:
    call, calls, key, value = map(tag.format, ("tool_call", "tool_calls", "arg_key", "arg_value"))
    return CallFormat(
        f"<{call}>$name{after_name}\n$arguments</{call}>",
        Tagged(f"<{key}>$key</{key}>\n<{value}>$value</{value}>\n"),
        opening=f"<{calls}>\n" * wrapped,
        between="\n",
        closing=f"\n</{calls}>" * wrapped,
    )


def _invoke(wrapper: str, prefix: str = "", attributes: str = "") -> CallFormat:
    return CallFormat(
        f'<{prefix}invoke name="$name">\n$arguments</{prefix}invoke>',
        Tagged(f'<{prefix}parameter name="$key"{attributes}>$value</{prefix}parameter>\n'),
        opening=f"<{wrapper}>\n",
        between="\n",
        closing=f"\n</{wrapper}>",
    )


def _deepseek(call: str, hint: str = "") -> CallFormat:
    return CallFormat(
        f"<｜tool▁call▁begin｜>{call}<｜tool▁call▁end｜>",
        opening="<｜tool▁calls▁begin｜>",
        closing="<｜tool▁calls▁end｜>",
        hint=hint,
    )


FORMATS = {
    "Kimi K3": CallFormat(
        '<|open|>call tool="$name" index="$index"<|sep|>$arguments<|close|>call<|sep|>',
        Tagged('<|open|>argument key="$key" type="$type"<|sep|>$value<|close|>argument<|sep|>'),
        opening="<|open|>tools<|sep|>",
        closing="<|close|>tools<|sep|><|close|>message<|sep|>",
    ),
    "MiniMax M3": CallFormat(
        f'{MINIMAX}<invoke name="$name">$arguments{MINIMAX}</invoke>',
        Nested(MINIMAX),
        opening=f"{MINIMAX}<tool_call>\n",
        between="\n",
        closing=f"\n{MINIMAX}</tool_call>",
    ),
    "Hermes": HERMES,
    "Qwen XML": CallFormat(
        "<tool_call>\n<function=$name>\n$arguments</function>\n</tool_call>",
        Tagged("<parameter=$key>\n$value\n</parameter>\n"),
        between="\n",
        variants=("<function=$name>\n$arguments</function>\n</tool_call>",),
    ),
    "Seed": CallFormat(
        "<seed:tool_call>\n<function=$name>\n$arguments</function>\n</seed:tool_call>",
        Tagged("<parameter=$key>$value</parameter>\n"),
        between="\n",
    ),
    "GLM": _key_and_value(),
    "Hy3": _key_and_value("{}:opensource", "<tool_sep:opensource>", wrapped=True),
    "K2 Horizon": _key_and_value("ifm|{}", wrapped=True),
    "DeepSeek V3.2": _invoke("｜DSML｜function_calls", "｜DSML｜", ' string="$is_string"'),
    "DeepSeek V4": _invoke("｜DSML｜tool_calls", "｜DSML｜", ' string="$is_string"'),
    "MiniMax M2": _invoke("minimax:tool_call"),
    "Muse": CallFormat(
        ' to=$name<|message|><atem:function_calls>\n<atem:invoke name="$name">\n'
        "$arguments</atem:invoke>\n</atem:function_calls>",
        Tagged('<atem:parameter name="$key">$value</atem:parameter>\n'),
        between="<|eom|><|start|>assistant",
    ),
    "MiniCPM": CallFormat(
        '<function name="$name">$arguments</function>',
        Tagged('<param name="$key">$value</param>', has_cdata=True),
        between="\n",
    ),
    "Mistral": CallFormat("[TOOL_CALLS]$name[ARGS]$arguments"),
    "Mistral Small 3.2": CallFormat("[TOOL_CALLS]$name[CALL_ID]$id[ARGS]$arguments"),
    "Harmony": CallFormat(
        "<|channel|>commentary to=functions.$name <|constrain|>json<|message|>$arguments",
        between="<|end|><|start|>assistant",
        variants=(
            "to=functions.$name<|channel|>$any<|message|>$arguments",
            "<|channel|>commentary to=functions.$name$any<|message|>$arguments",
            "<|channel|>analysis to=functions.$name$any<|message|>$arguments",
        ),
    ),
    "Gemma 4": CallFormat(
        "<|tool_call>call:$name$arguments<tool_call|>", Gemma(), closing="<|tool_response>"
    ),
    "LFM": CallFormat(
        "$name($arguments)",
        Python(),
        opening="<|tool_call_start|>[",
        between=", ",
        closing="]<|tool_call_end|>",
        hint="List of tools:",
    ),
    "DeepSeek R1": _deepseek("function<｜tool▁sep｜>$name\n```json\n$arguments\n```", "<｜tool▁sep｜>"),
    "DeepSeek V3.1": _deepseek("$name<｜tool▁sep｜>$arguments"),
    "Kimi K2": CallFormat(
        "<|tool_call_begin|>functions.$name:$index<|tool_call_argument_begin|>$arguments<|tool_call_end|>",
        opening="<|tool_calls_section_begin|>",
        closing="<|tool_calls_section_end|>",
    ),
    "Solar": CallFormat(
        "<|tool_call:begin|>$id<|tool_call:name|>$name<|tool_call:args|>$arguments<|tool_call:end|>",
        opening="<|tool_calls|>",
    ),
    "Functionary 3.1": CallFormat("<function=$name>$arguments</function>"),
    "Functionary 3.2": CallFormat(">>>$name\n$arguments", is_bare=True),
    "Inkling": CallFormat(
        "<|message_model|>$name<|content_invoke_tool_json|>$arguments<|end_message|>", keys=("name", "args")
    ),
    "Command R7B": _listed("<|START_ACTION|>", "<|END_ACTION|>", ("tool_name", "parameters")),
    "Command R+": _listed("Action:\n```json\n", "```", ("tool_name", "parameters")),
    "Apertus": _listed("<|tools_prefix|>", "<|tools_suffix|>", ("", "")),
    "Apriel": _listed("<tool_calls>", "</tool_calls>"),
    "Nemotron 2": _listed("<TOOLCALL>", "</TOOLCALL>"),
    "Mistral Nemo": _listed("[TOOL_CALLS]"),
    "Granite 3": _listed("<|tool_call|>", hint="respond only with <|tool_call|>"),
    "MiniMax M1": CallFormat(
        "$arguments", keys=NAMED, opening="<tool_calls>\n", between="\n", closing="\n</tool_calls>"
    ),
    "GigaChat 3.1": CallFormat("<|function_call|>$arguments", keys=NAMED, between=None),
    "GigaChat 3": CallFormat(
        "<|message_sep|>\n\nfunction call<|role_sep|>\n$arguments", keys=NAMED, between=None
    ),
    "Llama 3": CallFormat(
        "$arguments",
        keys=("name", "parameters"),
        between=None,
        variants=("<|python_tag|>$arguments",),
        is_bare=True,
    ),
}
