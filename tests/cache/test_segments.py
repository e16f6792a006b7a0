"""The prefix tree, on made-up tokens."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from warmchat.cache.checkpoints import INTERVAL, REGENERATION_TOKENS, plan_checkpoints
from warmchat.cache.segments import checksum, covered, cut, longest_whole, paths, segment_key
from warmchat.cache.tokens import TokenSequence, common_length, pack, unpack

runs = st.lists(st.integers(0, 2), max_size=30)  # few tokens, so that runs often begin alike
boundaries = st.lists(st.integers(0, 40), unique=True).map(sorted)
strides = st.integers(1, 8)


@dataclass(frozen=True)
class Stored:
    key: bytes
    tokens: bytes


def text(length):
    return TokenSequence(range(length))


def save(tree, tokens, ends, stride):
    stored = longest_whole(paths(b"root", TokenSequence(tokens), tree.__getitem__), len(tokens))
    parent = stored[-1].segment.key if stored else b"root"
    for start, end in cut(TokenSequence(tokens), covered(stored), ends, stride, final=True):
        segment = Stored(segment_key(parent, pack(tokens[start:end])), pack(tokens[start:end]))
        tree[parent].add(segment)
        parent = segment.key


@given(st.lists(st.tuples(runs, boundaries), max_size=6), strides, runs)
def test_a_prompt_finds_exactly_the_longest_beginning_ever_saved(saved, stride, prompt):
    tree = defaultdict(set)
    for tokens, ends in saved:
        save(tree, tokens, ends, stride)

    best = max(paths(b"root", TokenSequence(prompt), tree.__getitem__), key=covered)

    assert covered(best) == max((common_length(tokens, prompt) for tokens, _ in saved), default=0)
    spelt = [token for step in best for token in unpack(step.segment.tokens)]
    assert spelt[: covered(best)] == prompt[: covered(best)]


@given(st.integers(0, 20), st.integers(0, 40), boundaries, strides)
def test_cuts_tile_the_range_and_cross_no_boundary(start, length, ends, stride):
    ranges = list(cut(text(start + length), start, ends, stride, final=True))
    assert [at for low, high in ranges for at in range(low, high)] == list(range(start, start + length))
    assert all(0 < high - low <= stride for low, high in ranges)
    assert not any(low < end < high for low, high in ranges for end in ends)


@given(st.lists(st.integers(0, 40), min_size=1).map(sorted), boundaries, strides)
def test_saving_as_it_goes_cuts_where_saving_at_the_end_would(stops, ends, stride):
    ranges = []
    for stop in stops:
        ranges += cut(text(stop), ranges[-1][1] if ranges else 0, ends, stride, final=False)
    ranges += cut(text(stops[-1]), ranges[-1][1] if ranges else 0, ends, stride, final=True)
    assert ranges == list(cut(text(stops[-1]), 0, ends, stride, final=True))


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 12)), max_size=4), boundaries, strides)
def test_no_cut_lies_inside_a_picture(pieces, ends, stride):
    tokens = TokenSequence.joined(
        text(length) + TokenSequence.of_picture(b"digest", cells, 1) for length, cells in pieces
    )
    ranges = cut(tokens, 0, ends, stride, final=True)
    assert TokenSequence.joined(tokens[low:high] for low, high in ranges) == tokens


def test_a_segment_whose_key_does_not_spell_its_tokens_is_not_followed():
    forged = Stored(segment_key(b"root", pack([1, 2])), pack([1, 3]))
    assert paths(b"root", TokenSequence([1, 3]), lambda key: [forged]) == [[]]


def test_a_checksum_covers_the_key_and_the_data():
    assert len({checksum(key, data) for key in (b"a", b"b") for data in (b"x", b"y")}) == 4


@given(st.lists(st.integers(1, 900), min_size=2, max_size=30), st.integers(1, 40))
def test_checkpoints_bound_what_an_edit_or_a_regeneration_reads(lengths, markers):
    edges = [sum(lengths[: count + 1]) for count in range(len(lengths) // 2 * 2)]
    turns, length = list(zip(edges[::2], edges[1::2], strict=True)), edges[-1] + markers

    plan = plan_checkpoints(turns, [], length, 2**15, whole=False)

    assert all(start in plan for start, _ in turns[-4:])
    assert any(at in plan for at in range(length - REGENERATION_TOKENS, length))
    assert all(high - low <= INTERVAL for low, high in pairwise(sorted({0, *plan.lasting})))
    assert len(plan.recent) <= 9
