"""The settings of a chat: their values and limits, and what each is called."""
