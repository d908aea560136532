"""The four experiments behind `gmmtex density`, and their plots."""
