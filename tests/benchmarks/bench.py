"""What one part of the benchmark works with: a model, the three ways to run it, and a history."""

from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.bare import Bare
from tests.benchmarks.home import Home
from tests.benchmarks.material import Prose, model_file
from tests.benchmarks.ours import Ours
from tests.benchmarks.peer import AS_IT_COMES, FLASH, PLAIN, Peer, state_file
from tests.benchmarks.timing import wait_until_quiet

MESSAGE_TOKENS = 120


class Bench:
    def __init__(self, name, folder, depth, runs, *, earlier_runs, flags, minutes):
        """`earlier_runs` are stored already. Any `flags` replace the sets that the part gives the server."""
        self.model, self.folder, self.home = model_file(name), folder, Home(folder)
        self.runs, self.earlier_runs, self._flags, self.minutes = runs, earlier_runs, flags, minutes
        self._open, self._ours = ExitStack(), None
        self.scratch = Path(self._open.enter_context(TemporaryDirectory(dir=folder)))
        self.bare = self._open.enter_context(closing(Bare(self.model)))
        self.prose = Prose(self.bare.vocabulary)
        self.history = self.texts(depth)  # always the same, since it is the first text taken
        self.depth = self.length(self.history)
        self.history_tokens = self.tokens("?")[: self.depth]

    def close(self):
        self._close_ours()
        self._open.close()
        for file in self.folder.glob("*.part"):
            file.unlink()

    def rounds(self, each_run=1):
        """Numbers that go on from those of the stored runs. They choose the seeds and the order of turns."""
        return range(self.earlier_runs * each_run, (self.earlier_runs + self.runs) * each_run)

    def in_turn(self, contenders, number):
        """The contenders in that round's order. Each is given once the others are idle."""
        contenders = list(contenders)
        first = number % len(contenders)
        for contender in contenders[first:] + contenders[:first]:
            wait_until_quiet()
            yield contender

    def take_turns(self, contenders, rounds):
        """Samples from named functions of the round's number."""
        for number in rounds:
            yield from ((name, take(number)) for name, take in self.in_turn(contenders.items(), number))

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

    @property
    def ours(self):
        return self._ours or self.warm_ours()

    def cold_ours(self, *, new_machine=False, **changes):
        """A new Warmchat with the model loaded and nothing cached."""
        self._close_ours()
        if new_machine:
            self.home.erase()
        self.home.reset(cached=False)
        self._ours = Ours(self.model, self.home.folder, **changes)
        self._ours.restart()
        return self._ours

    def warm_ours(self):
        """A new Warmchat with the history cached. It reads the history only if no earlier part has."""
        self._close_ours()
        self.home.reset(cached=True)
        self._ours = Ours(self.model, self.home.folder)
        if self._ours.read(self._ours.chat(self.history)).prefilled_tokens:
            self.home.keep_cache()
        return self._ours

    def warm_chat(self, **changes):
        """A new chat with the history, in the engine's memory and on disk."""
        self.ours.read(chat_id := self.ours.chat(self.history, **changes))
        return chat_id

    def tuned(self, *flag_sets):
        return self._flags or flag_sets

    def cold_peer(self, flags, **options):
        """It runs until it is closed, or until the part ends."""
        return self._open.enter_context(closing(Peer(self.model, self.folder, flags, **options)))

    def warm_peer(self, flags, **options):
        (peer := self.cold_peer(flags, **options)).hold(self.history_tokens)
        return peer

    def warm_peers(self):
        return [self.warm_peer(flags) for flags in (*self.tuned(PLAIN, FLASH), AS_IT_COMES)]

    def history_file(self, flags):
        """The history as a server with these flags saves it."""
        if not (file := state_file(self.folder, self.history_tokens, flags)).exists():
            self.warm_peer(flags).close()
        return file

    def ask(self, peer, message, length=1, **options):
        """A reply from a server that has the history in its cache."""
        return peer.reply(self.tokens(message), length, cached=self.depth, **options)

    def _close_ours(self):
        if self._ours:
            self._ours.close()
        self._ours = None
