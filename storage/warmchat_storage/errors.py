class StorageError(Exception):
    """A database could not be read or written. The message is one sentence for the user."""


class DamagedError(StorageError):
    """The file is not, or is no longer, a sound database."""
