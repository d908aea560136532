"""From images to heat maps of their flaws."""
