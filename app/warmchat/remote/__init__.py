"""Chatting with models on OpenAI-compatible servers."""
