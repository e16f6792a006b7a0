"""A loaded projector, through llama.cpp's libmtmd. Import this only when a picture needs it."""

import ctypes
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import llama_cpp as ll
import numpy as np
from llama_cpp import mtmd_cpp as mtmd
from numpy.typing import NDArray

from warmchat.base.errors import CancelledError, LoadError, PictureError
from warmchat.cache.pictures import Chunk, PictureLayout
from warmchat.engine.llama import native
from warmchat.engine.llama.embedding import AXES, Embedding
from warmchat.engine.llama.model import Model

PAUSE_OPERATIONS = 8  # the encoder can pause after every so many operations
SHRINK, SMALLEST_SIDE = 0.85, 64

Size = tuple[int, int]


class Encoder:
    """Lays pictures out and encodes them. It is given each picture alone, so it never sees typed text."""

    def __init__(self, path: Path, model: Model, max_tokens: int, threads: int, *, on_gpu: bool) -> None:
        self._path, self._model, self._max_tokens = path, model, max_tokens
        self._go_on: Callable[[], bool] = lambda: True
        self._operations, self._is_abandoned = 0, False
        native.capture_log(mtmd.mtmd_helper_log_set)
        parameters = mtmd.mtmd_context_params_default()
        parameters.use_gpu, parameters.n_threads, parameters.warmup = on_gpu, threads, False
        parameters.print_timings, parameters.image_max_tokens = False, max_tokens
        parameters.cb_eval = self._callback = ll.ggml_backend_sched_eval_callback(self._on_operation)
        for least in (-1, max_tokens):  # a projector refuses a maximum that is below its usual minimum
            parameters.image_min_tokens = least
            with native.listening(quietly=True) as log:
                if handle := mtmd.mtmd_init_from_file(os.fsencode(path), model.handle, parameters):
                    break
        else:
            raise LoadError("llama.cpp could not load {} for this model: {}.", path, log.cause())
        self._handle = handle

    def close(self) -> None:
        mtmd.mtmd_free(self._handle)

    def lay_out(self, size: Size) -> PictureLayout:
        """The layout of a picture of this size. Nothing is encoded.

        Models that cut tiles exceed the limit on tokens, so the picture is shrunk until it is kept.
        """
        best = layout = self._layout_at(size)
        while best.cells > self._max_tokens and max(layout.size) > SMALLEST_SIDE:
            width, height = (max(1, round(side * SHRINK)) for side in layout.size)
            layout = self._layout_at((width, height))
            best = min(best, layout, key=lambda each: each.cells)
        return best

    def encode(self, pixels: bytes, layout: PictureLayout, go_on: Callable[[int, int], bool]) -> Embedding:
        """`pixels` are rows of RGB, at the layout's size.

        `go_on` is called many times a second, with the number of finished chunks and the operations done on
        the next. It may block. If it returns False, CancelledError is raised.
        """
        rows: list[NDArray[np.float32]] = []
        width, self._is_abandoned = ll.llama_model_n_embd_inp(self._model.handle), False
        self._go_on = lambda: go_on(len(rows), self._operations)
        with self._chunks(layout.size, pixels) as chunks:
            if self._layout_of(layout.size, chunks) != layout:
                raise PictureError("{} laid a picture out in two different ways.", self._path)
            pictures = list(filter(_is_picture, chunks))
            for chunk, own in zip(pictures, layout.chunks, strict=True):
                self._operations, failed = 0, mtmd.mtmd_encode_chunk(self._handle, chunk)
                if self._is_abandoned:  # libmtmd then reports success, with rows that are garbage
                    raise CancelledError
                if failed:
                    raise PictureError("llama.cpp could not encode a picture with {}.", self._path)
                output = mtmd.mtmd_get_output_embd(self._handle)
                rows.append(np.ctypeslib.as_array(output, (own.cells, width)).copy())
            grids = [_grid(chunk)[:, : AXES * layout.has_mrope] for chunk in pictures]
        return Embedding(np.concatenate(rows), np.concatenate(grids, axis=2), layout.is_causal)

    def _on_operation(self, _tensor: object, is_question: bool, _data: object) -> bool:
        """llama.cpp first asks whether to stop after an operation. Once stopped, it asks whether to go on."""
        if is_question:
            self._operations += 1
            return self._is_abandoned or self._operations % PAUSE_OPERATIONS == 0
        self._is_abandoned = self._is_abandoned or not self._go_on()
        return not self._is_abandoned

    def _layout_at(self, size: Size) -> PictureLayout:
        with self._chunks(size, None) as chunks:
            return self._layout_of(size, chunks)

    def _layout_of(self, size: Size, chunks: list[Any]) -> PictureLayout:
        has_mrope = bool(mtmd.mtmd_decode_use_mrope(self._handle))
        pieces = tuple(_chunk(each, has_mrope) if _is_picture(each) else _tokens(each) for each in chunks)
        ids = (token for piece in pieces if isinstance(piece, tuple) for token in piece)
        if not all(0 <= token < self._model.vocabulary_size for token in ids):
            raise PictureError("{} is the projector of another model.", self._path)
        is_causal = not mtmd.mtmd_decode_use_non_causal(self._handle, None)
        return PictureLayout(size, pieces, is_causal, has_mrope)

    @contextmanager
    def _chunks(self, size: Size, pixels: bytes | None) -> Iterator[list[Any]]:
        """Without `pixels`, the chunks can only be counted."""
        assert pixels is None or len(pixels) == size[0] * size[1] * 3
        data: Any = ctypes.cast(ctypes.c_char_p(pixels), ctypes.POINTER(ctypes.c_uint8))
        bitmap: Any = mtmd.mtmd_bitmap_init(*size, data)
        chunks: Any = mtmd.mtmd_input_chunks_init()
        part: Any = ctypes.pointer(ctypes.pointer(mtmd.mtmd_input_part(None, bitmap)))
        try:
            if mtmd.mtmd_tokenize_from_parts(self._handle, chunks, part, 1, False):
                raise PictureError("{} cannot take a picture of {} × {} pixels.", self._path, *size)
            yield [mtmd.mtmd_input_chunks_get(chunks, n) for n in range(mtmd.mtmd_input_chunks_size(chunks))]
        finally:
            mtmd.mtmd_input_chunks_free(chunks)
            mtmd.mtmd_bitmap_free(bitmap)


def _is_picture(chunk: Any) -> bool:
    return bool(mtmd.mtmd_input_chunk_get_type(chunk) != mtmd.MTMD_INPUT_CHUNK_TYPE_TEXT)


def _tokens(chunk: Any) -> tuple[int, ...]:
    count = ctypes.c_size_t()
    tokens: Any = mtmd.mtmd_input_chunk_get_tokens_text(chunk, ctypes.pointer(count))
    return tuple(tokens[: count.value])


def _chunk(chunk: Any, has_mrope: bool) -> Chunk:
    positions = int(mtmd.mtmd_input_chunk_get_n_pos(chunk))
    gap = positions - 1 - int(_positions(chunk, 0)[0].max()) if has_mrope else 0
    return Chunk(mtmd.mtmd_input_chunk_get_n_tokens(chunk), positions, gap)


def _grid(chunk: Any) -> NDArray[np.int32]:
    at_zero = _positions(chunk, 0)
    return np.stack([at_zero, _positions(chunk, 1) - at_zero])


def _positions(chunk: Any, start: int) -> NDArray[np.int32]:
    """libmtmd lists each cell's time, column, row and depth. A batch wants the row before the column."""
    cells = np.zeros((mtmd.mtmd_input_chunk_get_n_tokens(chunk), AXES), np.int32)
    picture: Any = mtmd.mtmd_input_chunk_get_tokens_image(chunk)
    mtmd.mtmd_helper_image_get_decoder_pos(
        picture, ll.llama_pos(start), cells.ctypes.data_as(ctypes.POINTER(mtmd.mtmd_decoder_pos))
    )
    return cells.T[[0, 2, 1, 3]]
