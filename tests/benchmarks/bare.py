"""llama.cpp and its binding with nothing around them."""

import ctypes
import os
import pickle
from contextlib import closing
from datetime import date

import llama_cpp as ll

from tests.benchmarks.material import CONTEXT
from tests.benchmarks.timing import Arrivals, milliseconds
from warmchat.engine.llama import cores
from warmchat.engine.llama.model import Model
from warmchat.messages.parts import History, PromptMessage
from warmchat.models.header import read_header
from warmchat.prompt.builder import PromptBuilder

BATCH = 512


class Bare:
    def __init__(self, path):
        self._path, self._model = path, Model(read_header(path), 0, lambda _: None)
        self.vocabulary = self._model.vocabulary
        self._builder = PromptBuilder(self.vocabulary, self._model.template)
        self._context = None

    def prompt(self, texts):
        """For messages that alternate from a user's."""
        messages = (PromptMessage.of(("user", "assistant")[n % 2], text) for n, text in enumerate(texts))
        return self._builder.build(History(tuple(messages), date.today()))

    def restart(self, *, flash_attn=True):
        if self._context:
            ll.llama_free(self._context)
        parameters = ll.llama_context_default_params()
        parameters.n_ctx, parameters.n_batch, parameters.n_ubatch = CONTEXT, BATCH, BATCH
        parameters.n_threads = parameters.n_threads_batch = cores.performance_cores()
        parameters.flash_attn_type = int(flash_attn)
        self._context = ll.llama_init_from_model(self._model.handle, parameters)

    def close(self):
        if self._context:
            ll.llama_free(self._context)
        self._model.close()

    def load(self, file):
        _load(self._context, file)

    def rewind(self, length):
        assert ll.llama_memory_seq_rm(ll.llama_get_memory(self._context), 0, length, -1)

    def token_bytes(self):
        """Of llama.cpp's own saved state."""
        self.restart()
        self.generate(range(100, 164), 1)
        return ll.llama_state_seq_get_size(self._context, 0) / 64

    def generate(self, tokens, length, *, recompute=False):
        """Greedily, after whatever has been loaded."""
        arrivals, tokens, sampler = Arrivals(), list(tokens), ll.llama_sampler_init_greedy()
        unread = tokens
        for _ in range(length):
            if recompute:
                ll.llama_memory_clear(ll.llama_get_memory(self._context), False)
            array = (ll.llama_token * len(unread))(*unread)
            assert not ll.llama_decode(self._context, ll.llama_batch_get_one(array, len(array)))
            tokens.append(ll.llama_sampler_sample(sampler, self._context, -1))
            unread = tokens if recompute else tokens[-1:]
            arrivals.note()
        ll.llama_sampler_free(sampler)
        return arrivals

    def pickled_states(self, history, state_file, file, runs):
        """The binding's own way: milliseconds to save, milliseconds to load, and bytes."""
        threads = dict.fromkeys(("n_threads", "n_threads_batch"), cores.performance_cores())
        llama = ll.Llama(str(self._path), n_ctx=CONTEXT, flash_attn=True, verbose=False, **threads)
        with closing(llama):
            _load(llama.ctx, state_file)  # the same state as reading the history, without the wait
            llama.input_ids[: len(history)], llama.n_tokens = history, len(history)
            for _ in range(runs):
                save = milliseconds(lambda: file.write_bytes(pickle.dumps(llama.save_state())))
                load = milliseconds(lambda: llama.load_state(pickle.loads(file.read_bytes())))
                yield save, load, file.stat().st_size


def _load(context, file):
    tokens, count = (ll.llama_token * (2 * CONTEXT))(), ctypes.c_size_t()
    assert ll.llama_state_seq_load_file(
        context, os.fsencode(file), 0, tokens, len(tokens), ctypes.byref(count)
    )
