import tracemalloc

import numpy as np
import pytest

from gmmtex.datasets.synthetic import made_set
from gmmtex.features.extremes import RANKS, _tails
from gmmtex.features.invariant import Invariant

FEATURES = Invariant()
IMAGE = made_set("texture", 1, side=65)[0][1]
"""Small enough that every pixel is a point, and with a size whose halvings stay symmetric."""


def points_of(features, image, views):
    return {view: [m.points for m in maps] for view, maps in features.describe(image, views).items()}


def summary(image, view):
    """The first two moments of each zoom's descriptors, which do not depend on their order."""
    sets = points_of(FEATURES, image, [view])[view]
    return np.array([np.vstack([points.mean(axis=0), points.T @ points / len(points)]) for points in sets])


CHANGES = {
    "turned": np.rot90,
    "mirrored": np.fliplr,
    "brighter": lambda image: image + np.float32(30),
    "12-bit": lambda image: image / np.float32(16),
    "tinted": lambda image: image * np.float32([1.1, 1.1, 1.1]) + np.float32([20, 0, 0]),
}


@pytest.mark.parametrize("change", CHANGES)
def test_the_invariant_view_ignores(change):
    np.testing.assert_allclose(
        summary(CHANGES[change](IMAGE), "invariant"), summary(IMAGE, "invariant"), atol=3e-3
    )


@pytest.mark.parametrize(
    ("view", "change"), [("orientation", "turned"), ("tone", "brighter"), ("colour", "tinted")]
)
def test_an_extra_view_sees(view, change):
    assert abs(summary(CHANGES[change](IMAGE), view) - summary(IMAGE, view)).max() > 0.1


@pytest.mark.parametrize("view", FEATURES.views)
def test_storage_changes_nothing(view):
    grey = IMAGE[..., 1]
    for copy in grey.astype(np.float32), np.dstack([grey] * 3), np.asfortranarray(grey):
        np.testing.assert_allclose(summary(copy, view), summary(grey, view), atol=1e-6)


def test_the_callers_pixels_are_left_alone():
    image = IMAGE[..., 0].astype(np.float32)
    FEATURES.describe(image, FEATURES.views)
    np.testing.assert_array_equal(image, IMAGE[..., 0])


@pytest.mark.parametrize("shape", [(16, 16), (32, 32, 3), (16, 3000), (3000, 17, 3)])
@pytest.mark.parametrize("pattern", ["black", "flat", "stripes", "noise"])
@pytest.mark.parametrize(
    "features", [FEATURES, Invariant(zooms=12, scales=6, points=64)], ids=["default", "deep"]
)
def test_any_image_gives_finite_descriptors(features, shape, pattern):
    image = {
        "black": np.zeros(shape, np.uint8),
        "flat": np.full(shape, 0.1, np.float32),
        "stripes": (np.indices(shape)[1] % 2 * 255).astype(np.uint8),
        "noise": np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8),
    }[pattern]
    widths = {view: sets[0].shape[1] for view, sets in points_of(features, IMAGE, features.views).items()}
    for view, sets in points_of(features, image, features.views).items():
        assert len(sets) == features.zooms
        assert all(len(p) and p.shape[1] == widths[view] and np.isfinite(p).all() for p in sets)


def test_a_larger_piece_of_a_texture_looks_the_same_and_takes_bounded_room():
    tile = made_set("texture", 1, side=250)[0][0]
    large = np.tile(tile, (8, 8, 1))
    np.testing.assert_allclose(summary(large, "invariant")[:4], summary(tile, "invariant")[:4], atol=0.06)
    tracemalloc.start()
    described = points_of(FEATURES, large, FEATURES.views)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert max(len(points) for sets in described.values() for points in sets) <= FEATURES.points
    assert peak < 6 * large.nbytes


def test_one_small_mark_in_a_large_image_stands_out():
    clean = made_set("texture", 1, side=600)[0][0]
    marked = clean.copy()
    marked[300:302, 200:230] = 255
    before, after = (points_of(FEATURES, image, ["flaws"])["flaws"][0] for image in (clean, marked))
    assert (after - before).max() > 0.5


def test_a_weave_with_the_grids_period_does_not_alias():
    def moved_by_shifts(period):
        weaves = [
            np.sin(2 * np.pi * (np.indices((616, 616)) + shift) / period).sum(axis=0) for shift in (0, 1, 2)
        ]
        found = [summary(np.float32(128 + 50 * weave), "invariant")[:3] for weave in weaves]
        return np.ptp(found, axis=0).mean()

    assert moved_by_shifts(8) < 2 * np.mean([moved_by_shifts(period) for period in (6.5, 7, 9, 9.5)])


def test_each_band_gets_a_view_that_sees_only_it():
    features, stack = (
        FEATURES.for_bands(5),
        np.random.default_rng(0).integers(256, size=(65, 65, 5), dtype="u1"),
    )
    stack[..., 2] = IMAGE[..., 0]
    found = points_of(features, stack, features.views)
    np.testing.assert_array_equal(
        found["band-3"], points_of(FEATURES, IMAGE[..., 0], ["invariant"])["invariant"]
    )
    assert found["colour"][0].shape[1] == 4


def test_tails_agree_with_sorting():
    channel = np.random.default_rng(0).standard_normal((30, 41)).astype(np.float32)
    offsets = np.sort(channel[1:-1, 1:-1], axis=None) - channel[1:-1, 1:-1].mean()
    expected = np.array([-offsets[:RANKS], offsets[::-1][:RANKS]]) / abs(offsets).mean()
    np.testing.assert_allclose(_tails(channel), expected, rtol=3e-3)


def test_settings_choose_the_descriptors():
    features = Invariant(zooms=2, scales=4, extra_views=("tone", "tone"))
    assert features.views == ("invariant", "tone")
    assert [p.shape[1] for p in points_of(features, IMAGE, ["invariant"])["invariant"]] == [20, 20]
