"""What a reply can be held to while it is decoded. Its reasoning is always free."""

from dataclasses import dataclass


@dataclass(frozen=True)
class JsonAnswer:
    """The answer is JSON that fits a schema."""

    schema: str
    may_call: bool = True  # it may call one of the offered tools instead


@dataclass(frozen=True)
class MustCall:
    """The answer is nothing but tool calls."""

    name: str = ""  # the tool to call; empty for any that is offered
    several: bool = False


@dataclass(frozen=True)
class NoCall:
    """The answer calls no tool. The tools stay in the prompt, so that it stays cached."""


Constraint = JsonAnswer | MustCall | NoCall
