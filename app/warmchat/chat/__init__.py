"""Everything that a user can do. The window and the command line are both built on this package."""
