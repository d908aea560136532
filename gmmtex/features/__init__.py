"""From pixels to sets of descriptors."""
