"""The engine's process: its entry point, and its end of the connections to its clients."""
