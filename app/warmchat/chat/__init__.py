"""What a user can do. The window and the command line are two faces of this package."""
