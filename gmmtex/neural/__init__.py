"""PyTorch layers built on grid mixtures. They need the extra `neural`."""

from gmmtex.errors import InputError

try:
    from gmmtex.neural.distribution import GridDistribution
    from gmmtex.neural.heads import GridHead, MixtureDensityHead
    from gmmtex.neural.latent import GridLatent
except ModuleNotFoundError as error:
    if error.name != "torch":
        raise
    raise InputError('This needs PyTorch. In a clone of gmmtex, run: pip install ".[neural]"') from error

__all__ = ["GridDistribution", "GridHead", "GridLatent", "MixtureDensityHead"]
