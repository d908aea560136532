"""From the mixtures of windows to a class for each pixel."""
