"""The settings panel. Sampling applies at once; what would load the model anew waits for Apply."""
