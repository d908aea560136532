"""Mixtures of real images, for tests and benchmarks."""

from gmmtex.config.files import load_config
from gmmtex.estimators.pipeline import Pipeline
from gmmtex.estimators.tasks import mixtures_in
from gmmtex.mixtures.batch import Mixtures


def texture_mixtures(config: str) -> Mixtures:
    """The mixtures of all of a standard config's images."""
    pipeline = Pipeline(load_config(config))
    (view,) = pipeline.config.features.views
    return mixtures_in(pipeline.fit(pipeline.read().pictures, {view: {}}), view)
