"""A latent layer whose code is drawn from grid mixtures."""

import torch
from torch import Tensor, nn

from gmmtex.density.checks import as_count
from gmmtex.errors import InputError
from gmmtex.neural.distribution import GridDistribution, Units


class GridLatent(nn.Module):
    """Draws each of `n_latent` coordinates from a grid mixture whose weights the features decide.

    Called on features (..., in_features), it returns the code z (..., n_latent) and, for each code,
    log q(z) − log p(z), whose mean is the KL term of a variational autoencoder. The prior p is a learned grid
    mixture for each coordinate. Draws are exact and their gradients unbiased: dz = −dF(z) / q(z), with F the
    distribution function (implicit reparameterisation).

    Parameters
    ----------
    in_features, n_latent : int
    bounds : (low, high), default=(-3, 3)
        The grid that all coordinates share.
    n_components : int, default=32
        Units on that grid.
    width : float, default=1
        Their σ, in grid spacings.
    """

    basis: Tensor

    def __init__(
        self,
        in_features: int,
        n_latent: int,
        *,
        bounds: tuple[float, float] = (-3, 3),
        n_components: int = 32,
        width: float = 1.0,
    ) -> None:
        super().__init__()
        self.grid = Units(bounds, n_components, width)
        if len(self.grid.sigma) != 1:
            raise InputError(f"bounds is {bounds!r}. Give one (low, high); all coordinates share it.")
        # Two more outputs add a parabola to the logits. They move and narrow the whole mixture at once,
        # which free logits learn only slowly from single draws.
        steps = torch.linspace(-3, 3, n_components)
        self.register_buffer("basis", torch.vstack([torch.eye(n_components), 2 * steps, -(steps**2)]))
        self.outputs = nn.Linear(in_features, as_count(n_latent, "n_latent") * len(self.basis))
        self.prior_logits = nn.Parameter(torch.zeros(n_latent, n_components))

    def posterior(self, features: Tensor) -> GridDistribution:
        """q, with values (..., n_latent, 1)."""
        outputs = self.outputs(features).unflatten(-1, (-1, len(self.basis)))
        return GridDistribution(outputs @ self.basis, self.grid)

    def prior(self) -> GridDistribution:
        """p, with values (n_latent, 1)."""
        return GridDistribution(self.prior_logits, self.grid)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        posterior = self.posterior(features)
        code = posterior.sample()
        below = torch.special.ndtr((code - self.grid.centres) / self.grid.sigma)
        cdf = (posterior.log_weights.exp() * below).sum(-1)
        # The shift is zero, so the draw stays exact; only its gradient counts.
        shift = (cdf.detach() - cdf) / posterior.log_prob(code).detach().exp()
        code = code + shift[..., None]
        return code.squeeze(-1), (posterior.log_prob(code) - self.prior().log_prob(code)).sum(-1)
