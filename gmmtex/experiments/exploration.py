"""What a folder holds, without training: vectors, clusters, a map, outliers and doubtful labels."""

from dataclasses import dataclass

import numpy as np

from gmmtex.arrays import Floats, Indices
from gmmtex.config.schema import Config
from gmmtex.datasets.collection import Collection
from gmmtex.errors import InputError, counted
from gmmtex.estimators.encoding import encode, fit_encoder
from gmmtex.heads.explore.clusters import MAP_NEIGHBOURS, map_places, spectral_clusters
from gmmtex.heads.explore.neighbours import Neighbours, label_doubts, nearest_images, outlier_scores, reduced
from gmmtex.runtime.parallel import single_threaded
from gmmtex.runtime.workspace import Workspace

OUTLYING = 3.0
"""The score from which an image counts as an outlier."""


@dataclass(frozen=True)
class Exploration:
    """Each array has a row for each of the collection's images."""

    config: Config
    collection: Collection
    vectors: Floats
    neighbours: Neighbours
    clusters: Indices
    places: Floats
    outlier_scores: Floats
    doubts: Floats | None
    """With labels: above 0 where the neighbours prefer the `suggested` class."""
    suggested: Indices | None


def explore(config: Config, collection: Collection, n_clusters: int | None, work: Workspace) -> Exploration:
    """Labels, if there are any, serve only the doubts. Copies count as one image."""
    if not config.measure.gives_vectors:
        raise InputError("measure: exploring needs vectors. Pass --set measure.kind=log-euclidean.")
    groups, needed = collection.groups, max(n_clusters or 0, 2)
    if (distinct := len(set(groups))) < needed:
        remedy = "Add images, or lower --clusters." if needed > 2 else "Add images."
        raise InputError(
            f"The folder has {counted(distinct, 'distinct image')}, and {needed} are needed. {remedy}"
        )
    with single_threaded():
        encoder = fit_encoder(config, collection.pictures, work, every_view=True)
        embedded = encode(config, encoder.only(encoder.features.main_views), collection.pictures, work)
        views = {view: reduced(arrays["vectors"]) for view, arrays in embedded.items()}
        neighbours = among_groups = nearest_images(views, groups, MAP_NEIGHBOURS)
        places = np.arange(len(groups))
        if distinct < len(groups):
            places = np.unique(groups, return_inverse=True)[1]
            views = {name: _group_means(view, places) for name, view in views.items()}
            among_groups = nearest_images(views, np.arange(distinct), MAP_NEIGHBOURS)
        doubts = label_doubts(neighbours, collection.labels) if len(collection.classes) > 1 else (None, None)
        means = np.hstack([view.mean(axis=1) for view in views.values()])
        return Exploration(
            config,
            collection,
            np.hstack([arrays["vectors"].mean(axis=1) for arrays in embedded.values()]),
            neighbours,
            spectral_clusters(among_groups, n_clusters)[places],
            map_places(among_groups, means)[places],
            outlier_scores(neighbours),
            *doubts,
        )


def _group_means(view: Floats, groups: Indices) -> Floats:
    means = np.zeros((groups.max() + 1, *view.shape[1:]), view.dtype)
    np.add.at(means, groups, view / np.bincount(groups)[groups, None, None])
    return means
