"""What the window knows and does, apart from any widget: the open chat, its replies and background work."""
