"""Deciding which request runs when, and decoding several requests in one batch."""
