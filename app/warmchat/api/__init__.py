"""The local HTTP API. It turns three protocols into one kind of request, and stores no chat."""
