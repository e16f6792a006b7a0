"""Getting a job's prompt into a slot: reuse the longest cached prefix, decode the rest, and save it."""

import math
import time
from dataclasses import asdict, replace
from typing import Literal

from warmchat.base.errors import CancelledError
from warmchat.base.progress import Progress, Stage
from warmchat.cache.segments import covered
from warmchat.engine.disk.branch_writer import BranchWriter
from warmchat.engine.disk.cut_points import CutPoints
from warmchat.engine.disk.draft_keeper import DraftKeeper
from warmchat.engine.disk.restorer import Plan, Restorer, Target
from warmchat.engine.disk.saver import Saver
from warmchat.engine.generate import shifting
from warmchat.engine.generate.fitted_prompt import FittedPrompt
from warmchat.engine.generate.miss_reason import MissContext, PreviousState, explain
from warmchat.engine.protocol import Job, PrefillReport
from warmchat.engine.slots.pace import slice_length
from warmchat.engine.steps import Decode, Steps, TaskContext, catch_up, finish_saving, wait, when_unlocked
from warmchat_storage.records import Snapshot

# Segments that other requests have queued may be of use here. If the disk stalls, prefill goes ahead.
QUEUED_WRITES_SECONDS = 1
PROGRESS_SECONDS = 0.2


class Prefill:
    """One prompt and its slot. `run` prefills it; the other public methods serve idle work and forecasts."""

    def __init__(
        self, task: TaskContext, job: Job, *, open_ended: bool = False, bypass: bool = False
    ) -> None:
        """An `open_ended` prompt asks for no reply. With `bypass`, nothing is reused and nothing is saved."""
        self._fitted = fitted = FittedPrompt(task.lease, job, open_ended=open_ended)
        self.prompt, self.chat = fitted.prompt, fitted.chat
        self._task, self._lease, self._slot, self._job = task, task.lease, task.lease.slot, job
        self._open_ended, self._bypass = open_ended, bypass
        self._saves = job.cache_limit > 0 and not bypass
        self._restorer = Restorer(task.lease, task.store, task.writer)
        # Until the model's hash is filled in, the disk is left alone.
        self._fingerprint = task.lease.runtime.fingerprint("", job.settings)

    def run(self) -> Steps[tuple[PrefillReport, Saver]]:
        """Prefill the whole prompt. The caller finishes the saver, after any reply that it adds."""
        yield from self._wait_for_cache()
        began, slot = time.perf_counter(), self._slot
        previous = yield from when_unlocked(self._previous_state)
        plan = yield from when_unlocked(self._resume)
        report = self._report(previous, plan, len(self.prompt.tokens) - len(slot.tokens))
        report = replace(report, restore_ms=(time.perf_counter() - began) * 1000)
        slot.forget_reply()
        saver = Saver(slot, CutPoints(self._lease, self.prompt), self._branch_writer(plan))
        try:
            yield from self._decode_up_to(len(self.prompt.tokens), saver)
        except CancelledError:
            yield from finish_saving(saver, complete=False, checkpoint=True)  # keeps what was prefilled
            raise
        return report, saver

    def forecast(self) -> Steps[PrefillReport]:
        """Say what `run` would reuse, and change nothing."""

        def look() -> PrefillReport:
            fitted, known = self._fitted, self._known_cutoff()
            plan = self._restorer.plan(self._target(known))
            shifted_out = len(fitted.tokens_at(known)) - len(fitted.tokens_at(fitted.cutoff))
            plan = replace(plan, length=max(0, min(plan.length - shifted_out, self._goal)))
            return self._report(self._previous_state(), plan, len(self.prompt.tokens) - plan.length)

        self._lease.leave()  # so that no reply has to wait while the forecast does
        yield from self._identify_model()
        return (yield from when_unlocked(look))

    def restore(self) -> Steps[None]:
        """Bring the cached prefix into the slot, and decode nothing."""
        if not self._would_lose_work():
            yield from self._wait_for_cache()
            yield from when_unlocked(self._resume)

    def is_followed_by_draft(self) -> Steps[bool]:
        """Whether the slot holds the whole prompt, already saved, and then a draft that `run` would drop."""
        if not self._slot.has_draft:
            return False
        yield from self._wait_for_cache()
        plan = yield from when_unlocked(lambda: self._restorer.plan(self._target(self._fitted.cutoff)))
        length = len(self.prompt.tokens)
        is_saved = covered(plan.stored) == length or not self._saves
        return plan.source == "memory" and plan.length == length and is_saved

    def read_ahead(self, *, closing: bool) -> Steps[int]:
        """Prefill one slice of a draft, and save nothing. Returns how many tokens remain."""
        slot, prompt = self._slot, self.prompt
        # A shift cannot be undone, and a draft prefilled before it would differ from one prefilled after it.
        if self._would_lose_work() or self._has_to_shift:
            return 0
        draft_end = prompt.turns[-1][1] if prompt.turns and not self._open_ended else len(prompt.tokens)
        end = len(prompt.tokens) if closing else draft_end - 1  # a keystroke may change the last token
        yield from self._wait_for_cache()
        plan = yield from when_unlocked(self._resume)
        saved = covered(plan.stored) if self._saves else None
        keeper = DraftKeeper(slot, CutPoints(self._lease, prompt), saved, draft_end)
        if not keeper.has_room:
            return 0
        if end > plan.length:
            slot.begin_draft()
        yield from self._decode_up_to(self._slice_end(plan.length, end), keeper)
        keeper.hold()
        return max(0, end - len(slot.tokens))

    @property
    def _in_memory(self) -> int:
        return self._slot.common_length(self.prompt.tokens, self._fitted.namespace)

    @property
    def _goal(self) -> int:
        """The most tokens to reuse. The last is decoded for its logits, unless those were kept."""
        slot, length = self._slot, len(self.prompt.tokens)
        has_logits = slot.logits is not None and len(slot.tokens) == length == self._in_memory
        return length - (not self._open_ended and not has_logits)

    @property
    def _has_to_shift(self) -> bool:
        return self._fitted.is_shifted and self._fitted.cutoff != self.chat.cutoff

    def _would_lose_work(self) -> bool:
        """With saving off, idle work must not replace the only copy of a turn that the user waited for."""
        slot = self._slot
        return not self._saves and slot.tokens.common_length(self.prompt.tokens) < slot.sent_length

    def _wait_for_cache(self) -> Steps[None]:
        if self._saves:
            # A sliding window has overwritten the start of a long prefix. Only the queue may have a copy.
            needs_them = (
                self._slot.rules.forgets_old_cells and self._in_memory > self._slot.context.model.window
            )
            yield from wait(self._task.writer.barrier(), math.inf if needs_them else QUEUED_WRITES_SECONDS)
        yield from self._identify_model()

    def _identify_model(self) -> Steps[None]:
        """Put the model's hash into the fingerprint. A model that is new to the cache is not waited for."""
        if self._saves:
            model_hash = self._lease.runtime.model_hash
            while not (yield from wait(lambda: model_hash.is_ready_for_lookup, PROGRESS_SECONDS)):
                self._task.report(model_hash.progress)
            self._fingerprint = replace(self._fingerprint, model=model_hash.digest or "")

    def _decode_up_to(self, end: int, keeper: Saver | DraftKeeper) -> Steps[None]:
        slot, tokens, start = self._slot, self.prompt.tokens, len(self._slot.tokens)
        while (done := len(slot.tokens)) < end:
            self._task.report(Progress(Stage.PREFILLING, done - start, end - start))
            stop = self._slice_end(done, end)
            keeper.before_slice(last=stop == end)
            if isinstance(keeper, Saver):
                yield from catch_up(keeper)
            stop = keeper.next_stop(stop)
            yield Decode(done, tokens[done:stop], outputs=int(stop == len(tokens) and not self._open_ended))

    def _slice_end(self, start: int, end: int) -> int:
        model, settings = self._lease.runtime.model, self._job.settings
        return start + slice_length(model, settings, end - start, alone=self._lease.alone)

    def _resume(self) -> Plan:
        """Restore the longest cached prefix. Then, under the shift policy, shift out old turns."""
        slot, pool, fitted, known = self._slot, self._lease.pool, self._fitted, self._known_cutoff()
        if self._bypass:
            slot.clear()
        if (shared := pool.shared_length(slot)) is not None:
            plan = self._restorer.plan(self._target(known))
            if known != fitted.cutoff or plan.source != "memory" or plan.length < shared:
                pool.unshare(slot)
        pool.fit()
        plan = self._restorer.resume(self._target(known))
        pool.set_owner(slot, self.chat.chat_id)
        if known == fitted.cutoff:
            return plan
        slot.rewind(slot.sent_length)  # a draft was prefilled while the turns that now go were still there
        shifting.shift(slot, fitted.fitter, known, fitted.cutoff, fitted.namespace)
        slot.rewind(min(self._in_memory, self._goal))
        length = len(slot.tokens)
        return Plan(length, plan.source if length else "none", [], [], length)

    def _known_cutoff(self) -> int:
        """The latest cutoff for which there is cached state. A shift goes on from there."""
        fitted = self._fitted
        if not fitted.is_shifted or self._bypass:
            return fitted.cutoff
        candidates = [each for each in fitted.fitter.cutoffs if self.chat.cutoff <= each <= fitted.cutoff]
        known = (each for each in reversed(candidates) if self._restorer.plan(self._target(each)).length)
        return next(known, fitted.cutoff)

    def _target(self, cutoff: int) -> Target:
        namespace = self._fitted.namespace_at(cutoff)
        root = self._fingerprint.root(namespace) if self._fingerprint.model else None
        if cutoff == self._fitted.cutoff:
            return Target(self.prompt.tokens, self._goal, root, namespace)
        older = self._fitted.tokens_at(cutoff)
        return Target(older, min(len(older) - 1, self._lease.capacity), root, namespace)

    def _branch_writer(self, plan: Plan) -> BranchWriter | None:
        if not self._saves:
            return None
        task, superseded = self._task, self.chat.earlier_replies if self._job.chat else None
        branch = BranchWriter(
            task.store, task.writer, plan.stored, self._snapshot, task.cache_limit, superseded
        )
        task.branch_writers.append(branch)
        return branch

    def _snapshot(self) -> Snapshot | None:
        """Runs on the writer's thread, where it may wait for the model's hash."""
        if not (digest := self._lease.runtime.model_hash.for_saving()):
            return None
        chat, fingerprint = self.chat, replace(self._fingerprint, model=digest)
        origin = {"fingerprint": asdict(fingerprint), "path": self._job.settings.model}
        root = fingerprint.root(self._fitted.namespace)
        stage: Literal["replied", "prepared"] = "prepared" if self._open_ended else "replied"
        return Snapshot(chat.chat_id, chat.reply_id, stage, root, self._fitted.is_shifted, origin, tip=root)

    def _previous_state(self) -> PreviousState:
        reply_id, in_slot = self.chat.last_reply_id, self._slot.last_reply
        if in_slot and in_slot.id == reply_id:
            return PreviousState(in_slot.tokens.ids, complete=True)
        if reply_id and self._saves:
            with self._restorer.forgiving(), self._restorer.reading() as reader:
                return PreviousState.stored(reader, reply_id, self._fingerprint)
        return PreviousState()

    def _report(self, previous: PreviousState, plan: Plan, prefilled: int) -> PrefillReport:
        slot, fitted, tokens = self._slot, self._fitted, self.prompt.tokens
        kept = plan.length if self._has_to_shift else previous.common_length(tokens)
        context = MissContext(
            chat=self.chat,
            bypassed=self._bypass,
            saving_off=not self._job.cache_limit,
            fault=self._restorer.fault,
            cutoff=fitted.cutoff,
            needs_checkpoints=slot.rules.needs_checkpoints,
        )
        return PrefillReport(
            prompt_tokens=len(tokens),
            reused_tokens=plan.length,
            read_ahead_tokens=max(0, min(plan.length, slot.tokens.common_length(tokens)) - slot.sent_length),
            prefilled_tokens=prefilled,
            invalidated_tokens=max(0, len(previous.ids) - kept),
            cache_source=plan.source,
            miss=explain(self.prompt, previous, plan, self._goal, context),
            context_size=self._lease.limit,
            cutoff=fitted.cutoff,
            dropped_messages=len(fitted.fitter.dropped(fitted.cutoff)),
            approximate=fitted.is_shifted and not self._bypass,
        )
