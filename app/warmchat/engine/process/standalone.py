"""Work that needs llama.cpp but no chat. Each errand has an engine to itself, which ends to cancel it."""

import os
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import llama_cpp as ll

from warmchat.base.errors import ModelError, WarmchatError
from warmchat.base.progress import Progress, Stage
from warmchat.engine.llama import native
from warmchat.engine.llama.dry_run import shape_of
from warmchat.engine.protocol import Done, Quantise, Send, StandaloneRequest, Surveyed
from warmchat.models.header import read_header
from warmchat.models.known_shapes import KnownShapes

BUFFER_BYTES = 2**25
QUANTISED_SHARE = 0.4  # of the size in f16, at most


def answer_standalone(request: StandaloneRequest, shapes: KnownShapes, send: Send) -> None:
    try:
        if isinstance(request, Quantise):
            _quantise(request.source, request.target, send)
        else:
            shape = shape_of(read_header(Path(request.model)), shapes) if request.model else None
            send(Surveyed(shape, native.devices(), ll.llama_print_system_info().decode()))
        send(Done())
    except WarmchatError as error:
        send(Done(error))


def _quantise(source: Path, target: Path, send: Send) -> None:
    native.start()
    parameters = ll.llama_model_quantize_default_params()
    parameters.ftype, parameters.max_buf_size = ll.LLAMA_FTYPE_MOSTLY_Q4_K_M, BUFFER_BYTES
    target.write_bytes(b"")
    expected = int(source.stat().st_size * QUANTISED_SHARE)
    with native.listening(quietly=True) as log, ThreadPoolExecutor(1) as pool:
        status = pool.submit(ll.llama_model_quantize, os.fsencode(source), os.fsencode(target), parameters)
        while not wait([status], 0.2).done:
            send(Progress(Stage.QUANTISING, min(target.stat().st_size, expected), expected))
    if status.result():
        raise ModelError("llama.cpp could not quantise the model: {}.", log.cause())
