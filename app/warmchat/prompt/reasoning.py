"""Telling a model's reasoning from its answer."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Convention:
    opening: str
    closing: str


THINK = Convention("<think>", "</think>")
CONVENTIONS = (
    THINK,
    Convention("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    Convention("<|channel>thought", "<channel|>"),
    Convention("[THINK]", "[/THINK]"),
    Convention("<seed:think>", "</seed:think>"),
    Convention("<|START_THINKING|>", "<|END_THINKING|>"),
)
DIRECT_ANSWER = "<|channel|>final<|message|>"  # gpt-oss, when it skips reasoning
OPENINGS = (*(convention.opening for convention in CONVENTIONS), DIRECT_ANSWER)


def opened_by(prompt_text: str) -> Convention | None:
    """The convention whose opening the generation prompt has written already."""
    end = prompt_text[-100:].rstrip()
    return next((convention for convention in CONVENTIONS if end.endswith(convention.opening)), None)


def used_by(template_source: str) -> Convention:
    return next((convention for convention in CONVENTIONS if convention.opening in template_source), THINK)


def split(reply: str, opened: Convention | None, *, finished: bool) -> tuple[str, str]:
    """Reasoning and answer. Until `finished`, what may be half a marker is held back."""
    convention = opened
    if convention is None:
        start = reply.lstrip()
        if start.startswith(DIRECT_ANSWER):
            return "", start.removeprefix(DIRECT_ANSWER)
        convention = next((each for each in CONVENTIONS if start.startswith(each.opening)), None)
        if convention is None:
            undecided = not finished and any(opening.startswith(start) for opening in OPENINGS)
            return "", "" if undecided else reply
        reply = start.removeprefix(convention.opening)
    reasoning, closed, answer = reply.partition(convention.closing)
    if not closed and not finished:
        halves = (convention.closing[:length] for length in range(len(convention.closing) - 1, 0, -1))
        reasoning = reasoning.removesuffix(next(filter(reasoning.endswith, halves), ""))
    return reasoning.strip(), answer.lstrip()


def frame(reasoning: str, answer: str, convention: Convention, *, opened: bool) -> list[tuple[str, bool]]:
    """The reverse of `split`, as pieces that each say whether they are markers."""
    if not reasoning and not opened:
        return [(answer, False)]
    closing = [(f"\n{convention.closing}\n\n", True), (answer, False)] if answer else []
    return [("" if opened else f"{convention.opening}\n", True), (reasoning, False), *closing]
