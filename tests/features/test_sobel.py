import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm

from gmmtex.errors import InputError
from gmmtex.features.grey import to_grey
from gmmtex.features.sobel import LOG_FLOOR, SobelCovariance

UPPER = np.triu_indices(5)


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8)


def patch_by_patch(region, patch, step):
    grey = region.astype(float)
    orders = (1, 0), (0, 1), (2, 0), (0, 2)
    maps = np.stack([grey, *(np.abs(cv2.Sobel(grey, cv2.CV_64F, *order, ksize=3)) for order in orders)])
    tops, lefts = (range(0, side - patch + 1, step) for side in grey.shape)
    return np.array(
        [np.cov(maps[:, y : y + patch, x : x + patch].reshape(5, -1)) for y in tops for x in lefts]
    )


@given(patch=st.integers(3, 20), step=st.integers(1, 25), down=st.integers(0, 30), across=st.integers(0, 30))
def test_descriptors_are_the_patches_covariances(patch, step, down, across):
    region = noise(patch + down, patch + across)
    found = SobelCovariance(patch=patch, step=step).descriptors(region)
    np.testing.assert_allclose(found, patch_by_patch(region, patch, step)[:, *UPPER], rtol=1e-12, atol=1e-9)


@pytest.mark.parametrize(
    ("shape", "patch", "step", "count"),
    [((100, 100), 40, 5, 169), ((240, 320), 128, 16, 104), ((480, 640), 256, 32, 104)],
)
def test_the_papers_sizes(shape, patch, step, count):
    features = SobelCovariance(patch=patch, step=step)
    (feature_map,) = features.describe(noise(*shape), features.views)["sobel"]
    assert feature_map.points.shape == (count, 15)
    assert feature_map.grid.columns[:2].tolist() == [patch // 2, patch // 2 + step]


def test_faint_texture_on_a_bright_ground_keeps_its_digits():
    region = (250 + noise(300, 400) / 255_000).astype(np.float32)
    expected = patch_by_patch(region, 40, 60)[:, *UPPER]
    found = SobelCovariance(step=60).descriptors(region)
    np.testing.assert_allclose(found, expected, atol=1e-10 * expected.max())


@pytest.mark.parametrize("log", [False, True])
def test_the_form_of_the_pixels_does_not_matter(log):
    features, region = SobelCovariance(log=log), noise(60, 50)
    frozen = region.astype(np.float32)
    frozen.flags.writeable = False
    for same in frozen, np.asfortranarray(region), np.dstack([region] * 3):
        np.testing.assert_array_equal(features.descriptors(same), features.descriptors(region))


def test_grey_is_opencvs_luma():
    colour = noise(9, 7, 3)
    np.testing.assert_allclose(
        to_grey(colour), cv2.cvtColor(np.float32(colour), cv2.COLOR_RGB2GRAY), atol=1e-4
    )


def test_pixel_range_rescales_the_pixels():
    region = noise(50, 50)
    found = SobelCovariance(pixel_range=1).descriptors(region)
    np.testing.assert_allclose(found, patch_by_patch(region / 255, 40, 5)[:, *UPPER], atol=1e-12)


def test_log_descriptors_exponentiate_to_the_covariances():
    region = noise(50, 50)
    logs = np.zeros((9, 5, 5))
    logs[:, *UPPER] = logs[:, *UPPER[::-1]] = SobelCovariance(log=True).descriptors(region)
    np.testing.assert_allclose(expm(logs), patch_by_patch(region, 40, 5) + LOG_FLOOR * np.eye(5), atol=1e-6)


PLAIN = {
    "black": np.zeros((64, 64), np.uint8),
    "flat": np.full((64, 64), 0.1, np.float32),
    "stripes": np.tile(np.uint8([0, 0, 255, 255]), (64, 16)),
    "ramp": np.tile(np.linspace(0, 255, 64, dtype=np.float32), (64, 1)),
    "checks": np.tile(np.float32([[0.1, 254.9], [254.9, 0.1]]), (32, 32)),
}


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("name", PLAIN)
def test_singular_covariances_give_finite_descriptors(name, log):
    assert np.isfinite(SobelCovariance(log=log).descriptors(PLAIN[name])).all()


def test_a_flat_area_below_a_long_harsh_texture_stays_flat():
    region = np.float32(noise(3000, 600) > 127) * np.float32(254.9)
    region[-12:] = 100.1
    assert np.abs(SobelCovariance(patch=3, step=3).descriptors(region)[-200:]).max() < 1e-6


def test_a_flat_region_has_no_variance_at_all():
    assert not SobelCovariance().descriptors(PLAIN["flat"]).any()


def test_a_patch_needs_more_pixels_than_features():
    with pytest.raises(InputError, match=r"features\.patch: .*fewer pixels than its 5 features"):
        SobelCovariance.parse({"patch": 2}, "features")


def test_a_region_must_hold_a_patch():
    with pytest.raises(InputError, match="100×39 pixels is smaller than a patch of side 40"):
        SobelCovariance().descriptors(noise(39, 100))
