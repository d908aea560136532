"""Densities on a grid, after Lu, Wu, Ding and Yuan (arXiv:2308.09444): a reconstruction."""
