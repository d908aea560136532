"""Clusters and a 2-D map, from the graph of nearest images."""

import warnings

import numpy as np

from gmmtex.arrays import Floats, Indices
from gmmtex.heads.explore.neighbours import Neighbours

LINKS = 15
MOST_CHOSEN = 50
GAP_FLOOR = 0.2
"""Eigengaps are relative, but for this floor: else the first separate islands would always win."""
DENSE_IMAGES = 2000
PERPLEXITY = 15
MAP_NEIGHBOURS = 3 * PERPLEXITY + 3
"""As many as t-SNE asks for."""


def spectral_clusters(neighbours: Neighbours, n_clusters: int | None) -> Indices:
    """Ng, Jordan and Weiss's clusters, the largest first. Unless told, the widest eigengap counts them."""
    from sklearn.cluster import KMeans

    n = len(neighbours.images)
    most = n_clusters or max(min(MOST_CHOSEN, n // 3), 1)
    values, vectors = _leading_eigenpairs(neighbours, min(most + 1, n))
    # The gap after the first value is wide in any graph of few links, so one cluster is no candidate.
    gaps = np.diff(np.log(1 - values[1:] + GAP_FLOOR))
    n_clusters = n_clusters or (2 + int(gaps.argmax()) if most > 1 else 1)
    points = vectors[:, :n_clusters] / (
        np.linalg.norm(vectors[:, :n_clusters], axis=1, keepdims=True) + 1e-12
    )
    found = KMeans(n_clusters, n_init=5, random_state=0).fit_predict(points)
    return np.argsort(np.argsort(-np.bincount(found), kind="stable"))[found]


def _leading_eigenpairs(neighbours: Neighbours, count: int) -> tuple[Floats, Floats]:
    from scipy import linalg, sparse

    n = len(neighbours.images)
    links = min(LINKS, n // 3 + 1, neighbours.images.shape[1])
    ends = np.arange(n).repeat(links), neighbours.images[:, :links].ravel()
    graph = sparse.csr_array((neighbours.weights[:, :links].ravel(), ends), (n, n))
    scaling = sparse.diags_array(((graph + graph.T).sum(axis=1) + 1e-12) ** -0.5)
    graph = scaling @ (graph + graph.T) @ scaling
    if n <= max(DENSE_IMAGES, 6 * count):
        values, vectors = linalg.eigh(graph.toarray(), subset_by_index=(n - count, n - 1))
    else:  # a block method, since each separate part of the graph repeats the eigenvalue 1
        start = np.random.default_rng(0).normal(size=(n, count))
        with warnings.catch_warnings(action="ignore"):  # k-means needs no more digits than it reaches
            values, vectors = sparse.linalg.lobpcg(graph, start, tol=1e-4, maxiter=200)
    order = np.argsort(-values)
    return values[order], vectors[:, order]


def map_places(neighbours: Neighbours, vectors: Floats) -> Floats:
    """t-SNE's places (images, 2), begun at the first two axes of `vectors`, (images, d)."""
    from scipy.sparse import csr_matrix
    from sklearn.manifold import TSNE

    (n, k), centred = neighbours.images.shape, vectors - vectors.mean(axis=0)
    start = np.pad(centred @ np.linalg.svd(centred[:1000], full_matrices=False)[2][:2].T, ((0, 0), (0, 1)))[
        :, :2
    ]
    if k < 6 or not start.any():
        return start
    distances = np.minimum(neighbours.distances, 2 * np.ma.masked_invalid(neighbours.distances).max()) + 1e-9
    graph = csr_matrix((distances.ravel(), neighbours.images.ravel(), np.arange(n + 1) * k), (n, n))
    tsne = TSNE(
        metric="precomputed", init=1e-4 * start / start.std(), max_iter=400, angle=0.8, random_state=0
    )
    return tsne.set_params(perplexity=min(PERPLEXITY, (k - 3) / 3)).fit_transform(graph)
