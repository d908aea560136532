"""The measures, by the names that configs and `pairwise` use."""

from gmmtex.measures.base import Measure
from gmmtex.measures.cauchy_schwarz import CauchySchwarz
from gmmtex.measures.dplm import Dplm
from gmmtex.measures.kl import MatchingKl, VariationalKl, WeightedAverageKl
from gmmtex.measures.kl_monte_carlo import MonteCarloKl
from gmmtex.measures.log_euclidean import LogEuclidean
from gmmtex.measures.npe import Npe
from gmmtex.measures.spd import Spd
from gmmtex.measures.sr_emd import SparseEmd
from gmmtex.measures.wasserstein import Wasserstein

MEASURES: dict[str, type[Measure]] = {
    "spd": Spd,
    "log-euclidean": LogEuclidean,
    "kl-mc": MonteCarloKl,
    "kl-wa": WeightedAverageKl,
    "kl-mb": MatchingKl,
    "kl-variational": VariationalKl,
    "cauchy-schwarz": CauchySchwarz,
    "wasserstein": Wasserstein,
    "sr-emd": SparseEmd,
    "dplm": Dplm,
    "npe": Npe,
}
