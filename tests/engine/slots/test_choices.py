"""What Auto chooses, on made-up machines whose true costs it can learn only by timing the work."""

import random
from dataclasses import dataclass

import pytest

from warmchat.cache.layout import Layout
from warmchat.engine.slots.batch_costs import BatchCosts
from warmchat.engine.slots.layout_choice import LayoutChoice, Work
from warmchat.engine.slots.measurements import MeasurementFile, Measurements
from warmchat.engine.slots.pace import tile_aligned_batch
from warmchat.engine.slots.thread_choice import Cores, ThreadChoice

FLASH, PLAIN = Layout("f16", "f16", True), Layout("f16", "f16", False)
CELL_BYTES, CELLS, MOVE_SECONDS = 40_000, 8192, 0.3
# Microseconds of attention, for one token and one cell.
X86 = {("read", FLASH): 2.1, ("read", PLAIN): 3.4, ("write", FLASH): 21, ("write", PLAIN): 7}
LIKES_FLASH = {("read", FLASH): 2.1, ("read", PLAIN): 3.4, ("write", FLASH): 7, ("write", PLAIN): 21}
LIKES_PLAIN = {("read", FLASH): 4.5, ("read", PLAIN): 2.1, ("write", FLASH): 21, ("write", PLAIN): 7}


@dataclass
class Machine:
    attention: dict
    measurements: Measurements
    seconds: float = 0
    moves: int = 0

    def __post_init__(self):
        self.choice = LayoutChoice(self.measurements, FLASH, (True, False), CELL_BYTES)
        self.layout, self.noise = self.choice.usual, random.Random(0)

    def work(self, kind, depth, tokens):
        """Returns the layout of the last step."""
        step, end = 128 if kind == "read" else 1, depth + tokens
        for at in range(depth, end, step):
            if layout := self.choice.choose(Work(kind, at, end - at), self.layout, CELLS, f16_fits=False):
                self.choice.record_move(self.layout, layout, CELLS + at, MOVE_SECONDS)
                self.layout, self.seconds, self.moves = layout, self.seconds + MOVE_SECONDS, self.moves + 1
            weights = 0.005 if kind == "read" else 0.02
            seconds = (
                step * (weights + self.attention[kind, self.layout] * at / 1e6) * self.noise.uniform(1, 1.15)
            )
            self.seconds += seconds
            self.measurements.worked += seconds
            self.choice.record_step(self.layout, at, step, seconds)
        return self.layout

    def turn(self):
        return self.work("read", 0, 4096), self.work("write", 4096, 300)


@pytest.mark.parametrize(
    ("attention", "best"),
    [(X86, (FLASH, PLAIN)), (LIKES_FLASH, (FLASH, FLASH)), (LIKES_PLAIN, (PLAIN, PLAIN))],
)
def test_it_finds_the_faster_path_for_each_kind_of_work(attention, best):
    machine = Machine(attention, Measurements())
    for _ in range(4):
        machine.turn()
    later = Machine(attention, machine.measurements)
    chosen = [later.turn() for _ in range(20)]

    ideal = 4096 * (0.005 + attention["read", best[0]] * 2048e-6) + 300 * (
        0.02 + attention["write", best[1]] * 4246e-6
    )
    assert (set(chosen), later.choice.usual) == ({best}, best[1])
    assert later.seconds / 20 < 1.075 * ideal * 1.02


def test_it_moves_only_when_that_repays():
    machine = Machine(X86, Measurements())
    assert (machine.work("read", 200, 128), machine.moves) == (PLAIN, 0)
    assert machine.work("read", 4000, 2048) == FLASH
    assert (machine.work("write", 4000, 2), machine.work("write", 4002, 100), machine.moves) == (
        FLASH,
        PLAIN,
        2,
    )


def test_many_short_replies_repay_a_move_that_none_would_alone():
    machine = Machine(X86, Measurements())
    machine.work("read", 0, 4096)
    layouts = [machine.work("write", 4096 + 2 * reply, 2) for reply in range(20)]
    assert (layouts[0], layouts[-1], machine.moves) == (FLASH, PLAIN, 2)


def test_other_chats_cells_are_cleared_out_even_where_the_paths_nearly_tie():
    measurements = Measurements(slopes={"write f16 f16 as f16 f16 plain": [(4096, -1e-7)]})
    choice = Machine(X86, measurements).choice
    answers = [
        choice.choose(Work("write", 4096, 48, can_time=False, others=others), PLAIN, CELLS, f16_fits=False)
        for others in (0, 100, 9000)
    ]
    assert answers == [None, None, PLAIN]


@pytest.mark.parametrize(
    ("kind", "speeds", "best"),
    [
        ("write", {6: 10, 14: 5, 4: 11.5, 3: 9}, 4),
        ("write", {6: 10, 14: 5, 4: 10.1, 3: 9}, 6),
        ("read", {6: 10, 14: 13, 20: 12}, 14),
    ],
)
def test_threads_are_chosen_by_timing_on_a_machine_that_is_slowing_down(kind, speeds, best):
    measurements, ideal = Measurements(), 0
    choice = ThreadChoice(measurements, kind, Cores(performance=6, physical=14, logical=20).counts_for(kind))
    assert choice.next_count == 6
    for step in range(20_000):
        drift = 1 + step % 1000 / 500
        seconds = drift / speeds[choice.next_count]
        measurements.worked, ideal = measurements.worked + seconds, ideal + drift / speeds[best]
        choice.record(1, seconds)
    choice.abandon()
    assert (choice.next_count, measurements.worked < 1.03 * ideal) == (best, True)


def test_a_slice_is_padded_only_where_the_tile_was_measured_to_be_cheaper():
    costs = BatchCosts()
    costs.record_slice(20, 0.9)
    costs.record_slice(128, 2.3)
    assert [costs.is_tile_cheaper(size, 4096) for size in (8, 24, 28, 63)] == [False, False, True, True]
    costs.record_slice(20, 0.3)
    assert not costs.is_tile_cheaper(63, 4096)


@pytest.mark.parametrize(
    ("heads", "threads", "most", "size"),
    [(32, 2, 9999, 128), (32, 8, 9999, 128), (15, 2, 9999, 512), (32, 6, 300, 256), (15, 2, 0, 128)],
)
def test_a_slice_is_longer_only_where_threads_would_cut_its_tiles(heads, threads, most, size):
    assert tile_aligned_batch(heads, threads, most) == size


def test_measurements_outlast_the_engine_and_damage_only_loses_them(tmp_path):
    kept = MeasurementFile(tmp_path, "a model")
    machine = Machine(LIKES_FLASH, kept.measurements)
    machine.turn()
    kept.pending_write()()
    assert kept.pending_write() is None

    def usual(conditions):
        return Machine(X86, MeasurementFile(tmp_path, conditions).measurements).layout

    assert (usual("a model"), usual("another model")) == (FLASH, PLAIN)
    (file,) = (tmp_path / "speeds").iterdir()
    file.write_bytes(file.read_bytes().replace(b"0", b"1"))
    assert usual("a model") == PLAIN
