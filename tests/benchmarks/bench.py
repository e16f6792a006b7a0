"""One model, the three ways to run it, and a history that all have read."""

from tests.benchmarks.bare import Bare
from tests.benchmarks.material import HISTORY, Prose, model_file
from tests.benchmarks.ours import Ours
from tests.benchmarks.peer import Peer

MESSAGE_TOKENS = 120


class Bench:
    def __init__(self, name, folder, runs):
        self.model, self.folder, self.runs = model_file(name), folder, runs
        self.bare = Bare(self.model)
        self.ours, self.peer = Ours(self.model, folder / "home"), Peer(self.model, folder)
        self.prose = Prose(self.bare.vocabulary)
        self.history = self.texts(HISTORY)
        self.history_tokens = self.tokens("?")[: self.length(self.history)]

    def close(self):
        for each in (self.ours, self.peer, self.bare):
            each.close()

    def texts(self, length, start=()):
        """Whole turns, so many that the next message starts at token `length`."""
        texts = list(start)
        while length - self.length([*texts, "?", "?"]) > 3 * MESSAGE_TOKENS:
            texts += [self.prose.take(MESSAGE_TOKENS), self.prose.take(MESSAGE_TOKENS)]
        texts.append(self.prose.take(MESSAGE_TOKENS // 2))
        return [*texts, self.prose.take(length + 1 - self.length([*texts, "?"]))]

    def length(self, texts):
        return self.bare.prompt([*texts, "?"]).turns[-1][0]

    def tokens(self, message):
        return self.bare.prompt([*self.history, message]).tokens.text_only()

    def warm_chat(self, **changes):
        """A new chat with the history, in the engine's memory and on disk."""
        self.ours.read(chat_id := self.ours.chat(self.history, **changes))
        return chat_id

    def warm_peer(self, slots=1, **options):
        self.peer.restart(slots, **options)
        if not self.peer.state_file.exists():
            self.peer.save(self.history_tokens)
        for slot in range(slots):
            self.peer.restore(slot)

    def peer_reply(self, message, length=1, **options):
        """With the history in its cache."""
        arrivals = self.peer.reply(self.tokens(message), length, **options)
        assert self.peer.reused >= len(self.history_tokens)
        return arrivals
