"""Each protocol's requests and responses."""
