"""Turns messages into text, then tokens. A prompt depends on the chat and the model, never on the cache."""
