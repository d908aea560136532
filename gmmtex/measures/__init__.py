"""Measures between mixtures."""
