"""The window's state and actions, without widgets: the open chat, its replies and background work."""
