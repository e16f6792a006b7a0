"""The desktop window, written with PySide6."""
