"""Getting one job's prompt into the model: reuse what is known, read the rest, save as it goes."""

import time
from dataclasses import asdict, dataclass, field, replace
from threading import Event as Flag
from typing import Literal

from warmchat.cache.fingerprint import Fingerprint
from warmchat.cache.misses import Miss, difference
from warmchat.cache.tokens import Tokens, common_length, unpack
from warmchat.engine import shifting
from warmchat.engine.chain import Chain
from warmchat.engine.protocol import Job, Reading
from warmchat.engine.restorer import Plan, Restorer
from warmchat.engine.runtime import Runtime
from warmchat.engine.saver import Saver
from warmchat.engine.writer import Writer
from warmchat.errors import CancelledError
from warmchat.progress import Progress, Report, Stage
from warmchat.prompt.fitting import Fitter
from warmchat.prompt.messages import PromptMessage
from warmchat_storage.cache_store import CacheStore
from warmchat_storage.records import Snapshot

# Short batches cost a CPU little, show progress sooner and lose less to Stop.
CPU_BATCH, GPU_BATCH = 128, 512
UNWRITTEN = PromptMessage("user", "?")  # stands in for the next message, to see where it will start


@dataclass(frozen=True)
class _Before:
    """The chat's state after its last turn."""

    tokens: Tokens = ()
    changed: Miss | None = None
    complete: bool = False


@dataclass(frozen=True)
class Tools:
    """What a request works with."""

    runtime: Runtime
    store: CacheStore
    writer: Writer
    report: Report
    stop: Flag
    chains: list[Chain] = field(default_factory=list)  # all that it has begun to save


class Prefill:
    def __init__(self, tools: Tools, job: Job, *, open_ended: bool = False, bypass: bool = False) -> None:
        """`open_ended` reads up to where the next message will start, not up to a reply."""
        runtime, store, report = tools.runtime, tools.store, tools.report
        self._tools, self._runtime, self._job = tools, runtime, job
        self._open_ended, self._bypass = open_ended, bypass
        self._restorer = Restorer(runtime, store)
        self._shifts = job.settings.overflow == "shift" and runtime.context.can_shift
        history = job.history
        if open_ended:
            history = replace(history, messages=(*history.messages, UNWRITTEN))
        self._fitter = Fitter(runtime.builder.build, history)
        self.cutoff = self._fit()
        self.prompt = self._fitter.prompt(self.cutoff)
        if open_ended:
            # Where a template hides its messages, only the end of the history is sure to stay.
            end = self.prompt.turns[-1][0] if self.prompt.turns else self.prompt.history_end
            self.prompt = replace(self.prompt, tokens=self.prompt.tokens[:end])
        # The state holds no logits, so a reply needs at least one token read.
        self._goal = len(self.prompt.tokens) - (not open_ended)
        self._lineage = self._lineage_at(self.cutoff)
        self._saves = job.cache_limit > 0 and not bypass
        digest = runtime.identity.for_lookup(report) if self._saves else None
        self._fingerprint = runtime.fingerprint(digest or "")  # a model still being hashed is a new one

    def forecast(self) -> Reading:
        plan = self._plan(self._known_cutoff())
        gone = len(self._fitter.prompt(self._known_cutoff()).tokens) - len(
            self._fitter.prompt(self.cutoff).tokens
        )
        reused = max(0, min(plan.length - gone, self._goal))
        return self._reading(self._before(), replace(plan, length=reused), len(self.prompt.tokens) - reused)

    def run(self) -> tuple[Reading, Saver]:
        """The caller finishes the saver, once it has added what it will."""
        began, before = time.perf_counter(), self._before()
        self._runtime.last_reply_id = None
        plan = self._resume()
        restore_ms = (time.perf_counter() - began) * 1000
        chain = Chain(self._tools.store, self._job, plan.stored, self._snapshot) if self._saves else None
        self._tools.chains.extend(filter(None, [chain]))
        saver = Saver(self._runtime, self._tools.writer, self.prompt, chain)
        decoded = self._runtime.context.decoded
        try:
            self._read_rest(saver)
        except CancelledError:
            saver.finish(complete=False, checkpoint=True)  # what was read before the stop is kept
            raise
        reading = self._reading(before, plan, self._runtime.context.decoded - decoded)
        return replace(reading, restore_ms=restore_ms), saver

    def _read_rest(self, saver: Saver) -> None:
        context, tokens = self._runtime.context, self.prompt.tokens
        start = len(context.tokens)
        batch = GPU_BATCH if self._runtime.model.has_gpu and self._job.settings.n_gpu_layers else CPU_BATCH
        # Work done ahead gives way between batches: breaking one off would spoil a recurrent state.
        stop = None if self._open_ended else self._tools.stop
        while (done := len(context.tokens)) < len(tokens):
            if done > start or context.kind.needs_checkpoints:
                saver.keep_up()
            self._tools.report(Progress(Stage.PREFILLING, done - start, len(tokens) - start))
            context.decode(tokens[done : saver.next_stop(done, min(done + batch, len(tokens)))], stop)

    def _fit(self) -> int:
        runtime, settings = self._runtime, self._job.settings
        policy = "drop" if settings.overflow == "shift" and not self._shifts else settings.overflow
        if self._shifts and self._open_ended:  # a shift costs no reading, so it waits for the message
            policy = "stop"
        while True:
            cutoff = self._fitter.fit(policy, runtime.limit, settings.max_tokens, self._job.cutoff)
            if runtime.make_room(len(self._fitter.prompt(cutoff).tokens) + 1):
                return cutoff

    def _resume(self) -> Plan:
        context, known = self._runtime.context, self._known_cutoff()
        if self._bypass:
            context.clear()
        if known == self.cutoff:
            return self._restorer.resume(
                self.prompt.tokens, self._goal, self._root(self._lineage), self._lineage
            )
        older, lineage = self._fitter.prompt(known).tokens, self._lineage_at(known)
        plan = self._restorer.resume(
            older, min(len(older) - 1, context.capacity), self._root(lineage), lineage
        )
        shifting.shift(context, self._fitter, known, self.cutoff)
        context.rewind(min(common_length(context.tokens, self.prompt.tokens), self._goal))
        context.lineage = self._lineage
        length = len(context.tokens)
        return Plan(length, plan.source if length else "none", [], [], length)

    def _known_cutoff(self) -> int:
        """The latest cutoff that there is state for, to shift on from."""
        if not self._lineage or self._bypass:
            return self.cutoff
        candidates = [c for c in self._fitter.cutoffs if self._job.cutoff <= c <= self.cutoff]
        return next((c for c in reversed(candidates) if self._plan(c).length), self.cutoff)

    def _plan(self, cutoff: int) -> Plan:
        lineage = self._lineage_at(cutoff)
        tokens = self.prompt.tokens if cutoff == self.cutoff else self._fitter.prompt(cutoff).tokens
        goal = self._goal if cutoff == self.cutoff else len(tokens) - 1
        return self._restorer.plan(tokens, goal, self._root(lineage), lineage)

    def _lineage_at(self, cutoff: int) -> bytes:
        return shifting.lineage(self._job.chat_id, self._fitter, cutoff) if self._shifts else b""

    def _root(self, lineage: bytes) -> bytes | None:
        return self._fingerprint.root(lineage) if self._fingerprint.model else None

    def _snapshot(self) -> Snapshot | None:
        if not (digest := self._runtime.identity.for_saving()):
            return None
        job, fingerprint = self._job, replace(self._fingerprint, model=digest)
        origin = {"fingerprint": asdict(fingerprint), "path": job.settings.model}
        root = fingerprint.root(self._lineage)
        stage: Literal["replied", "prepared"] = "prepared" if self._open_ended else "replied"
        return Snapshot(job.chat_id, job.reply_id, stage, root, bool(self._lineage), origin, tip=root)

    def _before(self) -> _Before:
        last = self._job.last_reply_id
        if last and last == self._runtime.last_reply_id and self._runtime.context.tokens:
            return _Before(list(self._runtime.context.tokens), complete=True)
        if last and self._saves:
            with self._restorer.forgiving(), self._tools.store.reading() as reader:
                if snapshot := reader.last_snapshot(last):
                    then = Fingerprint(**snapshot.origin["fingerprint"])
                    changed = difference(then, self._fingerprint)
                    return _Before(
                        () if changed else unpack(reader.tokens(snapshot)), changed, snapshot.complete
                    )
        return _Before()

    def _reading(self, before: _Before, plan: Plan, prefilled: int) -> Reading:
        tokens = self.prompt.tokens
        kept = common_length(before.tokens, tokens)
        moved = bool(self._lineage) and self.cutoff != self._job.cutoff
        return Reading(
            prompt_tokens=len(tokens),
            reused_tokens=plan.length,
            prefilled_tokens=prefilled,
            invalidated_tokens=max(0, len(before.tokens) - (plan.length if moved else kept)),
            cache_source=plan.source,
            miss=self._miss(before, kept, plan),
            context_size=self._runtime.limit,
            cutoff=self.cutoff,
            dropped_messages=len(self._fitter.dropped(self.cutoff)),
            approximate=bool(self._lineage) and not self._bypass,
        )

    def _miss(self, before: _Before, kept: int, plan: Plan) -> Miss | None:
        job, prompt = self._job, self.prompt
        read_before = prompt.turns[-1][1] if job.repeated and prompt.turns else prompt.history_end
        if plan.length >= max(min(read_before, self._goal), 1):
            return None
        if before.complete and 0 < len(before.tokens) <= min(kept, plan.length):  # the rest is new
            return None
        causes = [
            (self._bypass, Miss.BYPASSED),
            (self._restorer.fault, self._restorer.fault),
            (not job.last_reply_id, Miss.NEW_CHAT),
            (before.changed, before.changed),
            (self.cutoff != job.cutoff, Miss.DROPPED),
            (before.complete and kept < read_before, Miss.HISTORY),
            (not self._saves, Miss.OFF),
            (
                plan.agreed >= read_before > 0 and self._runtime.context.kind.needs_checkpoints,
                Miss.CHECKPOINT,
            ),
        ]
        return next((miss for applies, miss in causes if applies), Miss.NOT_SAVED)
