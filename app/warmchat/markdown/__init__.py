"""Turns Markdown into pieces of HTML, for the window and for export. HTML in a message is always escaped."""
