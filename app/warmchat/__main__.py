"""The entry of every process: the window, the command line, and the engine."""

import os
import sys

from warmchat.base.gc_freeze import frozen_gc

ENGINE_FLAG = "--engine"  # a bundle has no Python to run a module with, so it starts itself


def main() -> None:
    if getattr(sys, "frozen", False):
        _hide_bundled_libraries()
    with frozen_gc():
        if sys.argv[1:2] == [ENGINE_FLAG]:
            from warmchat.engine.process.main import main as run
        else:
            from warmchat.cli.main import main as run
    run()


def _hide_bundled_libraries() -> None:
    """From the programs that this one starts, such as a browser. Another Warmchat finds them anew."""
    os.environ.pop("LD_LIBRARY_PATH", None)
    if original := os.environ.pop("LD_LIBRARY_PATH_ORIG", ""):
        os.environ["LD_LIBRARY_PATH"] = original
    os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"


if __name__ == "__main__":
    main()
