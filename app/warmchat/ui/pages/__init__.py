"""Pages that take the chat's place in the middle of the window."""
