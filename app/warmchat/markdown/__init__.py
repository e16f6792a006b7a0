"""Markdown to pieces of HTML, for the window and for export. Nothing of a message itself becomes a tag."""
