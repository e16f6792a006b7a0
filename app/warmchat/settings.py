"""What a chat remembers about how to run its model. Names follow llama.cpp's flags."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from warmchat.errors import SettingError

FIRST_AUTO_CONTEXT = 4096

# Bytes that a block of 32 values takes in each type.
CACHE_TYPES = {"f16": 64, "q8_0": 34, "q4_0": 18, "q5_1": 24, "q5_0": 22, "q4_1": 20, "f32": 128}
CACHE_BLOCK = 32


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    auto: int | None = None  # a value outside the range that means "automatic" or "none"

    def __contains__(self, value: float) -> bool:
        return value == self.auto or self.low <= value <= self.high

    def __str__(self) -> str:
        return f"from {self.low:,} to {self.high:,}" + ("" if self.auto is None else f", or {self.auto}")


RANGES = {
    "ctx_size": Range(64, 2**20, auto=0),
    "threads": Range(1, 256, auto=0),
    "n_gpu_layers": Range(0, 999, auto=-1),
    "temp": Range(0, 5),
    "top_k": Range(1, 1000, auto=0),
    "top_p": Range(0, 1),
    "min_p": Range(0, 1),
    "repeat_penalty": Range(0.5, 2),
    "seed": Range(0, 2**32 - 2, auto=-1),
    "max_tokens": Range(1, 2**20, auto=-1),
}
CHOICES = {
    "cache_type_k": tuple(CACHE_TYPES),
    "cache_type_v": tuple(CACHE_TYPES),
    "flash_attn": ("auto", "on", "off"),
    "reasoning": ("auto", "on", "off"),
    "spec_type": ("ngram", "none"),
    "overflow": ("drop", "shift", "stop"),
}


@dataclass(frozen=True)
class Settings:
    model: str = ""  # an absolute path
    ctx_size: int = 0
    cache_type_k: str = "f16"
    cache_type_v: str = "f16"
    flash_attn: str = "auto"
    threads: int = 0
    n_gpu_layers: int = -1
    chat_template: str = ""  # the source, not a path: a prompt must not depend on another file
    overflow: str = "drop"
    reasoning: str = "auto"
    temp: float = 0.7
    top_k: int = 40
    top_p: float = 0.95
    min_p: float = 0.05
    repeat_penalty: float = 1.0
    seed: int = -1
    max_tokens: int = -1
    spec_type: str = "ngram"

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{field.name: stored[field.name] for field in fields(cls) if field.name in stored})

    def changed(self, changes: Mapping[str, Any]) -> Self:
        settings = replace(self, **changes)
        settings.check()
        return settings

    def check(self) -> None:
        for name, allowed in RANGES.items():
            value = getattr(self, name)
            if not isinstance(value, int | float) or value not in allowed:
                raise SettingError(f"{flag(name)} must be {allowed}, not {value}.")
        for name, choices in CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                raise SettingError(f"{flag(name)} must be one of {', '.join(choices)}, not {value}.")
        if self.flash_attn == "off" and is_quantised(self.cache_type_v):
            raise SettingError(f"A {self.cache_type_v} V cache needs flash attention on or auto.")

    def first_context(self, trained_length: int) -> int:
        """Auto starts modest, and grows with the chat."""
        return self.ctx_size or min(FIRST_AUTO_CONTEXT, trained_length or FIRST_AUTO_CONTEXT)


def is_quantised(cache_type: str) -> bool:
    return cache_type.startswith("q")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
