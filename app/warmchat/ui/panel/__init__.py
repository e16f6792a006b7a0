"""The settings panel. Sampling changes apply at once; changes that may reload the model wait for Apply."""
