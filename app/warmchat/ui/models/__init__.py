"""The Models page, which is also the first that a new user sees."""
