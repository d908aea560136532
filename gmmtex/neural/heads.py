"""Output layers that return a distribution. Their loss is `-head(features).log_prob(y).mean()`."""

from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.distributions import Categorical, Independent, MixtureSameFamily, Normal

from gmmtex.density.checks import as_count
from gmmtex.neural.distribution import GridDistribution, Units


class GridHead(nn.Module):
    """A softmax over a fixed grid of Gaussians: features (..., in_features) to a distribution of (..., n).

    Parameters
    ----------
    in_features : int
    bounds : (low, high), or one such pair for each of the n axes
    n_components : int, default=100
        Units on each axis.
    width : float, default=1
        Their σ, in grid spacings.
    """

    def __init__(
        self, in_features: int, *, bounds: ArrayLike, n_components: int = 100, width: float = 1.0
    ) -> None:
        super().__init__()
        self.grid = Units(bounds, n_components, width)
        self.logits = nn.Linear(in_features, self.grid.n_units)

    def forward(self, features: Tensor) -> GridDistribution:
        return GridDistribution(self.logits(features), self.grid)


class MixtureDensityHead(nn.Module):
    """The classic head: the network gives each component's weight, mean and diagonal standard deviations.

    Parameters
    ----------
    in_features : int
    out_features : int, default=1
        The dimension of the distribution.
    n_components : int, default=5
    min_sigma : float, default=0.001
        Added to every standard deviation.
    """

    def __init__(
        self, in_features: int, *, out_features: int = 1, n_components: int = 5, min_sigma: float = 1e-3
    ) -> None:
        super().__init__()
        self.sizes = [1, as_count(out_features, "out_features"), out_features]
        self.min_sigma = min_sigma
        self.outputs = nn.Linear(in_features, as_count(n_components, "n_components") * sum(self.sizes))

    def forward(self, features: Tensor) -> MixtureSameFamily:
        outputs = self.outputs(features).to(self.outputs.weight.dtype)  # autocast's would round the density
        logits, means, spreads = outputs.unflatten(-1, (-1, sum(self.sizes))).split(self.sizes, -1)
        normals = Normal(means, nn.functional.softplus(spreads) + self.min_sigma)
        return MixtureSameFamily(Categorical(logits=logits.squeeze(-1)), Independent(normals, 1))
