"""A small variational autoencoder on scikit-learn's digits, with a grid latent and with a Gaussian one."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from torch import Tensor, nn
from torch.distributions import Binomial, Normal

from gmmtex.arrays import Floats, Indices
from gmmtex.experiments.density.findings import Findings, mean_and_sd
from gmmtex.experiments.density.plots import latent_plot
from gmmtex.experiments.density.training import train
from gmmtex.neural import GridLatent
from gmmtex.runtime.parallel import run_tasks

HIDDEN = 100
PIXELS = 64
LEVELS = 16
"""Each pixel counts the inked dots of a 4×4 block, so its likelihood is binomial."""

DRAWS = 100


class GaussianLatent(nn.Module):
    """The usual diagonal Gaussian latent with a standard prior, behind the interface of `GridLatent`."""

    def __init__(self, in_features: int, n_latent: int) -> None:
        super().__init__()
        self.outputs = nn.Linear(in_features, 2 * n_latent)
        self.origin = torch.zeros(n_latent, 1)

    def posterior(self, features: Tensor) -> Normal:
        means, spreads = self.outputs(features)[..., None].chunk(2, -2)
        return Normal(means, nn.functional.softplus(spreads) + 1e-4, validate_args=False)

    def prior(self) -> Normal:
        return Normal(self.origin, 1.0, validate_args=False)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        posterior = self.posterior(features)
        code = posterior.rsample()
        return code.squeeze(-1), (posterior.log_prob(code) - self.prior().log_prob(code)).sum((-2, -1))


LATENTS: dict[str, type[GridLatent] | type[GaussianLatent]] = {"grid": GridLatent, "gaussian": GaussianLatent}
DESIGNS = [(kind, size) for size in (2, 8) for kind in LATENTS]


class Autoencoder(nn.Module):
    def __init__(self, kind: str, n_latent: int) -> None:
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(PIXELS, HIDDEN), nn.ReLU())
        self.latent = LATENTS[kind](HIDDEN, n_latent)
        self.decoder = nn.Sequential(nn.Linear(n_latent, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, PIXELS))

    def forward(self, images: Tensor) -> Tensor:
        """log p(x, z) − log q(z | x) at one draw z for each image. Its mean is the evidence lower bound."""
        code, log_ratio = self.latent(self.encoder(images / LEVELS))
        return (
            Binomial(LEVELS, logits=self.decoder(code), validate_args=False).log_prob(images).sum(-1)
            - log_ratio
        )

    def mean_codes(self, images: Tensor) -> Tensor:
        return self.latent.posterior(self.encoder(images / LEVELS)).mean.squeeze(-1)


@dataclass(frozen=True)
class Run:
    """One network's scores on the held-out digits, and what its picture shows."""

    scores: list[float]
    digits: Indices
    codes: Floats
    generated: Floats


def compare_latents(seeds: range, epochs: int) -> Findings:
    """Train each latent at two sizes, on one split of the digits per seed."""
    tasks = [(*design, seed) for design, seed in product(DESIGNS, seeds)]
    finished = run_tasks(lambda task: _run(*task, epochs), tasks, n_jobs=1, label="Networks")
    runs = dict(zip(tasks, finished, strict=True))
    summary = []
    for kind, size in DESIGNS:
        scores = np.transpose([runs[kind, size, seed].scores for seed in seeds])
        summary.append([kind, size, *map(mean_and_sd, scores, (1, 1, 2, 3))])
    pictured = {kind: runs[kind, 2, seeds[0]] for kind in LATENTS}
    panels = {f"{kind} latent": (run.codes, run.generated) for kind, run in pictured.items()}
    columns = ["latent", "dimensions", "seed", "log_likelihood", "elbo", "rmse", "accuracy"]
    return Findings(
        (["Latent", "Dimensions", "Log-likelihood", "ELBO", "RMSE", "5-NN accuracy"], summary),
        f"Mean ± sd on held-out digits over {len(seeds)} splits, after {epochs} epochs. Log-likelihood (from "
        f"{DRAWS} importance samples) and ELBO are in nats per image; RMSE is in grey levels of {LEVELS}.",
        {"scores": (columns, [[*task, *run.scores] for task, run in runs.items()])},
        {"codes": latent_plot(pictured["grid"].digits, panels)},
    )


def _run(kind: str, n_latent: int, seed: int, epochs: int) -> Run:
    images, digits = load_digits(return_X_y=True)
    seen, held = train_test_split(np.arange(len(digits)), test_size=0.2, stratify=digits, random_state=seed)
    images = torch.as_tensor(images, dtype=torch.float32)
    network = train(
        lambda: Autoencoder(kind, n_latent),
        lambda network, batch: -network(batch).mean(),
        _batches(images[seen], epochs),
        rate=0.005,
        seed=seed,
    )
    bounds, codes = network(images[held].expand(DRAWS, -1, -1)), network.mean_codes(images)
    errors = LEVELS * network.decoder(codes[held]).sigmoid() - images[held]
    neighbours = KNeighborsClassifier(5).fit(codes[seen].numpy(), digits[seen])
    scores = [
        bounds.logsumexp(0).mean().item() - math.log(DRAWS),
        bounds.mean().item(),
        errors.square().mean().sqrt().item(),
        neighbours.score(codes[held].numpy(), digits[held]),
    ]
    generated = network.decoder(network.latent.prior().sample((32,)).squeeze(-1)).sigmoid()
    return Run(scores, digits[held], codes[held].numpy(), generated.numpy())


def _batches(images: Tensor, epochs: int) -> Iterator[Tensor]:
    for _ in range(epochs):
        yield from images[torch.randperm(len(images))].split(128)
