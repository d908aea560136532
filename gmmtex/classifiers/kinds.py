"""The classifiers, by the name that `classifier.kind` gives."""

from gmmtex.classifiers.base import Classifier
from gmmtex.classifiers.kernel_ridge import KernelRidge
from gmmtex.classifiers.vote import NeighbourVote

CLASSIFIERS: dict[str, type[Classifier]] = {"knn": NeighbourVote, "kernel-ridge": KernelRidge}
