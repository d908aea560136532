"""Descriptors, mixture fits and the dense geometry, each against its fastest peer."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from pyriemann.geometry.geodesic import geodesic_riemann
from pyriemann.geometry.mean import mean_riemann
from pyriemann.geometry.tangentspace import exp_map_riemann, log_map_riemann
from skimage import data
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from gmmtex import fit_mixtures
from gmmtex.arrays import Floats, Pixels
from gmmtex.features.sobel import SobelCovariance
from gmmtex.geometry import exp_map, geodesic, log_map, riemannian_mean
from scripts.bench.timing import Gauge, Race, Row, side_by_side
from scripts.peers.pipeline import descriptors
from tests.mixtures.points import clustered_points
from tests.samples import random_mixtures

FIT_SIZES = [
    # sets, points, dimensions, K, distance between clusters
    (1, 169, 15, 5, 2),
    (40, 500, 2, 3, 2),
    (4, 20_000, 2, 8, 2),
    (20, 200, 8, 1, 2),
    (2, 5000, 64, 1, 2),
    (4, 4000, 16, 32, 2),
    (4, 3000, 64, 8, 2),
    (2, 20_000, 32, 8, 0.3),
    (4, 5000, 64, 4, 0.1),
]
REGION_SIZES = [(100, 100, 40, 5), (240, 320, 128, 16), (480, 640, 256, 32), (200, 200, 8, 1)]
MATRIX_SIZES = [(2000, 3), (500, 16), (32, 80), (1, 16)]


def rows() -> Iterator[Row]:
    with warnings.catch_warnings(action="ignore"):
        with threadpool_limits(1):
            yield from descriptor_rows()
            yield from fit_rows()
            yield from geometry_rows()
        yield from batched_em_rows()


def race(
    work: str, ours: Callable[[], object], peer: str, theirs: Callable[[], object], target: float = 2
) -> Race:
    seconds, peer_seconds = side_by_side(ours, theirs)
    return Race(work, seconds, peer, peer_seconds, target)


def descriptor_rows() -> Iterator[Row]:
    for height, width, patch, step in REGION_SIZES:
        region: Pixels = np.tile(data.gravel(), 2)[:height, :width]
        yield race(
            f"Sobel descriptors, {width}×{height}, patch {patch}, step {step}",
            partial(SobelCovariance(patch=patch, step=step).descriptors, region),
            "OpenCV integral images",
            partial(descriptors, region.astype(float), patch, step),
        )


def texture_descriptors() -> Floats:
    """75 sets of the paper's size, from scikit-image's textures."""
    images, starts = (data.brick(), data.grass(), data.gravel()), range(0, 500, 100)
    regions = [image[y : y + 100, x : x + 100] for image in images for y in starts for x in starts]
    return np.stack([SobelCovariance().descriptors(region) for region in regions])


def fit_inputs() -> Iterator[tuple[str, Floats, int]]:
    yield "75×169×15 real descriptors, K = 5", texture_descriptors(), 5
    for sets, points, dimension, components, gap in FIT_SIZES:
        name = f"{sets}×{points}×{dimension}{' overlapping' if gap < 1 else ''}, K = {components}"
        yield name, clustered_points(0, sets, points, dimension, components, gap=gap), components


def fit_rows() -> Iterator[Row]:
    gains = []
    for name, sets, components in fit_inputs():
        ours, theirs = partial(fit_mixtures, sets, components, n_jobs=1), partial(scikit_em, sets, components)
        yield race(f"EM, {name}", ours, "scikit-learn", theirs, target=10)
        gains += [
            a.score(x) - b.score(x) for a, b, x in zip(ours().to_sklearn(), theirs(), sets, strict=True)
        ]
        baseline = partial(numpy_one_iteration, sets, components)
        yield race(
            f"One-iteration fit, {name}", partial(ours, method="one-iteration"), "batched NumPy", baseline
        )
    # The two draw different k-means starts, so only a loss beyond two standard errors is a real one.
    noise = float(2 * np.std(gains) / np.sqrt(len(gains)))
    yield Gauge(
        "EM's log-likelihood per point, less scikit-learn's", float(np.mean(gains)), "", at_least=-noise
    )


def scikit_em(sets: Floats, components: int) -> list[Any]:
    return [GaussianMixture(components, random_state=seed).fit(points) for seed, points in enumerate(sets)]


def numpy_one_iteration(sets: Floats, components: int) -> tuple[Floats, Floats, Floats]:
    """The same fit in whole-batch array operations and matrix products, with no checks."""
    first = sets[:, None, :, 0]
    positions = components * (first - first.min(axis=2, keepdims=True)) / np.ptp(first, axis=2, keepdims=True)
    shares = np.exp(-0.5 * np.square(positions - np.arange(components)[:, None] - 0.5))
    shares /= shares.sum(axis=1, keepdims=True)
    counts = shares.sum(axis=2)
    means = shares @ sets / counts[..., None]
    offsets = sets[:, None] - means[:, :, None]
    offsets *= np.sqrt(shares)[..., None]
    covariances = offsets.mT @ offsets / counts[..., None, None] + 1e-6 * np.eye(sets.shape[2])
    return counts / sets.shape[1], means, covariances


def batched_em_rows() -> Iterator[Row]:
    """Packages that are timed if they are installed. They may use every core, and work in float32 only."""
    peers = {"gmmx": gmmx_em, "gmm_gpu": gmm_gpu_em}
    for sets, points, dimension, components in (100, 169, 15, 5), (200, 500, 2, 3), (2, 5000, 32, 8):
        batch = clustered_points(0, sets, points, dimension, components)
        for package in filter(find_spec, peers):
            yield race(
                f"EM, {sets}×{points}×{dimension}, K = {components}",
                partial(fit_mixtures, batch, components, n_jobs=1),
                f"{package.replace('_', '-')}, all cores",
                partial(peers[package], batch, components),
            )


def gmmx_em(sets: Floats, components: int) -> object:
    from gmmx import GaussianMixtureSKLearn

    return [GaussianMixtureSKLearn(components).fit(points).means_ for points in sets.astype(np.float32)]


def gmm_gpu_em(sets: Floats, components: int) -> object:
    import torch
    from gmm_gpu.gmm import GMM

    return GMM(components, device="cpu", random_seed=1).fit(torch.from_numpy(sets))


def geometry_rows() -> Iterator[Row]:
    for count, size in MATRIX_SIZES:
        a, b = (random_mixtures(seed, count, 1, size).covariances[:, 0] for seed in (0, 1))
        tangents = log_map(a, b)
        contests = {
            "geodesic": (partial(geodesic, a, b, 0.3), partial(geodesic_riemann, a, b, 0.3)),
            "exp_map": (partial(exp_map, a, tangents), partial(exp_map_riemann, tangents, a, Cm12=True)),
            "log_map": (partial(log_map, a, b), partial(log_map_riemann, b, a, C12=True)),
        }
        if count > 1:
            contests["riemannian_mean"] = partial(riemannian_mean, a), partial(mean_riemann, a)
        for name, (ours, theirs) in contests.items():
            yield race(f"`{name}`, {count} of {size}×{size}", ours, "pyRiemann", theirs)
