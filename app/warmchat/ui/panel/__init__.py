"""The settings panel. A change applies at once."""
