"""Anthropic's Messages, and the counting of their tokens."""

import json
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from warmchat.api import fields
from warmchat.api.errors import ApiError
from warmchat.api.fields import Fields, Texts, ToolName
from warmchat.api.images import Contents, ImagePart, said
from warmchat.api.protocols.protocol import Json, new_id, server_event
from warmchat.api.replies import Checked, Ended, ReplyEvent, Usage, Written
from warmchat.api.request import ApiRequest, Conversation, ToolChoice, tools_of
from warmchat.messages.parts import Reasoning, ToolCall

# Claude Code's first system block begins with this. It differs between tasks, and so would miss the cache.
BILLING_BLOCK = "x-anthropic-billing-header:"
STOP_REASONS = {
    "stop": "end_turn",
    "stop_string": "stop_sequence",
    "length": "max_tokens",
    "tool_calls": "tool_use",
}


class _Text(Fields):
    type: Literal["text"]
    text: str


class _Thinking(Fields):
    type: Literal["thinking", "redacted_thinking"]
    thinking: str = ""


class _ToolUse(Fields):
    type: Literal["tool_use"]
    id: str
    name: ToolName
    input: dict[str, Any]


class _ToolResult(Fields):
    type: Literal["tool_result"]
    tool_use_id: str
    content: Contents = Field(default_factory=list)
    is_error: bool = False


_Block = Annotated[_Text | ImagePart | _Thinking | _ToolUse | _ToolResult, Field(discriminator="type")]


class _Message(Fields):
    role: Literal["user", "assistant", "system"]
    content: Annotated[list[_Block], BeforeValidator(fields.as_parts)]


class _Tool(Fields):
    """A tool of another type than "custom" is one that only Anthropic's models know, and is skipped."""

    type: str = "custom"
    name: ToolName
    description: str = ""
    input_schema: fields.Schema | None = None


class _Choice(Fields):
    type: Literal["auto", "none", "any"] = "auto"
    disable_parallel_tool_use: bool = False


class _NamedChoice(Fields):
    type: Literal["tool"]
    name: ToolName


class _Format(Fields):
    value: fields.Schema = Field(alias="schema")


class _OutputOptions(Fields):
    format: _Format | None = None


class _ThinkingOptions(Fields):
    type: str = ""


class _Body(fields.Body):
    messages: Annotated[list[_Message], Field(min_length=1)]
    system: Texts = Field(default_factory=list)
    tools: Annotated[list[_Tool], Field(max_length=fields.MOST_TOOLS, default_factory=list)]
    tool_choice: Annotated[_Choice | _NamedChoice, Field(discriminator="type")] = _Choice()
    max_tokens: fields.TokenLimit | None = None
    stop_sequences: fields.Stops | None = None
    output_config: _OutputOptions = _OutputOptions()
    thinking: _ThinkingOptions = _ThinkingOptions()


def _request(body: _Body) -> ApiRequest:
    schema = body.output_config.format.value if body.output_config.format else None
    conversation = _conversation(body)
    messages = conversation.messages(schema)
    is_started = len(messages) > 1 and messages[-1].role == "assistant"
    return ApiRequest(
        body.model,
        messages[: len(messages) - is_started],
        tools_of(
            (tool.name, tool.description, tool.input_schema) for tool in body.tools if tool.type == "custom"
        ),
        _choice(body.tool_choice),
        schema,
        body.sampling(body.max_tokens, body.stop_sequences),
        reasoning={"enabled": True, "disabled": False}.get(body.thinking.type),
        started=messages[-1] if is_started else None,
        pictures=conversation.pictures,
    )


def _choice(choice: _Choice | _NamedChoice) -> ToolChoice:
    if isinstance(choice, _NamedChoice):
        return ToolChoice("required", choice.name)
    return ToolChoice(
        "required" if choice.type == "any" else choice.type, "", not choice.disable_parallel_tool_use
    )


def _conversation(body: _Body) -> Conversation:
    conversation = Conversation()
    conversation.say("system", (part.text for part in body.system if not part.text.startswith(BILLING_BLOCK)))
    for index, message in enumerate(body.messages):
        for number, block in enumerate(message.content):
            match block:
                case _Text():
                    conversation.say(message.role, [block.text])
                case ImagePart():
                    conversation.say(message.role, [block.picture])
                case _Thinking():
                    conversation.reason(block.thinking)
                case _ToolUse():
                    conversation.call(block.id, block.name, block.input)
                case _ToolResult():
                    place = f"messages[{index}].content[{number}].tool_use_id"
                    conversation.result(
                        block.tool_use_id, said(block.content), place, "Error: " * block.is_error
                    )
    return conversation


class Message:
    """An `Exchange` on /v1/messages."""

    def __init__(self, body: bytes) -> None:
        given = _Body.read(body)
        self.request, self.is_streamed = _request(given), given.stream
        self._blocks: list[Json] = []
        self._open = ""  # the type of the last block, while it is being written
        self._ending: Json = {"stop_reason": None, "stop_sequence": None}
        self._usage = Usage()
        self._head = {"id": new_id("msg_"), "type": "message", "role": "assistant", "model": given.model}

    def opening(self) -> Iterator[str]:
        yield server_event({"type": "message_start", "message": self.whole()})

    def take(self, event: ReplyEvent) -> Iterator[str]:
        match event:
            case Checked():
                self._head["model"], self._usage = event.model, Usage(event.prompt_tokens)
            case Written():
                for piece in event.pieces:
                    if isinstance(piece, ToolCall):
                        yield from self._call(piece)
                    else:
                        yield from self._write(
                            "thinking" if isinstance(piece, Reasoning) else "text", piece.text
                        )
            case Ended():
                self._ending = {
                    "stop_reason": STOP_REASONS[event.ending],
                    "stop_sequence": event.stop_string or None,
                }
                yield from self._close()
            case Usage():
                self._usage = event
                yield server_event({"type": "message_delta", "delta": self._ending, "usage": _usage(event)})
                yield server_event({"type": "message_stop"})

    def keep_alive(self) -> Iterator[str]:
        yield from self._write(self._open or "text", "")

    def failure(self, error: ApiError) -> Iterator[str]:
        yield server_event({"type": "error", "error": error.for_anthropic})

    def whole(self) -> Json:
        return self._head | self._ending | {"content": self._blocks, "usage": _usage(self._usage)}

    def _write(self, kind: str, text: str) -> Iterator[str]:
        if self._open != kind:
            yield from self._add({"type": kind, kind: ""} | ({"signature": ""} if kind == "thinking" else {}))
        self._blocks[-1][kind] += text
        yield self._of_block("delta", delta={"type": f"{kind}_delta", kind: text})

    def _call(self, call: ToolCall) -> Iterator[str]:
        yield from self._add({"type": "tool_use", "id": call.id, "name": call.name, "input": {}})
        self._blocks[-1]["input"] = json.loads(call.arguments)
        yield self._of_block("delta", delta={"type": "input_json_delta", "partial_json": call.arguments})
        yield from self._close()

    def _add(self, block: Json) -> Iterator[str]:
        yield from self._close()
        self._blocks.append(block)
        self._open = block["type"]
        yield self._of_block("start", content_block=block)

    def _close(self) -> Iterator[str]:
        if self._open:
            yield self._of_block("stop")
        self._open = ""

    def _of_block(self, kind: str, **values: object) -> str:
        return server_event({"type": f"content_block_{kind}", "index": len(self._blocks) - 1, **values})


class TokenCount(Message):
    """An `Exchange` on /v1/messages/count_tokens."""

    def __init__(self, body: bytes) -> None:
        super().__init__(body)
        self.is_streamed = False

    def whole(self) -> Json:
        return {"input_tokens": self._usage.prompt}


def _usage(usage: Usage) -> Json:
    """Here the input tokens are only those that were not reused."""
    return {
        "input_tokens": usage.prompt - usage.reused,
        "cache_read_input_tokens": usage.reused,
        "cache_creation_input_tokens": 0,
        "output_tokens": usage.generated,
    }
