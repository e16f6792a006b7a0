"""The models and the text that everything is measured on."""

import os
import re
from itertools import cycle, islice
from pydoc_data.topics import topics

import llama_cpp as ll
from gguf import GGMLQuantizationType

from tests.support import downloads
from warmchat.engine.llama import native
from warmchat.models.convert import convert

MODELS = {"smollm2-360m": "360M q8_0", "smollm2-1.7b": "1.7B Q4_K_M"}
TINY = "smollm2-135m"  # the draft model, which also serves to try the benchmark out
HISTORY, CONTEXT = 4096, 8192
QUICK_RUNS = 3  # times as many runs for what takes seconds
TEMP = 0.7  # Warmchat's default; at 0, small models repeat themselves, which flatters speculation
STORY = "Now something else. Write a long story about a lighthouse keeper who finds a map."
CODE = "Now something else. Write a Python class for a binary search tree, with insert, find and delete."


def model_file(name):
    quantisation = MODELS.get(name, "q8_0").split()[-1]
    target = downloads.FOLDER / f"{name}-{quantisation}.gguf"
    if target.exists():
        return target
    sources, made = downloads.smollm_sources(name), target.with_suffix(".part")
    if quantisation == "q8_0":
        convert(sources, made, name, lambda _: None)
    else:
        convert(sources, f16 := target.with_suffix(".f16"), name, lambda _: None, GGMLQuantizationType.F16)
        native.start()
        parameters = ll.llama_model_quantize_default_params()
        parameters.ftype = ll.LLAMA_FTYPE_MOSTLY_Q4_K_M
        assert not ll.llama_model_quantize(os.fsencode(f16), os.fsencode(made), parameters)
        f16.unlink()
    return made.rename(target)


class Prose:
    """English from Python's own manual. No two calls give the same text, so no cache has seen it."""

    def __init__(self, vocabulary):
        self._vocabulary = vocabulary
        paragraphs = (" ".join(p.split()) for name in sorted(topics) for p in topics[name].split("\n\n"))
        plain = (p.replace('"', "") for p in paragraphs if re.fullmatch(r'[A-Z][a-zA-Z ,.;"-]{120,}\.', p))
        self._words = cycle(" ".join(dict.fromkeys(plain)).split())

    def take(self, tokens):
        ids = self._vocabulary.tokenize(" ".join(islice(self._words, tokens)))[:tokens]
        return b"".join(map(self._vocabulary.piece, ids)).decode().strip()
