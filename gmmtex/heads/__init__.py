"""From vectors or distances to labels."""
