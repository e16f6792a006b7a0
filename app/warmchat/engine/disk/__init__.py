"""Moving KV state between a slot in memory and cache.db."""
