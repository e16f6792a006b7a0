"""Accounts for a reading: what it reused, what no longer applied, and why anything was read again."""

from dataclasses import dataclass

from warmchat.cache.fingerprint import Fingerprint
from warmchat.cache.misses import Miss, difference
from warmchat.cache.tokens import Tokens, common_length, unpack
from warmchat.engine.disk.restorer import Plan
from warmchat.engine.protocol import Job
from warmchat.prompt.builder import Prompt
from warmchat_storage.cache_reader import CacheReader


@dataclass(frozen=True)
class PreviousState:
    """The chat's state after its last turn."""

    tokens: Tokens = ()
    changed: Miss | None = None
    complete: bool = False

    @classmethod
    def stored(cls, reader: CacheReader, reply_id: str, now: Fingerprint) -> "PreviousState":
        if not (snapshot := reader.last_snapshot(reply_id)):
            return cls()
        changed = difference(Fingerprint(**snapshot.origin["fingerprint"]), now)
        return cls(() if changed else unpack(reader.tokens(snapshot)), changed, snapshot.complete)


@dataclass(frozen=True)
class MissContext:
    bypassed: bool
    fault: Miss | None
    cutoff: int
    needs_checkpoints: bool


def explain(
    job: Job, prompt: Prompt, before: PreviousState, plan: Plan, goal: int, circumstances: MissContext
) -> Miss | None:
    """None if nothing that had been read before is read again."""
    kept = common_length(before.tokens, prompt.tokens)
    read_before = prompt.turns[-1][1] if job.is_regeneration and prompt.turns else prompt.history_end
    if plan.length >= max(min(read_before, goal), 1):
        return None
    if before.complete and 0 < len(before.tokens) <= min(kept, plan.length):
        return None
    causes = [
        (circumstances.bypassed, Miss.BYPASSED),
        (circumstances.fault, circumstances.fault),
        (not job.last_reply_id, Miss.NEW_CHAT),
        (before.changed, before.changed),
        (job.model_changed and not before.tokens, Miss.MODEL),
        (circumstances.cutoff != job.cutoff or circumstances.cutoff < job.last_cutoff, Miss.DROPPED),
        (before.complete and kept < read_before, Miss.HISTORY),
        (not job.cache_limit, Miss.OFF),
        (plan.agreed >= read_before > 0 and circumstances.needs_checkpoints, Miss.CHECKPOINT),
    ]
    return next((miss for applies, miss in causes if applies), Miss.NOT_SAVED)
