"""The paper's inverse problem: learn p(y | x) on a noisy cardioid with the grid head and the classic one."""

from dataclasses import dataclass
from functools import partial
from itertools import product, repeat

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor, nn

from gmmtex.arrays import Floats
from gmmtex.experiments.density.findings import Findings, mean_and_sd
from gmmtex.experiments.density.plots import density_maps, point_clouds
from gmmtex.experiments.density.targets import NoisyCardioid
from gmmtex.experiments.density.training import train
from gmmtex.neural import GridHead, MixtureDensityHead
from gmmtex.runtime.parallel import run_tasks

HIDDEN = 100
COMPONENTS = {"grid": (50, 100), "classic": (5, 20)}
RATES = (0.003, 0.01, 0.03)
HELD_OUT = 2000
DESIGNS = [(head, layers) for layers in (1, 2) for head in COMPONENTS]


def compare_heads(curve: NoisyCardioid, seeds: range, n_samples: int, iterations: int) -> Findings:
    """Train each head on one and on two hidden layers, once per seed, and score it on fresh samples."""
    data = {seed: _data(curve, n_samples, seed) for seed in seeds}
    tasks = [(*design, seed) for design, seed in product(DESIGNS, seeds)]
    trained = run_tasks(
        lambda task: _best(*task, data[task[2]], iterations), tasks, n_jobs=1, label="Networks"
    )
    rows, scores = [], []
    pictured: dict[str, nn.Module] = {}
    for (head, layers, seed), (network, *settings) in zip(tasks, trained, strict=True):
        scores.append(-_loss(network, data[seed].test).item())
        rows.append([head, layers, seed, *settings, scores[-1]])
        pictured.setdefault(f"{head} head, {layers} hidden layer{'s' * (layers > 1)}", network)
    by_design = zip(DESIGNS, np.reshape(scores, (len(DESIGNS), -1)), strict=True)
    summary = [[*design, mean_and_sd(values)] for design, values in by_design]
    truth = [np.log(curve.conditional_density(*part.test.numpy().T)).mean() for part in data.values()]
    summary.append(["true density", "", mean_and_sd(truth)])
    return Findings(
        (["Head", "Hidden layers", "Held-out log-likelihood"], summary),
        f"Mean ± sd of log p(y | x) over {len(seeds)} seeds; higher is better. {n_samples:,} training "
        f"samples, {iterations} steps; the noise's normal half has mean {curve.noise_mean:g} and variance "
        f"{curve.noise_variance:g}.",
        {"likelihood": (["head", "layers", "seed", "components", "learning_rate", "log_likelihood"], rows)},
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


def _best(head: str, layers: int, seed: int, data: Data, iterations: int) -> tuple[nn.Module, int, float]:
    """The network that does best on the validation samples, with its components and learning rate."""
    bounds = data.training[:, 1].min().item(), data.training[:, 1].max().item()

    def build(components: int) -> nn.Module:
        sizes = [1] + [HIDDEN] * (layers - 1)
        hidden = [layer for size in sizes for layer in (nn.Linear(size, HIDDEN), nn.ReLU())]
        output = partial(GridHead, bounds=bounds) if head == "grid" else MixtureDensityHead
        return nn.Sequential(*hidden, output(HIDDEN, n_components=components))

    tried = [
        (train(partial(build, k), _loss, repeat(data.training, iterations), rate=rate, seed=seed), k, rate)
        for k, rate in product(COMPONENTS[head], RATES)
    ]
    return min(tried, key=lambda trial: _loss(trial[0], data.validation).item())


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
