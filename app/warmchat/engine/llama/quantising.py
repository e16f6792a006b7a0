"""Converting a GGUF file's weights to Q4_K_M."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import llama_cpp as ll

from warmchat.base.errors import ModelError
from warmchat.base.progress import Progress, Stage
from warmchat.engine.llama import native

BUFFER_BYTES = 2**25
QUANTISED_SHARE = 0.4  # of the size in f16, at most


def quantise(source: Path, target: Path, report: Callable[[Progress], None]) -> None:
    native.start()
    parameters = ll.llama_model_quantize_default_params()
    parameters.ftype, parameters.max_buf_size = ll.LLAMA_FTYPE_MOSTLY_Q4_K_M, BUFFER_BYTES
    target.write_bytes(b"")
    expected = int(source.stat().st_size * QUANTISED_SHARE)
    with native.listening(quietly=True) as log, ThreadPoolExecutor(1) as pool:
        status = pool.submit(ll.llama_model_quantize, os.fsencode(source), os.fsencode(target), parameters)
        while not wait([status], 0.2).done:
            report(Progress(Stage.QUANTISING, min(target.stat().st_size, expected), expected))
    if status.result():
        raise ModelError("llama.cpp could not quantise the model: {}.", log.cause())
