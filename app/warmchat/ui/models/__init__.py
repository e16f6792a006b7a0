"""The Models page, which is also the first page that a new user sees."""
