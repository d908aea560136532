"""The flaw detector, for scikit-learn."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OutlierMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d

from gmmtex.arrays import Floats, Indices
from gmmtex.datasets.collection import Collection
from gmmtex.errors import InputError, counted
from gmmtex.estimators.base import ConfigSource, Images, MapEstimator, named_images
from gmmtex.estimators.flaws.model import TASK, FlawModel, Inspection
from gmmtex.estimators.streaming import pictures_of
from gmmtex.runtime.workspace import Workspace

Result = TypeVar("Result")


class FlawDetector(OutlierMixin, MapEstimator):
    """Learns a texture from good images alone, and finds where other images depart from it.

    Parameters
    ----------
    config : str, path or dict, optional
        "pretrained", a config file or a config's sections. None is the default recipe.
    false_alarm_rate : float, optional
        The share of good images that may be called flawed. None is the config's, by default 0.05.
    random_state : int or RandomState, default=0
        Seeds the choice of points that the mixtures are fitted to. None means 0.
    n_jobs : int, default=-1
        Threads; -1 is one for each core. It changes no result.

    Attributes
    ----------
    threshold_ : float
        An image is flawed where its heat map is above this.
    offset_ : float
        Its negative, as in scikit-learn: `decision_function` is `score_samples` less `offset_`.
    model_ : FlawModel
        `model_.caveats` says if the good images were too few for the rate, or if some looked flawed.

    Examples
    --------
    >>> from gmmtex.datasets.flawed import flawed_set
    >>> good, tests, masks = flawed_set("brick", kinds=["good", "spot"])
    >>> FlawDetector().fit(good).predict(tests).tolist()
    [1, -1]
    """

    task = TASK
    Model = FlawModel
    model_: FlawModel

    def __init__(
        self,
        config: ConfigSource = None,
        *,
        false_alarm_rate: float | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        super().__init__(config, random_state=random_state, n_jobs=n_jobs)
        self.false_alarm_rate = false_alarm_rate

    def fit(self, X: Images, y: object = None, groups: ArrayLike | None = None) -> Self:
        """Learn from good images `X`. Images of one of `groups` are held out together. `y` is ignored."""
        named, config = named_images(X), self.to_config()
        keys = None if groups is None else column_or_1d(groups).tolist()
        if keys is not None and len(keys) != len(named):
            raise InputError(f"X has {counted(len(named), 'image')}, and groups {len(keys)}. Give one each.")
        good = Collection.from_sources(named, [0] * len(named), ["good"], keys, config.demands(), self.n_jobs)
        self.model_ = FlawModel.fit(config, good, Workspace(self.n_jobs))
        return self

    def score_samples(self, X: Images) -> Floats:
        """The negative of each heat map's peak, so lower is more flawed."""
        return -np.array(self._inspect(X, attrgetter("score")))

    def decision_function(self, X: Images) -> Floats:
        """Negative for flawed images."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Images) -> Indices:
        """−1 for each flawed image, and 1 for each good one."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def heat_maps(self, X: Images) -> list[Floats]:
        """A float32 array at each image's size. Higher is more flawed; `heat > threshold_` is the mask."""
        return self._inspect(X, Inspection.heat_map)

    @property
    def threshold_(self) -> float:
        check_is_fitted(self)
        return self.model_.threshold

    @property
    def offset_(self) -> float:
        return -self.threshold_

    def _inspect(self, X: Images, then: Callable[[Inspection], Result]) -> list[Result]:
        check_is_fitted(self)
        pictures = pictures_of(named_images(X), self.model_.demands())
        return list(self.model_.inspect(pictures, then, self.n_jobs))

    def _overrides(self) -> dict[str, Any]:
        return {} if self.false_alarm_rate is None else {"flaws.false_alarm_rate": self.false_alarm_rate}
