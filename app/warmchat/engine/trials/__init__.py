"""Measuring settings on the loaded model, in contexts of their own. No chat and no cache is touched."""
