"""Files that come into a chat."""
