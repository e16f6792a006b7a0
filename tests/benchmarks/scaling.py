"""How costs grow, and the usual claims for a KV cache."""

import random
import sqlite3
from contextlib import closing

from tests.benchmarks.material import STORY
from tests.benchmarks.ours import Ours
from tests.benchmarks.timing import milliseconds
from warmchat.cache.segments import covered, paths, segment_key
from warmchat.cache.tokens import pack
from warmchat_storage.cache_store import CacheStore

LENGTHS = (1000, 2000, 4000, 6000, 8000)
OTHER_CHATS, THEIR_SEGMENTS = 1000, 100


def growth(bench):
    with closing(Ours(bench.model, bench.scratch / "growth")) as ours:
        texts = []
        for length in LENGTHS:
            ours.read(chat_id := ours.chat(texts := bench.texts(length, texts), overflow="stop"))
            yield f"growth bytes {length}", ours.app.cache.stats().bytes / 1e6
            for _ in range(bench.runs + 2):
                ours.restart()
                yield f"growth restore {length}", ours.read(chat_id).restore_ms
    store, tokens = CacheStore(ours.paths.cache_db), bench.bare.prompt([*texts, "?"]).tokens.text_only()
    with store.reading() as reader:
        root = reader.all_snapshots()[0].root
        (system,) = reader.children(root)

    def look_up():
        with store.reading() as reader:
            assert max(map(covered, paths(root, tokens, reader.children))) >= LENGTHS[-1] - 5

    yield from (("lookup alone", milliseconds(look_up)) for _ in range(21))
    _crowd(ours.paths.cache_db, system.key)
    yield from (("lookup crowded", milliseconds(look_up)) for _ in range(21))


def _crowd(file, system_prompt):
    """Other chats with the same system prompt. A lookup reads no KV data, so theirs is left out."""

    def rows():
        numbers = random.Random(0)
        for _ in range(OTHER_CHATS):
            parent = system_prompt
            for _ in range(THEIR_SEGMENTS):
                tokens = pack(numbers.choices(range(49152), k=128))
                yield (key := segment_key(parent, tokens)), parent, tokens
                parent = key

    with closing(sqlite3.connect(file)) as database, database:
        columns = "key, parent, tokens, checksum, size, used_at"
        database.executemany(f"INSERT INTO segments ({columns}) VALUES (?, ?, ?, x'', 0, 0)", rows())


def shared_prompt(bench):
    ours, system = bench.ours, bench.prose.take(1000)

    def new_chat(**options):
        message = bench.prose.take(20)
        return ours.answer(lambda: ours.app.chats.start(ours.settings, system, message), **options).first_ms

    new_chat()
    for _ in range(bench.runs):
        yield "system uncached", new_chat(bypass_cache=True)
        ours.restart()
        yield "system shared", new_chat()


def recomputing(bench):
    """Once, since it takes minutes."""
    for name, recompute in (("steps cached", False), ("steps recomputed", True)):
        bench.bare.restart()
        yield (
            name,
            bench.bare.generate(
                bench.bare.prompt([STORY]).tokens.text_only(), 256, recompute=recompute
            ).speed,
        )
