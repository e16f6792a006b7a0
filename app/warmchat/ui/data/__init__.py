"""Import, export, backups and diagnostics."""
