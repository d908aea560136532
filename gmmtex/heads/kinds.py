"""The classifiers, by the name that `classifier.kind` gives."""

from gmmtex.heads.base import Classifier
from gmmtex.heads.kernel_ridge import KernelRidge
from gmmtex.heads.vote import NeighbourVote

CLASSIFIERS: dict[str, type[Classifier]] = {"knn": NeighbourVote, "kernel-ridge": KernelRidge}
