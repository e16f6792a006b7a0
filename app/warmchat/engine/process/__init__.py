"""The engine's process: its entry point, and its end of the pipe to the parent."""
