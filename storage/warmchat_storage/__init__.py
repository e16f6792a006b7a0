"""Storage for chats (chats.db) and the KV cache (cache.db). Callers get plain records, never rows."""
