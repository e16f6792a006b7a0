import shutil
from contextlib import suppress

import gguf
import pytest
from hypothesis import given
from hypothesis import strategies as st

from warmchat.base.errors import ModelError
from warmchat.models.header import BLOCKS, read_header


def test_it_reads_what_the_gguf_package_reads(tiny):
    assert BLOCKS.items() <= gguf.GGML_QUANT_SIZES.items()
    for path in tiny.values():
        ours, theirs = read_header(path), gguf.GGUFReader(path)
        assert ours.tensors == {tensor.name: tensor.n_bytes for tensor in theirs.tensors}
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
