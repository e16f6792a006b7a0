"""The engine's process: `python -m warmchat.engine CACHE_DB`, with requests on standard input."""

import os
import sys
import traceback
from pathlib import Path

CRASHED = 70


def main() -> None:
    # Events get a descriptor of their own, so that nothing a library prints can garble them.
    events = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    try:
        from warmchat.engine.server import Server

        Server(sys.stdin.buffer, events, Path(sys.argv[1])).serve()
    except BaseException:
        traceback.print_exc()
        sys.stderr.flush()
        os._exit(CRASHED)


main()
