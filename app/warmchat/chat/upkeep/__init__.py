"""Looking after the stored data: the disk cache, backups, import and export, and diagnostics."""
