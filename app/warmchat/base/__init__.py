"""Small modules that every package may use. They know nothing of chats or models."""
