"""Speculative decoding with a draft model: a small model proposes tokens, and the chat's model checks them.

The draft model reads the same token ids as the chat's. Its state is restored and saved like any other, in the
prefix tree of its own fingerprint.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from warmchat.base.errors import CancelledError, WarmchatError
from warmchat.base.progress import Progress
from warmchat.cache.tokens import TokenSequence, common_length
from warmchat.engine.disk.cut_points import CutPoints
from warmchat.engine.disk.restorer import Target
from warmchat.engine.disk.saver import Saver
from warmchat.engine.generate.disk_access import DiskAccess, SnapshotName, SnapshotStage
from warmchat.engine.generate.draft_length import HOPED_READ, HOPED_STEP, DraftLength
from warmchat.engine.generate.slicing import Slicer
from warmchat.engine.protocol import ChatRef, Job, Notice
from warmchat.engine.slots.lease import SlotLease
from warmchat.engine.slots.pace import EXPECTED_REPLY, SHORT_SLICE
from warmchat.engine.slots.pool import PoolFullError, Wanted
from warmchat.engine.slots.stopwatch import Stopwatch
from warmchat.engine.steps import Decode, Steps, TaskContext, finish_saving, when_unlocked
from warmchat.prompt.builder import Prompt
from warmchat_storage.records import DRAFT_MODEL_SUFFIX


class Drafter:
    """Drafts for one task. Without a draft model, or once that has failed, it does nothing."""

    def __init__(
        self,
        task: TaskContext,
        job: Job,
        prompt: Prompt,
        chat: ChatRef,
        stage: SnapshotStage,
        *,
        bypass: bool = False,
    ) -> None:
        self._main, self._job, self._prompt, self._bypass = task, job, prompt, bypass
        superseded = [each + DRAFT_MODEL_SUFFIX for each in chat.earlier_replies] if job.chat else None
        self._name = SnapshotName(
            chat.chat_id, chat.reply_id + DRAFT_MODEL_SUFFIX, stage, job.namespace, False, superseded
        )
        self._length = DraftLength()
        self._may_start = task.lease.slot.rules.can_speculate and not prompt.tokens.pictures
        self._task: TaskContext | None = None  # the main task's, with the draft model's lease
        self._saver: Saver | None = None
        self._agreed = 0  # this many tokens of the draft model's slot are known to be the chat's

    def close(self) -> None:
        if self._task:
            self._task.lease.leave()
        self._task, self._saver, self._may_start = None, None, False

    def read_prompt(self) -> Steps[None]:
        """Prefill the whole prompt, in idle time."""
        with self._forgiving():
            yield from self._start()
            if self._task and self._saver:
                yield from Slicer(self._task, self._prompt.tokens, wants_logits=False).decode_all(self._saver)
                self._task.lease.speed.prepare(self._task.lease.slot, "write", EXPECTED_REPLY, can_time=False)

    def propose(self, token: int, most: int, expected: int) -> Steps[list[int]]:
        """Up to `most` tokens to follow the chat's slot and `token`. The reply has `expected` more."""
        with self._forgiving():
            yield from self._start()
            if self._task and self._saver:
                text = self._main.lease.slot.tokens + TokenSequence([token])
                self._rewind(self._task)
                if length := self._choose(self._task, len(text), most, expected):
                    return (yield from self._draft(self._task, self._saver, text, length))
        return []

    def record(self, proposed: int, accepted: int) -> None:
        self._length.record(proposed, accepted)

    def finish(self) -> Steps[None]:
        """Queue what is still unsaved, without the tokens that were rejected."""
        if self._task and self._saver:
            self._rewind(self._task)
            yield from finish_saving(self._saver, complete=True, checkpoint=False)

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        """A draft model only adds speed, so its failure must not end the reply."""
        try:
            yield
        except PoolFullError:
            self.close()
        except WarmchatError as error:
            self.close()
            if self._name.stage == "replied":
                self._main.emit(Notice(f"{error} The reply goes on without the draft model."))

    def _start(self) -> Steps[None]:
        """Load the draft model, and restore what is cached of the prompt."""
        if not self._may_start:
            return
        self._may_start = False
        saves, tokens, name = self._job.cache_limit > 0 and not self._bypass, self._prompt.tokens, self._name
        if not (loaded := self._main.lease.runtime.draft_runtime(self._job, self._report, saves=saves)):
            return
        lease = SlotLease(*loaded)
        self._task = task = replace(self._main, lease=lease, report=self._report)
        lease.choose(Wanted(tokens, name.namespace, name.chat_id))
        if not lease.make_room(len(tokens) + 1):
            self.close()
            return
        if self._bypass:
            lease.slot.clear()
        disk = DiskAccess(task, lease.settings, saves=saves)
        yield from disk.wait_for_cache(lease.slot.common_length(tokens, name.namespace))
        lease.pool.fit(reach=len(tokens))
        target = Target(tokens, len(tokens), disk.roots(name.namespace), name.namespace)
        plan = yield from when_unlocked(lambda: disk.restorer.resume(target))
        lease.pool.set_owner(lease.slot, name.chat_id, is_saved=saves)
        self._saver = Saver(lease.slot, CutPoints(lease, self._prompt), disk.branch_writer(plan, name))

    def _report(self, _: Progress) -> None:
        """The user is not waiting for the draft model, so its progress is not shown."""
        if self._main.is_cancelled():
            raise CancelledError

    def _rewind(self, task: TaskContext) -> None:
        """Drop the proposals that the chat did not take."""
        slot, ids = task.lease.slot, self._main.lease.slot.tokens.ids
        self._agreed = min(self._agreed, len(slot.tokens))
        self._agreed += common_length(slot.tokens.ids[self._agreed :], ids[self._agreed :])
        if self._agreed < len(slot.tokens):
            slot.rewind(self._agreed)

    def _choose(self, task: TaskContext, depth: int, most: int, expected: int) -> int:
        costs, speed = self._main.lease.speed.costs_at(depth), task.lease.speed
        if not costs.step:
            return 0
        step, pace = speed.costs_at(depth).step / costs.step, speed.pace.tokens_per_second * costs.step
        missed = depth - 1 - len(task.lease.slot.tokens)
        catching_up = missed / pace if pace else missed * HOPED_READ
        return self._length.choose(costs.by_size(), step or HOPED_STEP, catching_up, expected, most)

    def _draft(self, task: TaskContext, saver: Saver, text: TokenSequence, length: int) -> Steps[list[int]]:
        lease, slot = task.lease, task.lease.slot
        if not lease.make_room(len(text) + length):
            return []
        if len(text) - len(slot.tokens) > SHORT_SLICE:
            lease.pool.fit(reach=len(text))
            yield from Slicer(task, text[:-1], wants_logits=False).decode_all(saver)
        saver.keep_up()
        lease.speed.prepare(slot, "write", EXPECTED_REPLY, can_time=False)
        proposal, unread = list[int](), text[len(slot.tokens) :]
        # The vocabularies may differ in their padding.
        shared = self._main.lease.runtime.model.vocabulary.size
        while len(proposal) < length and len(unread) <= SHORT_SLICE:
            watch, start = Stopwatch(slot.context.model), len(slot.tokens)
            (logits,) = yield Decode(start, unread, generating=True, lease=lease)
            lease.speed.costs_at(start).record(1, watch.stop())
            proposal.append(int(logits[:shared].argmax()))
            unread = TokenSequence(proposal[-1:])
        return proposal
