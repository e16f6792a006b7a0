"""Trials measure settings on the loaded model. They use their own contexts, and touch no chat or cache."""
