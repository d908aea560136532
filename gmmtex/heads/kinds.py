"""The classifiers, by the name that `classifier.kind` gives."""

from gmmtex.heads.base import Head
from gmmtex.heads.kernel_ridge import KernelRidge
from gmmtex.heads.vote import NeighbourVote

CLASSIFIERS: dict[str, type[Head]] = {"knn": NeighbourVote, "kernel-ridge": KernelRidge}
