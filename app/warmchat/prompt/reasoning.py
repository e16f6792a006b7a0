"""The markers that models put around their reasoning."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Convention:
    """The pair of markers with which one family of models opens and closes its reasoning."""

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
    """The convention whose opening marker ends the prompt, or None if the prompt opens no reasoning."""
    end = prompt_text[-100:].rstrip()
    return next((convention for convention in CONVENTIONS if end.endswith(convention.opening)), None)


def used_by(template_source: str) -> Convention:
    """The convention that a template mentions, or `THINK` if it mentions none."""
    return next((convention for convention in CONVENTIONS if convention.opening in template_source), THINK)


def frame(reasoning: str, answer: str, convention: Convention, *, opened: bool) -> list[tuple[str, bool]]:
    """Lay out a reply as the model would have. Returns pieces of text, each with True if it is a marker."""
    if not reasoning and not opened:
        return [(answer, False)]
    closing = [(f"\n{convention.closing}\n\n", True), (answer, False)] if answer else []
    return [("" if opened else f"{convention.opening}\n", True), (reasoning, False), *closing]
