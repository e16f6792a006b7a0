"""What the trials find."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from warmchat.settings.values import Settings


@dataclass(frozen=True)
class Speed:
    """In tokens a second."""

    prefill: float
    generation: float


@dataclass(frozen=True)
class Answer:
    task: str
    right: bool


@dataclass(frozen=True)
class TypeResult:
    """One cache type, beside f16."""

    cache_type_k: str
    cache_type_v: str
    divergences: tuple[float, ...]  # Kullback-Leibler, in nats, for each position
    agreements: tuple[bool, ...]  # whether the likeliest token is the same
    answers: tuple[Answer, ...]
    repetition: float  # the share of a long reply's four-token phrases that it had used before
    speed: Speed

    @property
    def name(self) -> str:
        return Settings().with_stored(self.changes).cache_type

    @property
    def changes(self) -> dict[str, str]:
        return {"cache_type_k": self.cache_type_k, "cache_type_v": self.cache_type_v}

    @property
    def divergence(self) -> float:
        return fmean(self.divergences)

    @property
    def agreement(self) -> float:
        return fmean(self.agreements)

    @property
    def right(self) -> int:
        return sum(answer.right for answer in self.answers)


@dataclass(frozen=True)
class Compared:
    results: tuple[TypeResult, ...]  # f16 first
    depth: int  # at which the speeds were taken


@dataclass(frozen=True)
class Timing:
    changes: Mapping[str, Any]  # one setting, or none for the present ones
    samples: tuple[Speed, ...]  # none if there was no time for it


@dataclass(frozen=True)
class Tuned:
    timings: tuple[Timing, ...]  # the present settings first
    depth: int
