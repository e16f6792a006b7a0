import shutil
from contextlib import suppress

import gguf
import pytest
from hypothesis import given
from hypothesis import strategies as st

from warmchat.errors import ModelError
from warmchat.models.header import Header, read_header
from warmchat.models.memory import kv_bytes
from warmchat.settings import Settings


def test_it_reads_what_the_gguf_package_reads(tiny):
    for path in tiny.values():
        ours, theirs = read_header(path), gguf.GGUFReader(path)
        assert ours.tensors == {tensor.name for tensor in theirs.tensors}
        assert all(value == theirs.fields[key].contents() for key, value in ours.metadata.items())


@given(at=st.integers(0, 9000), value=st.integers(0, 255), cut=st.booleans())
def test_any_damage_is_a_model_error_or_harmless(tiny, tmp_path, at, value, cut):
    data, path = bytearray(tiny["recurrent"].read_bytes()), tmp_path / "damaged.gguf"
    data[at] = value
    path.write_bytes(data[:at] if cut else data)
    with pytest.raises(ModelError) if cut else suppress(ModelError):
        read_header(path)


def test_a_missing_shard_is_named(tiny, tmp_path):
    second = shutil.copy(tiny["plain"], tmp_path / "model-00002-of-00002.gguf")
    with pytest.raises(ModelError, match=r"model-00001-of-00002\.gguf is missing"):
        read_header(second)


def test_the_cache_of_a_llama_2_7b_at_2048_tokens_is_one_gibibyte():
    shape = {"block_count": 32, "attention.head_count": 32, "embedding_length": 4096}
    metadata = {"general.architecture": "llama", **{f"llama.{key}": value for key, value in shape.items()}}
    assert kv_bytes(Header((), 0, "", metadata, frozenset()), Settings(), 2048) == 2**30


@pytest.mark.parametrize("cache", ["f16", "q8_0", "q4_0"])
def test_the_cache_size_is_what_llama_cpp_allocates(drive, tiny, cache):
    chat = drive(ctx_size=8192, cache_type_k=cache, cache_type_v=cache)
    chat.start("Hello")
    allocated = chat.slot.context.cell_sizes[0] * 8192
    assert kv_bytes(read_header(tiny["plain"]), chat.settings, 8192) == pytest.approx(allocated, rel=0.01)
