"""Imports other apps' exports, in steps: from files to JSON items, to conversations, to Warmchat chats."""
