"""`GridMixture`: equal Gaussians on a fixed grid, whose weights are learned in one pass."""

import logging
from collections.abc import Iterable, Sequence
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from gmmtex.arrays import Floats, slices
from gmmtex.density.checks import as_bounds, as_boxes, as_count, as_edges, as_rows, as_width, finite_extremes
from gmmtex.density.gaussians import AxisGaussians, normal_cdfs
from gmmtex.density.layout import BLOCK, Layout, around_bulk, sorted_glimpse, warn_if_coarse
from gmmtex.density.spikes import Spikes
from gmmtex.density.spreading import DENSITIES, RESPONSIBILITIES, UPDATES, collect, spread
from gmmtex.density.tails import Tails
from gmmtex.density.width import WidthChooser
from gmmtex.errors import InputError, suggest

logger = logging.getLogger(__name__)

DEFAULT_UNITS = {1: 200, 2: 200, 3: 50}
MOST_UNITS = 50_000_000
MUCH_OUTSIDE = 0.25


class GridMixture(DensityMixin, BaseEstimator):
    """A density in one to three dimensions: g(x) = Σᵢ πᵢ·φᵢ(x), with only the weights π learned.

    On each axis, unit i is a Gaussian with mean low + (i + ½)·r and standard deviation σ = t·r, where
    r = (high − low) / n_components. Samples beyond the bounds go to a few wide Gaussians instead.

    Parameters
    ----------
    n_components : int, optional
        Units on each axis. By default 200, or 50 in three dimensions.
    width : float or "auto", default="auto"
        The paper's t. "auto" chooses it for each axis by cross-validation, and keeps a value that fills
        much of an axis as a spike.
    bounds : (low, high), or one such pair per axis, optional
        By default the data's range, short of far outliers.
    update : {"em", "pooled", "mid-side"}, default="em"
        What sample x gives to unit i. "em": φᵢ(x) / Σⱼ φⱼ(x), one EM step from equal weights. "pooled":
        φᵢ(x). "mid-side": the paper's earlier rule, which feeds the two nearest units on each axis.
    n_iter : int, default=1
        Passes in all. Those after the first are EM steps on the weights.

    Attributes
    ----------
    weights_ : array with one axis per dimension
        π. It sums to 1 − `outside_weight_` − `spike_weight_`.
    centres_ : array of shape (n, n_components)
        The units' means on each axis.
    width_, sigma_ : arrays of shape (n,)
        t and σ for each axis.
    bounds_ : array of shape (n, 2)
    outside_weight_, spike_weight_ : float
        The fractions of the samples that lay beyond the bounds, and on spikes.
    n_samples_seen_ : int
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        width: float | Literal["auto"] = "auto",
        bounds: ArrayLike | None = None,
        update: str = "em",
        n_iter: int = 1,
    ) -> None:
        self.n_components = n_components
        self.width = width
        self.bounds = bounds
        self.update = update
        self.n_iter = n_iter

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Learn the weights from samples (m, n) or (m,). Raises InputError for bad samples or settings."""
        points = self._start(X)
        self._learn(points)
        for _ in range(self.n_iter - 1):
            self._em_step(points)
        return self

    def partial_fit(self, X: ArrayLike, y: None = None) -> Self:
        """Learn from one more batch. The first fixes the grid, so give `bounds` unless it is typical.

        With given bounds and width, the result is that of `fit` on all the batches.
        """
        if self.n_iter != 1:
            raise InputError(f"n_iter is {self.n_iter}, but partial_fit sees each sample once. Use fit.")
        self._learn(self._read(X)[0] if hasattr(self, "weights_") else self._start(X))
        return self

    def score_samples(self, X: ArrayLike) -> Floats:
        """The log density at each sample, (m,). Always finite."""
        check_is_fitted(self)
        points = self._read(X)[0]
        scores = np.empty(len(points))
        for rows in slices(len(points), BLOCK):
            positions = self._layout.positions(points[rows])
            on_grid = collect(positions, self.width_, DENSITIES, self.weights_)
            scores[rows] = self._off_grid.log_density(positions, plus=on_grid)
        scores -= np.log(self._layout.spacing).sum()
        return scores

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The mean log density of the samples."""
        return float(self.score_samples(X).mean())

    def sample(self, n_samples: int = 1, *, random_state: int | np.random.Generator | None = None) -> Floats:
        """Independent draws, (n_samples, n)."""
        check_is_fitted(self)
        if isinstance(random_state, int | np.integer) and random_state < 0:
            raise InputError(f"random_state is {random_state}. Give a seed of 0 or more.")
        centres, (low, spacing) = np.argwhere(self.weights_) + 0.5, (self._layout.low, self._layout.spacing)
        units = AxisGaussians(self.weights_[self.weights_ > 0], centres, np.ones_like(centres) * self.width_)
        every = units + self._off_grid
        components = AxisGaussians(every.weights, every.means * spacing + low, every.sigmas * spacing)
        if random_state is None or isinstance(random_state, int):  # the random bits take most of the time
            random_state = np.random.Generator(np.random.SFC64(random_state))
        return components.sample(as_count(n_samples, "n_samples"), np.random.default_rng(random_state))

    def interval_probability(self, low: ArrayLike, high: ArrayLike) -> Floats:
        """P(low < x ≤ high). The ends broadcast and may be infinite.

        In two or three dimensions they are the corners of boxes, with the coordinates on the last axis.
        """
        check_is_fitted(self)
        corners = self._layout.positions(as_boxes(low, high, self.n_features_in_))
        lower, upper = corners.reshape(2, -1, self.n_features_in_)
        axes = "abc"[: self.n_features_in_]
        probabilities = np.empty(len(lower))
        for rows in slices(len(lower), 256):
            ends = zip(self._unit_cdfs(lower[rows].T), self._unit_cdfs(upper[rows].T), strict=True)
            masses = [above - below for below, above in ends]
            on_grid = np.einsum(f"{axes},{'m,'.join(axes)}m->m", self.weights_, *masses, optimize="optimal")
            probabilities[rows] = on_grid + self._off_grid.box_probabilities(lower[rows], upper[rows])
        return np.minimum(probabilities, 1).reshape(corners.shape[1:-1])[()]

    def cell_probabilities(self, edges: Sequence[ArrayLike]) -> Floats:
        """The probability of each cell, given one array of edges per axis as in `np.histogramdd`."""
        check_is_fitted(self)
        edges = as_edges(edges, self.n_features_in_)
        positions = [self._layout.positions(values, axis) for axis, values in enumerate(edges)]
        cells = self.weights_
        for cdfs in self._unit_cdfs(positions):
            cells = np.tensordot(cells, np.diff(cdfs), axes=(0, 0))
        return cells + self._off_grid.cell_probabilities(positions)

    def _unit_cdfs(self, positions: Iterable[Floats]) -> list[Floats]:
        centres = np.arange(self._layout.n_units) + 0.5
        return [
            normal_cdfs(axis, centres, t) for axis, t in zip(positions, self.width_[:, None], strict=True)
        ]

    def _read(self, X: ArrayLike, *, reset: bool = False) -> tuple[Floats, Floats]:
        """The samples as an array of their own type, and each axis's extremes."""
        rows = as_rows(X, "X")
        try:
            points = validate_data(self, rows, reset=reset, ensure_all_finite=False)
        except ValueError as error:
            raise InputError(f"{error} Reshape your data to one row of numbers per sample.") from error
        return points, finite_extremes(points, "X")

    def _start(self, X: ArrayLike) -> Floats:
        """Check the settings, lay out an empty grid for the samples, and return them as an array."""
        self.__dict__.pop("weights_", None)  # a refused fit leaves the model unfitted
        points, extremes = self._read(X, reset=True)
        dimension = points.shape[1]
        n_units = self._checked_units(dimension)
        glimpse = sorted_glimpse(points)
        if self.bounds is None:
            layout = around_bulk(glimpse, extremes, n_units)
        else:
            low, high = as_bounds(self.bounds, dimension).T
            layout = Layout(low, high, n_units)
        warn_if_coarse(layout, glimpse)
        self._layout, self._tails = layout, Tails(n_units, dimension)
        self._mass = np.zeros((n_units,) * dimension)
        self._chooser = WidthChooser(layout, glimpse) if self.width == "auto" else None
        self._spikes = Spikes(layout, glimpse if self._chooser else None)
        if not self._chooser:
            self.width_: Floats = np.full(dimension, self.width, dtype=np.float64)
        self.bounds_ = np.column_stack([layout.low, layout.high])
        self.centres_ = layout.low[:, None] + (np.arange(n_units) + 0.5) * layout.spacing[:, None]
        self.n_samples_seen_, self.outside_weight_ = 0, 0.0
        return points

    def _checked_units(self, dimension: int) -> int:
        """The units on each axis, once every setting has been found good."""
        if dimension not in DEFAULT_UNITS:
            raise InputError(
                f"X has {dimension} columns, and a grid has one to three dimensions. "
                "Put each sample in a row, or reduce the dimension first."
            )
        as_count(self.n_iter, "n_iter")
        if self.update not in list(UPDATES):
            raise InputError(f"update is {self.update!r}. {suggest(self.update, UPDATES)}")
        if not (isinstance(self.width, str) and self.width == "auto"):
            as_width(self.width)
        if self.n_components is None:
            return DEFAULT_UNITS[dimension]
        n_units = as_count(self.n_components, "n_components")
        if (total := n_units**dimension) > MOST_UNITS:
            raise InputError(
                f"n_components={n_units} on each of {dimension} axes makes {total:,} units, which need "
                f"{24e-9 * total:,.1f} GB. Give at most {int(MOST_UNITS ** (1 / dimension)):,}."
            )
        return n_units

    def _learn(self, points: Floats) -> None:
        if self._chooser:
            for positions, _ in self._layout.blocks(points):
                self._chooser.count(self._spikes.without_atoms(positions))
            self.width_ = self._chooser.widths()
        for positions, beyond in self._layout.blocks(points):
            positions, spiked = self._spikes.split(positions)
            if len(spiked):
                self._spikes.add(spiked)
            spread(positions, np.ones(len(positions)), self.width_, UPDATES[self.update], self._mass)
            if len(beyond):
                self._tails.add(beyond)
        self.n_samples_seen_ += len(points)
        self.sigma_ = self.width_ * self._layout.spacing
        tails = self._tails.gaussians(self.n_samples_seen_, self.width_)
        spikes = self._spikes.gaussians(self.n_samples_seen_, self.width_)
        self._off_grid, self.spike_weight_ = tails + spikes, float(spikes.weights.sum())
        earlier, self.outside_weight_ = self.outside_weight_, float(tails.weights[:-1].sum())
        if earlier <= MUCH_OUTSIDE < self.outside_weight_:
            logger.warning(
                f"{self.outside_weight_:.0%} of the samples lie beyond the grid, {self.bounds_.tolist()}, "
                "where the density is rough. Give wider bounds, or transform the data."
            )
        self._set_weights(self._mass)

    def _em_step(self, points: Floats) -> None:
        """πᵢ ← the mean over samples of πᵢφᵢ(x) / Σⱼ πⱼφⱼ(x)."""
        mass = np.zeros_like(self._mass)
        for positions, _ in self._layout.blocks(points):
            positions, _ = self._spikes.split(positions)
            densities = collect(positions, self.width_, RESPONSIBILITIES, self.weights_)
            spread(positions, 1 / densities, self.width_, RESPONSIBILITIES, mass)
        mass *= self.weights_
        self._set_weights(mass)

    def _set_weights(self, mass: Floats) -> None:
        self.weights_ = mass * (max(1 - self.outside_weight_ - self.spike_weight_, 0) / (mass.sum() or 1))
