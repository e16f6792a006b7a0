"""The layout of KV data, and which layouts can be converted to which without running the model."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Self

from warmchat.settings.values import CACHE_TYPES, Settings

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

    def finer(self) -> list["Layout"]:
        """The layouts of other types that convert to this one, the finest first."""
        sources = ([name for name in CACHE_TYPES if _is_as_fine(name, target)] for target in self.types)
        layouts = (
            Layout(key, value, self.flash_attn)
            for key, value in product(*sources)
            if (key, value) != self.types
        )
        return sorted(layouts, key=lambda layout: -sum(CACHE_TYPES[name] for name in layout.types))

    def applied_to(self, settings: Settings) -> Settings:
        """The settings with this layout. Auto stays Auto, so llama.cpp can still find that a GPU lacks it."""
        flash_attn = "off" if not self.flash_attn else "on" if settings.flash_attn == "on" else "auto"
        return replace(
            settings, cache_type_k=self.cache_type_k, cache_type_v=self.cache_type_v, flash_attn=flash_attn
        )


def _is_as_fine(source: str, target: str) -> bool:
    if source in FINEST_FIRST and target in FINEST_FIRST:
        return FINEST_FIRST.index(source) <= FINEST_FIRST.index(target)
    return source == target
