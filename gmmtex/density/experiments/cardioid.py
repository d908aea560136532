"""The paper's inverse problem: learn p(y | x) on a noisy cardioid with the grid head and the classic one."""

from dataclasses import dataclass
from functools import partial
from itertools import product, repeat

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor, nn

from gmmtex.arrays import Floats
from gmmtex.density.experiments.findings import Findings, mean_and_sd
from gmmtex.density.experiments.plots import density_maps, point_clouds
from gmmtex.density.experiments.targets import NoisyCardioid
from gmmtex.density.experiments.training import train
from gmmtex.neural import GridHead, MixtureDensityHead
from gmmtex.parallel import run_tasks

HIDDEN = 100
RATES = (0.01, 0.03, 0.1)
HELD_OUT = 2000


@dataclass(frozen=True)
class Design:
    head: str
    components: int
    layers: int

    @property
    def label(self) -> str:
        return f"{self.head}, {self.components} components, {self.layers} layer{'s' * (self.layers > 1)}"

    def build(self, bounds: tuple[float, float]) -> nn.Module:
        sizes = [1] + [HIDDEN] * (self.layers - 1)
        hidden = [layer for size in sizes for layer in (nn.Linear(size, HIDDEN), nn.ReLU())]
        head = partial(GridHead, bounds=bounds) if self.head == "grid" else MixtureDensityHead
        return nn.Sequential(*hidden, head(HIDDEN, n_components=self.components))


DESIGNS = [Design(*head, layers) for layers in (1, 2) for head in (("grid", 100), ("classic", 5))]


def compare_heads(curve: NoisyCardioid, seeds: range, n_samples: int, iterations: int) -> Findings:
    """Train every design once per seed, and score it on fresh samples."""
    data = {seed: _data(curve, n_samples, seed) for seed in seeds}
    runs = list(product(DESIGNS, seeds))
    trained = run_tasks(lambda run: _best(*run, data[run[1]], iterations), runs, n_jobs=1, label="Networks")
    rows, scores, pictured = [], [], {}
    for (design, seed), (network, rate) in zip(runs, trained, strict=True):
        scores.append(-_loss(network, data[seed].test).item())
        rows.append([design.head, design.components, design.layers, seed, rate, scores[-1]])
        pictured.setdefault(design.label, network)
    summary: list[list[object]] = [
        [design.head, design.components, design.layers, mean_and_sd(values)]
        for design, values in zip(DESIGNS, np.reshape(scores, (len(DESIGNS), -1)), strict=True)
    ]
    truth = [np.log(curve.conditional_density(*part.test.numpy().T)).mean() for part in data.values()]
    summary.append(["true density", "", "", mean_and_sd(truth)])
    return Findings(
        (["Head", "Components", "Hidden layers", "Held-out log-likelihood"], summary),
        f"Mean ± sd of log p(y | x) over {len(seeds)} seeds; higher is better. {n_samples:,} training samples, "
        f"{iterations} steps; the noise's normal half has mean {curve.noise_mean:g} and variance "
        f"{curve.noise_variance:g}.",
        {"likelihood": (["head", "components", "layers", "seed", "learning_rate", "log_likelihood"], rows)},
        _figures(curve, data[seeds[0]].test, pictured),
    )


@dataclass(frozen=True)
class Data:
    """Points (m, 2)."""

    training: Tensor
    validation: Tensor
    test: Tensor


def _data(curve: NoisyCardioid, n_samples: int, seed: int) -> Data:
    rng = np.random.default_rng(seed)
    return Data(*(_tensor(curve.sample(count, rng)) for count in (n_samples, HELD_OUT, HELD_OUT)))


def _best(design: Design, seed: int, data: Data, iterations: int) -> tuple[nn.Module, float]:
    """The network and learning rate that do best on the validation samples, so neither head is handicapped."""
    heights = data.training[:, 1]
    build = partial(design.build, (heights.min().item(), heights.max().item()))
    tried = [(train(build, _loss, repeat(data.training, iterations), rate=r, seed=seed), r) for r in RATES]
    return min(tried, key=lambda pair: _loss(pair[0], data.validation).item())


def _loss(network: nn.Module, points: Tensor) -> Tensor:
    return -network(points[:, :1]).log_prob(points[:, 1:]).mean()


def _figures(curve: NoisyCardioid, points: Tensor, networks: dict[str, nn.Module]) -> dict[str, Figure]:
    edges = [np.linspace(values.min(), values.max(), 91) for values in points.numpy().T]
    x, y = np.meshgrid(*((cuts[1:] + cuts[:-1]) / 2 for cuts in edges), indexing="ij")
    densities = {"truth": np.array([curve.conditional_density(*column) for column in zip(x, y, strict=True)])}
    clouds = {"data": points.numpy()}
    for label, network in networks.items():
        densities[label] = network(_tensor(x[..., None])).log_prob(_tensor(y[..., None])).exp().numpy()
        clouds[label] = torch.hstack([points[:, :1], network(points[:, :1]).sample()]).numpy()
    return {"densities": density_maps(edges, densities, "p(y | x)"), "samples": point_clouds(clouds)}


def _tensor(values: Floats) -> Tensor:
    return torch.as_tensor(values, dtype=torch.float32)
