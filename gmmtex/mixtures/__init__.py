"""From sets of descriptors to Gaussian mixtures."""
