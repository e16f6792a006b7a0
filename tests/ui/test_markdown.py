from hypothesis import given
from hypothesis import strategies as st

from warmchat.ui.transcript.markdown import Parsed

FRAGMENTS = [
    "word ",
    "\n",
    "\n\n",
    "- ",
    "1. ",
    "# ",
    "> ",
    "```",
    "**",
    "    ",
    "| a | b |\n",
    "|-|-|\n",
    "猫",
]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=25))
def test_a_finished_stream_is_drawn_as_the_whole_text_is(fragments):
    stream, text = Parsed(), ""
    for fragment in fragments:
        stream.of(text := text + fragment, growing=True)
    assert stream.of(text, growing=False) == Parsed().of(text, growing=False)


def test_a_stream_is_parsed_again_only_near_its_end():
    stream = Parsed()
    before = stream.of("One\n\nTwo\n\nThree\n\nFo", growing=True)
    after = stream.of("One\n\nTwo\n\nThree\n\nFour", growing=True)
    assert after[0] is before[0]
    assert after[-1].content == "<p>Four</p>"


def test_no_image_is_loaded_and_only_web_and_mail_links_are_links():
    text = "![x](https://example.org/x.png) [file](file:///notes.txt) [web](https://example.org/)"
    (piece,) = Parsed().of(text, growing=False)
    assert "<img" not in piece.content
    assert 'href="file:' not in piece.content
    assert '<a href="https://example.org/">web</a>' in piece.content
