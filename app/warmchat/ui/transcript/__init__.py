"""The transcript, which shows the open chat's messages. Only visible messages have widgets."""
