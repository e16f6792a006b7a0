"""Times decoding, so that a pause of the whole process does not make it look slow."""

import time

from warmchat.engine.llama.model import Model

# If the thread spent longer than this off the processor, the computer slept or another program took over.
INTERRUPTED_SECONDS = 0.5
LEAST_SECONDS = 0.001  # a thread's own clock is coarse on some systems


class Stopwatch:
    """Starts when it is made. On a GPU the thread waits anyway, so a pause cannot be told from work."""

    def __init__(self, model: Model) -> None:
        self._on_gpu, self._began, self._used = model.on_gpu, time.perf_counter(), time.thread_time()
        self.was_interrupted = False

    def stop(self) -> float:
        """The seconds that have passed. After an interruption, those that this thread worked for."""
        passed, used = time.perf_counter() - self._began, time.thread_time() - self._used
        self.was_interrupted = not self._on_gpu and passed - used > max(passed / 3, INTERRUPTED_SECONDS)
        return max(used, LEAST_SECONDS) if self.was_interrupted else passed
