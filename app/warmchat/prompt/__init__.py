"""Messages to text to tokens. A prompt depends on the chat and the model alone, never on the cache."""
