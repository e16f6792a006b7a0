"""Holds sampling to a grammar, with llguidance. Import this only when it is needed."""

import numpy as np
from llguidance import LLMatcher
from llguidance.llamacpp import lltokenizer_from_vocab

from warmchat.base.errors import GrammarError
from warmchat.engine.llama.context import Logits
from warmchat.engine.llama.vocabulary import NativeVocabulary


class Grammars:
    """Compiles grammars for one vocabulary. Making it takes up to a second."""

    def __init__(self, vocabulary: NativeVocabulary) -> None:
        tokens = range(vocabulary.size)
        endings = list(filter(vocabulary.ends_reply, tokens))
        self._tokenizer = lltokenizer_from_vocab(vocabulary.handle, eos_token=endings or None)
        # A grammar has to name these by their ids. It cannot spell them as text.
        self.special = {
            vocabulary.piece(token).decode(errors="replace"): token
            for token in filter(self._tokenizer.is_special_token, tokens)
            if vocabulary.piece(token)
        }

    def matcher(self, grammar: str) -> "Matcher":
        """Raises GrammarError if the grammar cannot be compiled."""
        return Matcher(LLMatcher(self._tokenizer, LLMatcher.grammar_from_lark(grammar), log_level=0))


class Matcher:
    """Follows one reply through its grammar."""

    def __init__(self, matcher: LLMatcher) -> None:
        self._matcher = matcher
        self._check()

    def masked(self, logits: Logits) -> Logits:
        """A copy of the logits in which only the tokens that the grammar allows have a chance."""
        bits = np.frombuffer(self._matcher.compute_bitmask(), np.uint8)
        self._check()
        return np.where(np.unpackbits(bits, count=len(logits), bitorder="little"), logits, np.float32("-inf"))

    def accept(self, token: int) -> None:
        self._matcher.consume_token(token)

    def _check(self) -> None:
        if self._matcher.is_error():
            cause = self._matcher.get_error().splitlines()[0][:200].rstrip(".")
            raise GrammarError("The schema cannot be enforced: {}.", cause)
