"""Tool calls as models write them: their formats, reading them, and forcing them with a grammar."""
