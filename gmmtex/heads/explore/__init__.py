"""From vectors to clusters, a map and doubts, with no training."""
