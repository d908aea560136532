"""From feature maps to how unlike good texture each point is."""
