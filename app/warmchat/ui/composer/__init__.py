"""The box in which the next message is written, with its attachments and the context meter."""
