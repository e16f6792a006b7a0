"""llama.cpp's own samplers, chained."""

from collections.abc import Iterator, Sequence

import llama_cpp as ll
import numpy as np

from warmchat.engine.context import Context
from warmchat.engine.vocabulary import NativeVocabulary
from warmchat.settings import Settings

PENALTY_WINDOW = 64


class Sampler:
    def __init__(self, vocabulary: NativeVocabulary, settings: Settings, prompt: Sequence[int]) -> None:
        self._chain = ll.llama_sampler_chain_init(ll.llama_sampler_chain_default_params())
        for link in _links(vocabulary, settings):
            ll.llama_sampler_chain_add(self._chain, link)
        for token in prompt[-PENALTY_WINDOW:]:
            ll.llama_sampler_accept(self._chain, token)

    def sample(self, context: Context) -> int:
        return int(ll.llama_sampler_sample(self._chain, context.handle, -1))

    def close(self) -> None:
        ll.llama_sampler_free(self._chain)


def _links(vocabulary: NativeVocabulary, settings: Settings) -> Iterator["ll.llama_sampler_p"]:
    if banned := [ll.llama_logit_bias(token, -np.inf) for token in vocabulary.suppressed()]:
        biases = (ll.llama_logit_bias * len(banned))(*banned)
        yield ll.llama_sampler_init_logit_bias(vocabulary.size, len(banned), biases)
    if settings.repeat_penalty != 1:
        yield ll.llama_sampler_init_penalties(vocabulary.size, PENALTY_WINDOW, settings.repeat_penalty, 0, 0)
    if settings.temp == 0:
        yield ll.llama_sampler_init_greedy()
        return
    yield ll.llama_sampler_init_top_k(settings.top_k)
    yield ll.llama_sampler_init_top_p(settings.top_p, 1)
    yield ll.llama_sampler_init_min_p(settings.min_p, 1)
    yield ll.llama_sampler_init_temp(settings.temp)
    yield ll.llama_sampler_init_dist(ll.LLAMA_DEFAULT_SEED if settings.seed < 0 else settings.seed)


def top_logprobs(context: Context, count: int) -> tuple[tuple[int, float], ...]:
    """The likeliest next tokens, before any sampler."""
    if not count:
        return ()
    logits = context.logits().astype(np.float64)
    logprobs = logits - np.logaddexp.reduce(logits)
    return tuple(
        (int(token), float(logprobs[token])) for token in np.argsort(-logprobs, kind="stable")[:count]
    )
