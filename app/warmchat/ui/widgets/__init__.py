"""Widgets and styling that the other folders build on. They know nothing of the open chat."""
