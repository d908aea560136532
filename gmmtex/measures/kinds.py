"""The measures, by the names that configs and `pairwise` use."""

from gmmtex.measures.base import Measure
from gmmtex.measures.kl import MatchingKl, WeightedAverageKl
from gmmtex.measures.log_euclidean import LogEuclidean
from gmmtex.measures.spd import Spd

MEASURES: dict[str, type[Measure]] = {
    "spd": Spd,
    "log-euclidean": LogEuclidean,
    "kl-wa": WeightedAverageKl,
    "kl-mb": MatchingKl,
}
