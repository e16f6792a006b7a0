"""One reply, token by token."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from warmchat.engine.prefill import Prefill, Tools
from warmchat.engine.protocol import Accepted, Event, Finished, FinishReason, Generate, Prefilled, Token
from warmchat.engine.sampler import Sampler, top_logprobs
from warmchat.errors import CancelledError, ContextFullError
from warmchat.prompt.messages import PromptMessage
from warmchat.prompt.vocabulary import spell


class Generation:
    def __init__(self, tools: Tools, request: Generate, emit: Callable[[Event], None]) -> None:
        """Reads the prompt."""
        self._tools, self._request, self._emit = tools, request, emit
        self._runtime, self._vocabulary = tools.runtime, tools.runtime.model.vocabulary
        self._began = time.perf_counter()
        prefill = Prefill(tools, request.job, bypass=request.bypass_cache)
        self._prompt = prompt = prefill.prompt
        self._reply = prompt.tokens[prompt.reply_start :]
        emit(
            Accepted(
                self._vocabulary.digest,
                prompt.opened,
                tuple(self._reply),
                spell(self._vocabulary, self._reply),
            )
        )
        self._reading, self._saver = prefill.run()
        emit(Prefilled(self._reading))
        self._generated = 0
        self._complete = True

    def run(self, load_ms: float) -> None:
        logprobs = top_logprobs(self._runtime.context, self._request.logprobs)
        with closing(Sampler(self._vocabulary, self._request.job.settings, self._prompt.tokens)) as sampler:
            token = sampler.sample(self._runtime.context)
            first = time.perf_counter()
            while not (reason := self._take(token)):
                token = sampler.sample(self._runtime.context)
        speed = self._generated / (time.perf_counter() - first)
        self._emit(Finished(reason, self._generated, load_ms, (first - self._began) * 1000, speed, logprobs))
        if self._complete:
            self._saver.finish(complete=True, checkpoint=reason != "stop")  # a cut reply may go on from here
            self._runtime.last_reply_id = self._request.job.reply_id

    def _take(self, token: int) -> FinishReason | None:
        if self._vocabulary.ends_reply(token):
            return "stop"
        self._emit(Token(token, self._vocabulary.piece(token)))
        self._reply.append(token)
        self._generated += 1
        # A cut reply's last token is left unread: going on needs a token to read, for its logits.
        if self._generated == self._request.job.settings.max_tokens:
            return "length"
        if self._tools.stop.is_set():
            return "cancelled"
        self._saver.keep_up()
        if not self._runtime.make_room(len(self._runtime.context.tokens) + 1):
            return self._overflow()
        self._runtime.context.decode([token])
        return None

    def _overflow(self) -> FinishReason | None:
        """The reply has reached the end of the context: go on as a cut reply would, if the policy can."""
        job = self._request.job
        started = PromptMessage("assistant", "", tokens=tuple(self._reply), tokenizer=self._vocabulary.digest)
        job = replace(job, history=replace(job.history, started=started), cutoff=self._reading.cutoff)
        try:
            prefill = Prefill(self._tools, job, bypass=self._request.bypass_cache)
        except ContextFullError:
            return "length"
        self._saver.finish(complete=False, checkpoint=False)
        self._tools.writer.flush()
        try:
            later, self._saver = prefill.run()
        except CancelledError:
            self._complete = False
            return "cancelled"
        moved = {
            "cutoff": later.cutoff,
            "dropped_messages": later.dropped_messages,
            "approximate": later.approximate,
        }
        self._reading = replace(self._reading, **moved)  # type: ignore[arg-type]
        self._emit(Prefilled(self._reading))
        return None
