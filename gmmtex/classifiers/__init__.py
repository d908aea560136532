"""From distances to labels."""
