"""A grid mixture as a PyTorch distribution."""

import math
from collections.abc import Sequence

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.distributions import Categorical, Distribution, constraints

from gmmtex.density.checks import as_bounds, as_count, as_width
from gmmtex.errors import InputError

MOST_UNITS = 1_000_000


class Units(nn.Module):
    """The fixed units: `centres` (n, n_components) at low + (i + ½)·r, and `sigma` (n,) = t·r."""

    centres: Tensor
    sigma: Tensor

    def __init__(self, bounds: ArrayLike, n_components: int, width: float) -> None:
        super().__init__()
        low, high = torch.as_tensor(as_bounds(bounds, None)).T
        self.n_units = as_count(n_components, "n_components") ** len(low)
        if self.n_units > MOST_UNITS:
            raise InputError(
                f"n_components={n_components} on each of {len(low)} axes makes {self.n_units:,} outputs. "
                f"Keep to {MOST_UNITS:,}."
            )
        spacing = (high - low) / n_components
        centres = low[:, None] + (torch.arange(n_components) + 0.5) * spacing[:, None]
        if torch.any(centres.abs().amax(1) * torch.finfo().eps > spacing / 10):
            raise InputError(
                f"bounds is {bounds!r}, too narrow for {torch.get_default_dtype()}. "
                "Subtract its middle from the data."
            )
        self.register_buffer("centres", centres.to(torch.get_default_dtype()))
        self.register_buffer("sigma", (as_width(width) * spacing).to(torch.get_default_dtype()))

    def extra_repr(self) -> str:
        return " × ".join([str(self.centres.shape[1])] * len(self.centres))


class GridDistribution(Distribution):
    """p(y) = Σᵢ softmax(logits)ᵢ·φᵢ(y), as `GridHead` and `GridLatent` return it.

    Parameters
    ----------
    logits : tensor of shape (..., units)
        The grid's last axis runs fastest. Under autocast they are raised to the grid's precision.
    grid : Units
        A layer's `grid`.
    """

    support = constraints.real_vector

    def __init__(self, logits: Tensor, grid: Units) -> None:
        precision = torch.promote_types(logits.dtype, grid.centres.dtype)
        self.log_weights, self.grid = logits.log_softmax(-1, dtype=precision), grid
        super().__init__(logits.shape[:-1], grid.sigma.shape, validate_args=False)

    def __repr__(self) -> str:
        return f"GridDistribution(batch_shape={tuple(self.batch_shape)}, units={self.grid.extra_repr()})"

    @property
    def arg_constraints(self) -> dict[str, constraints.Constraint]:
        return {}

    def expand(self, batch_shape: Sequence[int], _instance: object = None) -> "GridDistribution":
        return GridDistribution(self.log_weights.expand(*batch_shape, -1), self.grid)

    @property
    def mean(self) -> Tensor:
        # Products and sums, since autocast would round a matrix product to half precision.
        middle = self.grid.centres.mean(-1)
        return middle + (self._marginals() * (self.grid.centres - middle[:, None])).sum(-1)

    @property
    def variance(self) -> Tensor:
        between = (self._marginals() * (self.grid.centres - self.mean[..., None]).square()).sum(-1)
        return between + self.grid.sigma.square()

    def log_prob(self, value: Tensor) -> Tensor:
        """The log density at values (..., n). Raises InputError if the last axis is not n long."""
        if value.shape[-1:] != self.event_shape:
            raise InputError(
                f"The values have shape {tuple(value.shape)}. Give the {self.event_shape[0]} coordinates on "
                "a last axis, as in y[:, None]."
            )
        sigma = self.grid.sigma
        squares = ((value[..., None] - self.grid.centres) / sigma[:, None]).square()
        # A unit's exponent is a sum over the axes, so no array holds every coordinate of every unit.
        exponents, *others = squares.unbind(-2)
        for axis in others:
            exponents = (exponents[..., None] + axis[..., None, :]).flatten(-2)
        terms = torch.add(self.log_weights, exponents, alpha=-0.5)
        return _log_sum_exp(terms) - (math.sqrt(2 * math.pi) * sigma).log().sum()

    @torch.no_grad()
    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        units = Categorical(logits=self.log_weights, validate_args=False).sample(torch.Size(sample_shape))
        means = torch.cartesian_prod(*self.grid.centres).reshape(self.grid.n_units, -1)[units]
        return means + self.grid.sigma * torch.randn_like(means)

    def _marginals(self) -> Tensor:
        """The weight of each row of units on each axis, (..., n, n_components)."""
        (n, side), weights = self.grid.centres.shape, self.log_weights.exp()
        rows = (weights.unflatten(-1, (side**axis, side, -1)).sum((-3, -1)) for axis in range(n))
        return torch.stack(list(rows), -2)


def _log_sum_exp(terms: Tensor) -> Tensor:
    """`logsumexp` on the last axis, leaving out terms too small to count: exp is slow where it underflows."""
    peak = terms.detach().amax(-1, keepdim=True)
    gaps = terms - peak.clamp(min=torch.finfo(peak.dtype).min)  # an infinite value has the peak −∞
    return nn.functional.threshold(gaps, -40, -40).exp().sum(-1).log() + peak.squeeze(-1)
