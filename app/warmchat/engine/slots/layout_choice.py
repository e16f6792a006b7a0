"""Decides which layout is fastest for the work in hand, and whether moving the state to it repays the move.

Layouts differ only in the cost of attention, which grows with the depth. So each layout has a slope for each
kind of work: the seconds that one token takes, for each cell that it attends to, beyond what it takes with
flash attention in the chat's own cache type. A slope is measured by timing a few steps of real work in one
layout, and the next few in another. Until then, a typical processor's figure stands in.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median

from warmchat.cache.layout import Layout
from warmchat.engine.slots.measurements import Kind, Measurements
from warmchat.models.estimate import CPU_BATCH
from warmchat.settings.values import is_quantised

# Typical slopes, for each byte of an f16 cell.
TYPICAL_PLAIN = {"read": 0.03e-9, "write": -0.3e-9}
TYPICAL_F16 = -0.2e-9  # reading in f16 instead of a quantised type
# Typical seconds for each byte of the new context and of the state, by whether the cache type changes.
TYPICAL_MOVE = {False: 0.6e-9, True: 2e-9}
LEAST_MOVE_SECONDS = 0.05
# The plain path also attends to other chats' cells. Each costs this many times the size of its slope, or of
# the typical slope if that is larger: attention still takes time on a processor where the two paths tie.
OTHER_CELLS = {"read": 2.5, "write": 0.5}

TIMED_STEPS = {"read": 2, "write": 5}  # in each layout of a comparison
STEP_TOKENS = {"read": CPU_BATCH, "write": 1}
SHALLOWEST = 1024  # at a lesser depth, noise hides the difference
KEPT_RESULTS = 5


@dataclass(frozen=True)
class Work:
    """Tokens that are about to be decoded."""

    kind: Kind
    depth: int  # the tokens before them
    tokens: int  # how many are expected
    can_time: bool = True  # they come in steps of a steady size, with nothing else running
    others: int = 0  # other cells that the context spans now
    others_after_move: int = 0

    @property
    def attended(self) -> float:
        """The number of its own cells that it attends to, summed over its tokens."""
        return self.tokens * (self.depth + self.tokens / 2)


@dataclass
class _Comparison:
    kind: Kind
    layouts: tuple[Layout, Layout]
    depth: int  # where the next step has to begin
    # For each token: the first layout's, then the second's.
    seconds: list[float] = field(default_factory=list)

    @property
    def layout(self) -> Layout:
        return self.layouts[len(self.seconds) >= TIMED_STEPS[self.kind]]


class LayoutChoice:
    """The choice for one model and cache type."""

    def __init__(
        self,
        measurements: Measurements,
        own: Layout,
        paths: Sequence[bool],
        cell_bytes: float,
        *,
        may_widen: bool = False,
    ) -> None:
        """`paths` are the values that flash attention may take. `cell_bytes` is the size of an f16 cell.

        With `may_widen`, a quantised cache may be held in f16 for reading.
        """
        self._measurements, self._own, self._cell_bytes = measurements, own, cell_bytes
        self._for_writing = [own.with_flash(flash) for flash in paths]
        f16 = Layout("f16", "f16", own.flash_attn)
        self.f16 = f16 if may_widen and any(map(is_quantised, own.types)) and f16.converts_to(own) else None
        self._comparison: _Comparison | None = None
        self._forgone = 0.0  # the seconds that a move would have saved on the last steps of replies

    @property
    def is_comparing(self) -> bool:
        return self._comparison is not None

    @property
    def usual(self) -> Layout:
        """The best layout for writing. A context starts in it, and segments are stored in it."""
        return min(self._for_writing, key=lambda layout: self._slope("write", layout))

    @property
    def for_long_text(self) -> Layout:
        """The best layout for reading, if there is memory for it."""
        return min(
            filter(None, [*self._for_writing, self.f16]), key=lambda layout: self._slope("read", layout)
        )

    @property
    def has_both_paths(self) -> bool:
        return len(self._for_writing) > 1

    def choose(self, work: Work, now: Layout, cells: int, *, f16_fits: bool) -> Layout | None:
        """The layout to move to before the next step, or None to leave the context as it is.

        The answer may be the present layout, since a new context also gets rid of other chats' cells. That
        context would have `cells`.
        """
        options = self._for_writing + ([self.f16] if self.f16 and f16_fits and work.kind == "read" else [])
        after = {layout: self._seconds(work, layout, cells, work.others_after_move) for layout in options}
        seconds: dict[Layout | None, float] = {}
        if now in options:
            staying = self._seconds(work, now, cells, work.others)
            seconds[None] = staying + self._count_forgone(work, staying - min(after.values()))
        for layout in options:
            seconds[layout] = self._move_seconds(now, layout, cells + work.depth) + after[layout]
        best = min(seconds, key=seconds.__getitem__)

        comparison = self._comparison
        if not (
            comparison
            and (comparison.kind, comparison.depth) == (work.kind, work.depth)
            and work.can_time
            and comparison.layout in options
        ):
            others = [layout for layout in options if layout != now]
            self._comparison = self._due(work, now, others, best, cells) if now in options else None
        if self._comparison:
            return None if self._comparison.layout == now else self._comparison.layout
        return best

    def record_step(self, layout: Layout, depth: int, tokens: int, seconds: float) -> None:
        comparison, self._comparison = self._comparison, None
        if not comparison or (comparison.layout, comparison.depth) != (layout, depth):
            return
        comparison.seconds.append(seconds / tokens)
        comparison.depth += tokens
        if len(comparison.seconds) < 2 * TIMED_STEPS[comparison.kind]:
            self._comparison = comparison
        else:
            self._conclude(comparison)

    def abandon(self) -> None:
        """End a comparison, because one of its steps could not be timed."""
        self._comparison = None

    def record_move(self, source: Layout, target: Layout, cells: int, seconds: float) -> None:
        """`cells` counts those of the new context and those of the state."""
        rate = max(seconds - LEAST_MOVE_SECONDS, 0) / (cells * self._cell_bytes)
        rates, name = self._measurements.move_rates, _move_name(source, target)
        before = rates.get(name, TYPICAL_MOVE[source.types != target.types])
        # One interrupted move must not rule out all later ones, for then none would correct it.
        rates[name] = (before + min(rate, 3 * before)) / 2
        self._forgone = 0

    def _count_forgone(self, work: Work, gain: float) -> float:
        """Add one step's share of a move's gain. So many short replies repay a move that none would alone."""
        is_losing = work.kind == "write" and gain > 0
        self._forgone = self._forgone + gain / max(work.tokens, 1) if is_losing else 0
        return self._forgone

    def _seconds(self, work: Work, layout: Layout, cells: int, others: int) -> float:
        """The time of the work, less what it takes in any layout. Reading includes moving on, to write."""
        seconds = self._slope(work.kind, layout) * work.attended
        if not layout.flash_attn:
            measured = self._slope(work.kind, self._own.with_flash(False))
            plain = max(abs(measured), abs(TYPICAL_PLAIN[work.kind]) * self._cell_bytes)
            seconds += OTHER_CELLS[work.kind] * plain * work.tokens * others
        if work.kind == "read" and layout != self.usual:
            seconds += self._move_seconds(layout, self.usual, cells + work.depth + work.tokens)
        return seconds

    def _move_seconds(self, source: Layout, target: Layout, cells: int) -> float:
        typical = TYPICAL_MOVE[source.types != target.types]
        rate = self._measurements.move_rates.get(_move_name(source, target), typical)
        return LEAST_MOVE_SECONDS + rate * cells * self._cell_bytes

    def _slope(self, kind: Kind, layout: Layout) -> float:
        if results := self._measurements.slopes.get(self._name(kind, layout)):
            deepest = max(depth for depth, _ in results)
            return median(slope for depth, slope in results if depth >= deepest / 2)
        plain = 0 if layout.flash_attn else TYPICAL_PLAIN[kind]
        return (plain + (TYPICAL_F16 if layout.types != self._own.types else 0)) * self._cell_bytes

    def _due(
        self, work: Work, now: Layout, others: list[Layout], best: Layout | None, cells: int
    ) -> _Comparison | None:
        """Begin a comparison if the time that it wastes is a small share of the work since the last one."""
        timed = TIMED_STEPS[work.kind] * STEP_TOKENS[work.kind]
        if not (
            others
            and work.can_time
            and not work.others
            and work.depth >= SHALLOWEST
            and work.tokens >= 4 * timed
        ):
            return None
        other = best if best in others else min(others, key=lambda each: self._slope(work.kind, each))
        assert other
        wasted = abs(self._slope(work.kind, other) - self._slope(work.kind, now)) * work.depth * timed
        if other != best:
            wasted += 2 * self._move_seconds(now, other, cells + work.depth)
        name = self._name(work.kind, self._measured_of(now, other))
        done = sum(depth >= work.depth / 2 for depth, _ in self._measurements.slopes.get(name, ()))
        if not self._measurements.can_afford(name, max(wasted, LEAST_MOVE_SECONDS), done):
            return None
        self._measurements.begin(name)
        return _Comparison(work.kind, (now, other), work.depth)

    def _conclude(self, comparison: _Comparison) -> None:
        kind, steps = comparison.kind, TIMED_STEPS[comparison.kind]
        # Noise only ever slows a step, so the fastest one counts.
        seconds = dict(
            zip(
                comparison.layouts,
                map(min, (comparison.seconds[:steps], comparison.seconds[steps:])),
                strict=True,
            )
        )
        measured = self._measured_of(*comparison.layouts)
        (known,) = seconds.keys() - {measured}
        slope = self._slope(kind, known) + (seconds[measured] - seconds[known]) / comparison.depth
        results = self._measurements.slopes.setdefault(self._name(kind, measured), [])
        results[:] = [*results, (comparison.depth, slope)][-KEPT_RESULTS:]

    def _measured_of(self, first: Layout, second: Layout) -> Layout:
        """Which of two layouts their comparison gives a slope. It is the further from the reference."""
        return max(first, second, key=lambda layout: (layout.types != self._own.types, not layout.flash_attn))

    def _name(self, kind: Kind, layout: Layout) -> str:
        return " ".join(
            [kind, *self._own.types, "as", *layout.types, "flash" if layout.flash_attn else "plain"]
        )


def _move_name(source: Layout, target: Layout) -> str:
    return "same type" if source.types == target.types else "other type"
