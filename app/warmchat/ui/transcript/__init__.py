"""The messages of the open chat. Only those in sight have widgets."""
