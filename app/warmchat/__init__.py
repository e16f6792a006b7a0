"""Warmchat, a chat app for local models. These modules are internal; the command line is the public API."""
