"""What each kind of model memory allows. The rest of the engine asks these rules, never which kind it has.

To support a new kind, add a constant here and return it from `rules_for`. If it needs a rule that is not here
yet, add the field, and test it in the code that the rule limits. Search for an existing field for examples.
"""

from dataclasses import dataclass

# Hybrids that llama.cpp keeps in its ordinary hybrid memory. Some others abort the process when a range of a
# sequence is copied, and nothing in the API tells them apart.
RANGED_HYBRIDS = frozenset({
    "falcon-h1", "granitehybrid", "jamba", "lfm2", "lfm2moe", "nemotron_h", "nemotron_h_moe",
    "plamo2", "qwen35", "qwen35moe", "qwen3next",
})  # fmt: skip


@dataclass(frozen=True)
class MemoryRules:
    """How one kind of memory can be saved, rewound and shared."""

    has_cells: bool = True  # any range of tokens can be copied out as a segment of KV data
    needs_checkpoints: bool = False  # it has recurrent state, which can only go back to a checkpoint
    has_whole_checkpoints: bool = False  # a checkpoint holds the entire sequence, so few are taken
    forgets_old_cells: bool = False  # any decode may overwrite cells that have left the sliding window
    can_shift: bool = False  # old turns can be cut out of the middle, if llama.cpp agrees for this model
    can_batch: bool = True  # several replies can be decoded together
    can_speculate: bool = True  # draft tokens can be rolled back cheaply

    @property
    def can_rewind_anywhere(self) -> bool:
        return not (self.needs_checkpoints or self.forgets_old_cells)

    @property
    def grows_with_tokens(self) -> bool:
        return self.has_cells or self.has_whole_checkpoints


PLAIN = MemoryRules(can_shift=True)
SLIDING_WINDOW = MemoryRules(forgets_old_cells=True)
HYBRID = MemoryRules(needs_checkpoints=True)
RECURRENT = MemoryRules(has_cells=False, needs_checkpoints=True)
OTHER_HYBRID = MemoryRules(
    has_cells=False, needs_checkpoints=True, has_whole_checkpoints=True, can_batch=False, can_speculate=False
)


def rules_for(architecture: str, *, is_recurrent: bool, is_hybrid: bool, has_window: bool) -> MemoryRules:
    if is_recurrent:
        return RECURRENT
    if is_hybrid:
        return HYBRID if architecture in RANGED_HYBRIDS and not has_window else OTHER_HYBRID
    return SLIDING_WINDOW if has_window else PLAIN
