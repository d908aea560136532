"""Mixtures of real images, for tests and benchmarks."""

from gmmtex.config.files import load_config
from gmmtex.estimators.encoder import mixtures_in
from gmmtex.estimators.encoding import fit_encoder, pool
from gmmtex.mixtures.batch import Mixtures
from gmmtex.runtime.workspace import Workspace


def texture_mixtures(name: str) -> Mixtures:
    """The mixtures of all of a standard config's images."""
    config, work = load_config(name), Workspace()
    pictures = config.dataset.read(config.demands(), work.n_jobs).pictures
    encoder = fit_encoder(config, pictures, work)
    return mixtures_in(pool(config, encoder, pictures, work), encoder.views[0])
