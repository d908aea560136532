"""The pipeline, with its configs, splits, cache and stored files."""
