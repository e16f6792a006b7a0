"""The results of the quality check and of speed tuning."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from warmchat.settings.values import Settings


@dataclass(frozen=True)
class Speed:
    """Prefill and generation speed, in tokens a second."""

    prefill: float
    generation: float


@dataclass(frozen=True)
class Answer:
    """Whether the model got one question of the quality check right."""

    task: str
    right: bool


@dataclass(frozen=True)
class TypeResult:
    """How one KV cache type did, compared with f16."""

    cache_type_k: str
    cache_type_v: str
    divergences: tuple[float, ...]  # KL divergence from f16 in nats, for each position
    agreements: tuple[bool, ...]  # for each position, whether the likeliest token is the same as f16's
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
    """Event: the result of a quality check."""

    results: tuple[TypeResult, ...]  # f16 first
    depth: int  # how many tokens the context held when the speeds were measured


@dataclass(frozen=True)
class Timing:
    """The speeds measured with one variation of the settings."""

    changes: Mapping[str, Any]  # the one setting that was changed; empty for the present settings
    samples: tuple[Speed, ...]  # empty if the time ran out first


@dataclass(frozen=True)
class Tuned:
    """Event: the result of speed tuning."""

    timings: tuple[Timing, ...]  # the present settings first
    depth: int  # how many tokens the context held when the speeds were measured
