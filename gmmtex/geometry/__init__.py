"""The embedding of mixtures into SPD matrices, and the geometry there."""
