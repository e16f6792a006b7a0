import gguf
import numpy as np
import pytest

from warmchat.models.drafts import draft_problem
from warmchat.models.header import read_header

WORDS = [f"word{number}" for number in range(2000)]
PADDING = [f"[PAD{number}]" for number in range(200)]


def header_of(path, tokens=WORDS, *, architecture="llama", tokenizer="gpt2", window=None):
    writer = gguf.GGUFWriter(path, architecture)
    writer.add_name(path.stem)
    if window:
        writer.add_sliding_window(window)
    writer.add_tokenizer_model(tokenizer)
    if tokens:
        writer.add_token_list(tokens)
    writer.add_bos_token_id(0)
    writer.add_tensor("token_embd.weight", np.zeros((4, 8), np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return read_header(path, hurried=True)


def renamed(index):
    return [*WORDS[:index], WORDS[index].upper(), *WORDS[index + 1 :]]


@pytest.mark.parametrize(
    ("other", "matches"),
    [
        ({}, True),
        ({"tokens": WORDS + PADDING[:128]}, True),
        ({"tokens": ["<|begin|>", *WORDS[1:]]}, True),
        ({"tokens": renamed(4)}, True),
        ({"architecture": "gemma3", "window": 64}, True),
        ({"tokens": WORDS + PADDING[:129]}, False),
        ({"tokens": renamed(5)}, False),
        ({"tokens": renamed(1999)}, False),
        ({"tokens": renamed(1999) + PADDING[:64]}, False),
        ({"tokens": [*WORDS[:-1], WORDS[-1] + "s"]}, False),
        ({"tokens": WORDS[:3]}, False),
        ({"tokens": []}, False),
        ({"tokenizer": "llama"}, False),
    ],
)
def test_a_draft_needs_token_ids_that_mean_the_same(tmp_path, other, matches):
    one, two = header_of(tmp_path / "one.gguf"), header_of(tmp_path / "two.gguf", **other)
    differ = "{} cannot draft for {}, because their vocabularies differ."
    assert draft_problem(one, two) == (None if matches else differ.format("two", "one"))
    assert draft_problem(two, one) == (None if matches else differ.format("one", "two"))


@pytest.mark.parametrize(
    ("architecture", "reason"),
    [("mamba", "cannot take back"), ("qwen35", "cannot take back"), ("bert", "embedding model")],
)
def test_a_draft_has_to_chat_and_to_rewind(tmp_path, architecture, reason):
    draft = header_of(tmp_path / "draft.gguf", architecture=architecture)
    assert reason in draft_problem(header_of(tmp_path / "main.gguf"), draft)


def test_a_replaced_file_is_judged_anew(tmp_path):
    main, longer = tmp_path / "main.gguf", [word * 2 for word in WORDS]
    assert draft_problem(header_of(main), header_of(tmp_path / "a.gguf")) is None
    draft = header_of(tmp_path / "b.gguf", [*longer[:-1], "other"])
    assert "vocabularies differ" in draft_problem(header_of(main, longer), draft)


def test_a_file_that_has_gone_is_named(tmp_path):
    main, draft = header_of(tmp_path / "main.gguf"), header_of(tmp_path / "draft.gguf")
    draft.shards[0].unlink()
    assert "draft.gguf cannot be read" in draft_problem(main, draft)
