"""The two SQLite files. Everything that leaves this package is a plain record."""
