"""Getting one job's prompt into the model: reuse what is known, read the rest, save as it goes."""

import time
from dataclasses import asdict, replace
from typing import Literal

from warmchat.base.errors import CancelledError
from warmchat.base.progress import Progress, Stage
from warmchat.cache.segments import covered
from warmchat.cache.tokens import Tokens, common_length
from warmchat.engine.disk.branch_writer import BranchWriter
from warmchat.engine.disk.cut_points import CutPoints
from warmchat.engine.disk.draft_keeper import DraftKeeper
from warmchat.engine.disk.restorer import Plan, Restorer, Target
from warmchat.engine.disk.saver import Saver
from warmchat.engine.generate import shifting
from warmchat.engine.generate.miss_reason import MissContext, PreviousState, explain
from warmchat.engine.protocol import Job, PrefillReport
from warmchat.engine.slots.pace import slice_length
from warmchat.engine.steps import Decode, Steps, TaskContext, catch_up, finish_saving, wait, when_unlocked
from warmchat.messages.parts import PromptMessage
from warmchat.prompt.fitting import Fitter
from warmchat_storage.records import Snapshot

UNWRITTEN = PromptMessage("user", "?")  # stands in for the next message, to see where it will start
# Segments that other requests have queued may be of use here. With a stalled disk they are done without.
QUEUED_WRITES_SECONDS = 1
PROGRESS_SECONDS = 0.2


class Prefill:
    def __init__(
        self, task: TaskContext, job: Job, *, open_ended: bool = False, bypass: bool = False
    ) -> None:
        """`open_ended` reads up to where the next message will start, not up to a reply."""
        runtime = task.lease.runtime
        self._task, self._lease, self._slot, self._job = task, task.lease, task.lease.slot, job
        self._open_ended, self._bypass = open_ended, bypass
        self._restorer = Restorer(task.lease, task.store, task.writer)
        self._shifts = job.settings.overflow == "shift" and self._slot.context.can_shift
        history = job.history
        if open_ended:
            history = replace(history, messages=(*history.messages, UNWRITTEN))
        self._fitter = Fitter(runtime.builder(job.settings).build, history)
        self.cutoff = self._fit()
        self.prompt = self._fitter.prompt(self.cutoff)
        if open_ended:
            # Where a template hides its messages, only the end of the history is sure to stay.
            end = self.prompt.turns[-1][0] if self.prompt.turns else self.prompt.history_end
            self.prompt = replace(self.prompt, tokens=self.prompt.tokens[:end])
        self._shift_id = self._shift_id_at(self.cutoff)
        self._saves = job.cache_limit > 0 and not bypass
        self._fingerprint = runtime.fingerprint("", job.settings)  # with no model, the disk is left alone

    def forecast(self) -> Steps[PrefillReport]:
        yield from self._identify_model()
        return (yield from when_unlocked(self._forecast))

    def _forecast(self) -> PrefillReport:
        known = self._known_cutoff()
        plan = self._restorer.plan(self._target(known))
        gone = len(self._fitter.prompt(known).tokens) - len(self._fitter.prompt(self.cutoff).tokens)
        plan = replace(plan, length=max(0, min(plan.length - gone, self._goal)))
        return self._report(self._before(), plan, len(self.prompt.tokens) - plan.length)

    def run(self) -> Steps[tuple[PrefillReport, Saver]]:
        """The caller finishes the saver, once it has added what it will."""
        yield from self._wait_for_cache()
        began, slot = time.perf_counter(), self._slot
        before = yield from when_unlocked(self._before)
        plan = yield from when_unlocked(self._resume)
        report = self._report(before, plan, len(self.prompt.tokens) - len(slot.tokens))
        report = replace(report, restore_ms=(time.perf_counter() - began) * 1000)
        slot.last_reply = slot.draft_start = None
        task, branch_writer = self._task, None
        if self._saves:
            branch_writer = BranchWriter(
                task.store, task.writer, plan.stored, self._snapshot, task.cache_limit
            )
            task.branch_writers.append(branch_writer)
        saver = Saver(
            self._lease, CutPoints(self._lease, self.prompt), branch_writer, self._job.earlier_replies
        )
        try:
            yield from self._read(saver, len(self.prompt.tokens))
        except CancelledError:
            yield from finish_saving(saver, complete=False, checkpoint=True)  # keeps what was prefilled
            raise
        return report, saver

    def restore(self) -> Steps[None]:
        """Bring back what is known, and read nothing."""
        if not self._would_lose_work():
            yield from self._wait_for_cache()
            yield from when_unlocked(self._resume)

    def is_followed_by_draft(self) -> Steps[bool]:
        """Whether the prompt is read and saved already, and a draft has been read on from it."""
        if self._slot.draft_start is None:
            return False
        yield from self._wait_for_cache()
        plan = yield from when_unlocked(lambda: self._restorer.plan(self._target(self.cutoff)))
        length = len(self.prompt.tokens)
        return (
            plan.source == "memory"
            and plan.length == length
            and (covered(plan.stored) == length or not self._saves)
        )

    def read_ahead(self, *, closing: bool) -> Steps[int]:
        """One slice of a draft, of which nothing goes to disk. Returns how many tokens remain."""
        slot, prompt = self._slot, self.prompt
        # A shift cannot be taken back, and what was read before it differs from what is read after.
        if self._would_lose_work() or (self._shift_id and self.cutoff != self._job.cutoff):
            return 0
        draft_end = prompt.turns[-1][1] if prompt.turns and not self._open_ended else len(prompt.tokens)
        end = len(prompt.tokens) if closing else draft_end - 1  # the next key may change the last token
        yield from self._wait_for_cache()
        plan = yield from when_unlocked(self._resume)
        saved = covered(plan.stored) if self._saves else None
        keeper = DraftKeeper(self._lease, CutPoints(self._lease, prompt), saved, draft_end)
        if not keeper.has_room:
            return 0
        if slot.draft_start is None and end > plan.length:
            slot.draft_start = plan.length
        yield from self._read(keeper, self._slice_end(plan.length, end))
        keeper.hold()
        return max(0, end - len(slot.tokens))

    @property
    def _goal(self) -> int:
        """The most to reuse. A state holds no logits, so unless they were kept a reply needs a token read."""
        slot, tokens = self._slot, self.prompt.tokens
        ready = slot.logits is not None and (slot.tokens, slot.shift_id) == (tokens, self._shift_id)
        return len(tokens) - (not self._open_ended and not ready)

    def _wait_for_cache(self) -> Steps[None]:
        if self._saves:
            yield from wait(self._task.writer.barrier(), QUEUED_WRITES_SECONDS)
        yield from self._identify_model()

    def _identify_model(self) -> Steps[None]:
        """Put the model's hash into the fingerprint. A model that is new to the cache is not waited for."""
        if self._saves:
            model_hash = self._lease.runtime.model_hash
            while not (yield from wait(lambda: model_hash.is_ready_for_lookup, PROGRESS_SECONDS)):
                self._task.report(model_hash.progress)
            self._fingerprint = replace(self._fingerprint, model=model_hash.digest or "")

    def _read(self, keeper: Saver | DraftKeeper, end: int) -> Steps[None]:
        slot, tokens, start = self._slot, self.prompt.tokens, len(self._slot.tokens)
        while (done := len(slot.tokens)) < end:
            self._task.report(Progress(Stage.PREFILLING, done - start, end - start))
            stop = self._slice_end(done, end)
            keeper.before_slice(last=stop == end)
            if isinstance(keeper, Saver):
                yield from catch_up(keeper)
            stop = keeper.next_stop(stop)
            rows = yield Decode(done, tokens[done:stop], int(stop == len(tokens) and not self._open_ended))
            slot.logits = rows[0].copy() if rows else None

    def _slice_end(self, start: int, end: int) -> int:
        model, settings = self._lease.runtime.model, self._job.settings
        return start + slice_length(model, settings, end - start, alone=self._lease.alone)

    def _would_lose_work(self) -> bool:
        """With nothing on disk, work that nobody asked for must not push out work that somebody did."""
        slot = self._slot
        return not self._saves and common_length(slot.tokens, self.prompt.tokens) < slot.sent_length

    def _fit(self) -> int:
        lease, settings = self._lease, self._job.settings
        policy = "drop" if settings.overflow == "shift" and not self._shifts else settings.overflow
        if self._shifts and self._open_ended:  # a shift costs no reading, so it waits for the message
            policy = "stop"
        while True:
            cutoff = self._fitter.fit(policy, lease.limit, settings.max_tokens, self._job.cutoff)
            if lease.make_room(len(self._fitter.prompt(cutoff).tokens) + 1):
                return cutoff

    def _resume(self) -> Plan:
        slot, known = self._slot, self._known_cutoff()
        if self._bypass:
            slot.clear()
        if slot.share:
            plan = self._restorer.plan(self._target(known))
            if known != self.cutoff or plan.source != "memory" or plan.length < slot.share.length:
                self._lease.pool.unshare(slot)
        self._lease.pool.fit()
        plan = self._restorer.resume(self._target(known))
        if known == self.cutoff:
            return plan
        slot.rewind(slot.sent_length)  # a draft was read beside the turns that now go
        shifting.shift(slot, self._fitter, known, self.cutoff)
        slot.rewind(min(common_length(slot.tokens, self.prompt.tokens), self._goal))
        slot.shift_id = self._shift_id
        length = len(slot.tokens)
        return Plan(length, plan.source if length else "none", [], [], length)

    def _known_cutoff(self) -> int:
        """The latest cutoff that there is state for, to shift on from."""
        if not self._shift_id or self._bypass:
            return self.cutoff
        candidates = [c for c in self._fitter.cutoffs if self._job.cutoff <= c <= self.cutoff]
        known = (c for c in reversed(candidates) if self._restorer.plan(self._target(c)).length)
        return next(known, self.cutoff)

    def _target(self, cutoff: int) -> Target:
        shift_id = self._shift_id_at(cutoff)
        root = self._fingerprint.root(shift_id) if self._fingerprint.model else None
        if cutoff == self.cutoff:
            return Target(self.prompt.tokens, self._goal, root, shift_id)
        older: Tokens = self._fitter.prompt(cutoff).tokens
        return Target(older, min(len(older) - 1, self._lease.capacity), root, shift_id)

    def _shift_id_at(self, cutoff: int) -> bytes:
        return shifting.shift_id(self._job.chat_id, self._fitter, cutoff) if self._shifts else b""

    def _snapshot(self) -> Snapshot | None:
        if not (digest := self._lease.runtime.model_hash.for_saving()):
            return None
        job, fingerprint = self._job, replace(self._fingerprint, model=digest)
        origin = {"fingerprint": asdict(fingerprint), "path": job.settings.model}
        root = fingerprint.root(self._shift_id)
        stage: Literal["replied", "prepared"] = "prepared" if self._open_ended else "replied"
        return Snapshot(job.chat_id, job.reply_id, stage, root, bool(self._shift_id), origin, tip=root)

    def _before(self) -> PreviousState:
        last, last_reply = self._job.last_reply_id, self._slot.last_reply
        if last_reply and last_reply[0] == last:
            return PreviousState(last_reply[1], complete=True)
        if last and self._saves:
            with self._restorer.forgiving(), self._restorer.reading() as reader:
                return PreviousState.stored(reader, last, self._fingerprint)
        return PreviousState()

    def _report(self, before: PreviousState, plan: Plan, prefilled: int) -> PrefillReport:
        slot, tokens = self._slot, self.prompt.tokens
        moved = bool(self._shift_id) and self.cutoff != self._job.cutoff
        kept = plan.length if moved else common_length(before.tokens, tokens)
        circumstances = MissContext(
            self._bypass, self._restorer.fault, self.cutoff, slot.kind.needs_checkpoints
        )
        return PrefillReport(
            prompt_tokens=len(tokens),
            reused_tokens=plan.length,
            read_ahead_tokens=max(0, min(plan.length, common_length(slot.tokens, tokens)) - slot.sent_length),
            prefilled_tokens=prefilled,
            invalidated_tokens=max(0, len(before.tokens) - kept),
            cache_source=plan.source,
            miss=explain(self._job, self.prompt, before, plan, self._goal, circumstances),
            context_size=self._lease.limit,
            cutoff=self.cutoff,
            dropped_messages=len(self._fitter.dropped(self.cutoff)),
            approximate=bool(self._shift_id) and not self._bypass,
        )
