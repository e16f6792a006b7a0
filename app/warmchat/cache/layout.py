"""The layout of KV data, and which layouts can be converted to which without running the model."""

from dataclasses import dataclass, replace
from typing import Self

from warmchat.settings.values import Settings

# The cache types that can be converted, finest first. f8_e4m3 is left out: each layer has a scale of its own,
# which the KV data does not hold.
FINEST_FIRST = ("f32", "f16", "bf16", "q8_0", "q5_1", "q5_0", "q4_1", "iq4_nl", "q4_0")


@dataclass(frozen=True)
class Layout:
    """How llama.cpp holds a model's keys and values."""

    cache_type_k: str
    cache_type_v: str
    flash_attn: bool  # without it V is transposed

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """The layout that the settings ask for. Auto counts as flash attention."""
        return cls(settings.cache_type_k, settings.cache_type_v, settings.flash_attn != "off")

    @property
    def types(self) -> tuple[str, str]:
        return self.cache_type_k, self.cache_type_v

    def with_flash(self, flash_attn: bool) -> Self:
        return replace(self, flash_attn=flash_attn)

    def converts_to(self, other: "Layout") -> bool:
        """Whether data in this layout may stand in for data in the other.

        Never for a finer type: the lost precision would stay, under a name that denies it.
        """
        return all(map(_is_as_fine, self.types, other.types))


def _is_as_fine(source: str, target: str) -> bool:
    if source in FINEST_FIRST and target in FINEST_FIRST:
        return FINEST_FIRST.index(source) <= FINEST_FIRST.index(target)
    return source == target
