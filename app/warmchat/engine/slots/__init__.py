"""The KV state in memory: the loaded model, its context, and one slot for each sequence."""
