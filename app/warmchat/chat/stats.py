"""The figures that are stored with each reply."""

from dataclasses import dataclass, fields
from typing import Self

from warmchat.cache.misses import Miss
from warmchat_storage.records import Message


@dataclass(frozen=True)
class ReplyStats:
    """Stored as JSON: fields may be added, never renamed."""

    model: str = ""
    prompt_tokens: int = 0
    reused_tokens: int = 0
    read_ahead_tokens: int = 0  # of those reused
    prefilled_tokens: int = 0
    invalidated_tokens: int = 0
    generated_tokens: int = 0
    guessed_tokens: int = 0  # of those generated
    cache_source: str = "none"
    miss: str | None = None
    context_size: int = 0  # as it worked out
    context_setting: int = 0  # as it was asked for; 0 is Auto
    cutoff: int = 0  # turns before this many messages were dropped, unless pinned
    dropped_messages: int = 0
    approximate: bool = False
    load_ms: float = 0.0
    restore_ms: float = 0.0
    ttft_ms: float = 0.0
    tokens_per_second: float = 0.0

    @classmethod
    def of(cls, message: Message) -> Self | None:
        """None unless a model wrote the message."""
        known = {
            field.name: message.stats[field.name] for field in fields(cls) if field.name in message.stats
        }
        return cls(**known) if known else None

    @property
    def miss_reason(self) -> str | None:
        return Miss(self.miss).sentence if self.miss else None

    def summary(self) -> str:
        cached, ahead = self.reused_tokens - self.read_ahead_tokens, self.read_ahead_tokens
        parts = [f"{cached:,} tokens reused from {self.cache_source}" if cached else "Nothing reused"]
        if ahead:
            parts.append(f"{ahead:,} read ahead")
        if self.prefilled_tokens or not ahead:
            parts.append(f"{self.prefilled_tokens:,} prefilled")
        if self.ttft_ms:
            seconds = self.ttft_ms / 1000
            parts.append(f"first token in {seconds:.{2 if seconds < 1 else 1}f} s")
        if self.tokens_per_second:
            parts.append(f"{self.tokens_per_second:.{1 if self.tokens_per_second < 10 else 0}f} tok/s")
        return " · ".join(parts)
