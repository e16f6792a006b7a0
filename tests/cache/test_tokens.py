"""Token sequences that hold pictures."""

from dataclasses import dataclass
from functools import reduce
from operator import add

import pytest
from hypothesis import given
from hypothesis import strategies as st

from warmchat.cache.segments import covered, paths, segment_key
from warmchat.cache.tokens import PictureSpan, TokenSequence, pack, unpack

# A piece is one token of text, or a picture's digest, cells and positions.
pictures = st.tuples(st.sampled_from([b"cat", b"dog"]), st.sampled_from([3, 6]), st.sampled_from([1, 3]))
pieces = st.lists(st.integers(0, 2) | pictures, max_size=8)


def sequence(pieces):
    parts = (TokenSequence([p]) if isinstance(p, int) else TokenSequence.of_picture(*p) for p in pieces)
    return reduce(add, parts, TokenSequence())


@given(pieces)
def test_a_picture_takes_its_cells_but_advances_by_its_positions(pieces):
    whole = sequence(pieces)
    for count in range(len(pieces) + 1):
        head, index = pieces[:count], sum(1 if isinstance(p, int) else p[1] for p in pieces[:count])
        assert whole.position_at(index) == sum(1 if isinstance(p, int) else p[2] for p in head)
        assert (whole[:index], whole[index:]) == (sequence(head), sequence(pieces[count:]))
    assert whole.text_only() == [piece for piece in pieces if isinstance(piece, int)]
    assert list(unpack(pack(whole.ids))) == list(whole.ids)


@given(pieces, pieces, pieces)
def test_a_common_prefix_holds_only_whole_and_equal_pictures(shared, one, other):
    first, second = shared + one, shared + other
    same = next((n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b), None)
    expected = sequence(first[: min(len(first), len(second)) if same is None else same])
    assert sequence(first).common_length(sequence(second)) == len(expected)


def test_pictures_whose_ids_agree_by_chance_are_still_told_apart():
    first, second = (TokenSequence([5, -1, -2], [PictureSpan(1, 2, 2, digest)]) for digest in (b"a", b"b"))
    assert first.common_length(second) == 1


def test_nothing_cuts_a_picture():
    whole = sequence([7, (b"cat", 6, 3)])
    for cut in (lambda: whole[:3], lambda: whole[3:], lambda: whole.position_at(3)):
        with pytest.raises(ValueError, match="inside a picture"):
            cut()


@dataclass(frozen=True)
class Stored:
    key: bytes
    tokens: bytes


@pytest.mark.parametrize(
    ("picture", "found"), [((b"cat", 6, 3), 7), ((b"dog", 6, 3), 1), ((b"cat", 9, 3), 1)]
)
def test_the_prefix_tree_finds_a_stored_picture_whole_or_not_at_all(picture, found):
    tree, parent = {}, b"root"
    for segment in (sequence([7]), sequence([(b"cat", 6, 3)])):
        tree[parent] = [Stored(segment_key(parent, pack(segment.ids)), pack(segment.ids))]
        parent = tree[parent][0].key
    prompt = sequence([7, picture, 8])
    assert max(map(covered, paths(b"root", prompt, lambda key: tree.get(key, [])))) == found
