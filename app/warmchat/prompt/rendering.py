"""Messages to text, keeping track of where each message ends and of the markers typed inside them."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

from warmchat.base.errors import PromptError
from warmchat.messages.parts import History, PromptMessage
from warmchat.prompt.markers import Markers
from warmchat.prompt.template import ChatTemplate
from warmchat.prompt.turns import system_prompt_length

PRIVATE_USE = range(0x10FFFD, 0xF0000, -1)


@dataclass
class Rendered:
    text: str = ""
    breaks: list[int] = field(default_factory=list)  # offsets that no token may span
    # Where each part of each message ends, before any trailing space, by (message, part).
    # What the template left out or reshaped is absent.
    ends: dict[tuple[int, int], int] = field(default_factory=dict)


@dataclass(frozen=True)
class _Turn:
    role: str
    plain: str
    tagged: str  # the same with a tag at the end of each part
    reasoning: str

    def joined(self, later: "_Turn") -> "_Turn":
        plain, tagged = f"{self.plain}\n\n{later.plain}", f"{self.tagged}\n\n{later.tagged}"
        return _Turn(later.role, plain, tagged, later.reasoning)

    def for_template(self, content: str) -> dict[str, str]:
        reasoning = dict.fromkeys(("reasoning_content", "thinking"), self.reasoning) if self.reasoning else {}
        return {"role": self.role, "content": content, **reasoning}


def render(template: ChatTemplate, markers: Markers, history: History) -> Rendered:
    def run(turns: list[_Turn], *, tagged: bool = False) -> str:
        messages = [turn.for_template(turn.tagged if tagged else turn.plain) for turn in turns]
        return template.render(messages, history.today, history.reasoning)

    separator, tag = unused_characters([text for m in history.messages for text in (*m.parts(), m.reasoning)])
    turns = [_turn(index, message, markers, separator, tag) for index, message in enumerate(history.messages)]
    accepted, plain = _first_accepted(run, turns)
    # Tags could change what a template does, so they count only if they changed nothing.
    try:
        tagged = run(accepted, tagged=True)
    except PromptError:
        tagged = plain
    harmless = re.sub(rf"{tag}\d+\.\d+{tag}", "", tagged) == plain
    return _read_off(tagged if harmless else plain, separator, tag)


def unused_characters(texts: Sequence[str]) -> tuple[str, str]:
    whole = "".join(texts)
    unused = (chr(code) for code in PRIVATE_USE if chr(code) not in whole)
    return next(unused), next(unused)


def _turn(index: int, message: PromptMessage, markers: Markers, separator: str, tag: str) -> _Turn:
    parts = [markers.break_up(part, separator) for part in message.parts()]
    tagged = []
    for number, part in enumerate(parts):
        core = part.rstrip()
        tagged.append(f"{core}{tag}{index}.{number}{tag}{part[len(core) :]}" if core else part)
    reasoning = markers.break_up(message.reasoning, separator)
    return _Turn(message.role, "\n\n".join(parts), "\n\n".join(tagged), reasoning)


def _first_accepted(run: Callable[[list[_Turn]], str], turns: list[_Turn]) -> tuple[list[_Turn], str]:
    """The first arrangement that the template neither refuses nor strips of its system prompt."""
    system = turns[0].plain.strip() if turns and turns[0].role == "system" else ""
    refusals, rendered = [], []
    for attempt in _arrangements(turns):
        try:
            rendered.append((attempt, run(attempt)))
        except PromptError as refusal:
            refusals.append(refusal)
            continue
        if system in rendered[-1][1] or rendered[-1][1] != _without_system(run, attempt):
            return rendered[-1]
    if rendered:
        return rendered[0]
    raise refusals[0]


def _without_system(run: Callable[[list[_Turn]], str], turns: list[_Turn]) -> str:
    try:
        return run([turn for turn in turns if turn.role != "system"])
    except PromptError:
        return ""


def _arrangements(turns: list[_Turn]) -> Iterator[list[_Turn]]:
    """As written; then for templates that demand alternating roles; then for those with no system role."""
    yield turns
    length = system_prompt_length([turn.role for turn in turns])
    system = [reduce(_Turn.joined, turns[:length])] if length else []
    alternating: list[_Turn] = []
    for turn in turns[length:]:
        if turn.role == "system":  # it keeps its place, as text of the user's
            turn = replace(turn, role="user")
        if not alternating and turn.role != "user":
            alternating.append(_Turn("user", "", "", ""))
        same_role = alternating and alternating[-1].role == turn.role
        alternating.append(alternating.pop().joined(turn) if same_role else turn)
    yield system + alternating
    if system and alternating:
        yield [system[0].joined(alternating[0]), *alternating[1:]]


def _read_off(marked: str, separator: str, tag: str) -> Rendered:
    rendered, pieces, length, done = Rendered(), [], 0, 0
    for mark in re.finditer(rf"{separator}|{tag}(\d+)\.(\d+){tag}", marked):
        pieces.append(marked[done : mark.start()])
        length, done = length + mark.start() - done, mark.end()
        if mark[0] == separator:
            rendered.breaks.append(length)
        else:
            rendered.ends[int(mark[1]), int(mark[2])] = length
    rendered.text = "".join(pieces) + marked[done:]
    return rendered
