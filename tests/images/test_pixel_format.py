import numpy as np
import pytest
import tifffile

from gmmtex.errors import InputError
from gmmtex.images.pictures import pixel_format_of
from gmmtex.images.pixel_format import PixelFormat
from tests.images.helpers import picture_of, read, read_as_set, same, surveyed
from tests.textures import texture

GREYS = [texture("blobs", seed) for seed in range(12)]
FINE = [0.9 * grey + np.random.default_rng(0).random(grey.shape) for grey in GREYS]
KINDS = {
    "8 bits": lambda grey: np.rint(grey).astype("u1"),
    "12 bits": lambda grey: np.rint(grey / 255 * 4095).astype("u2"),
    "16 bits": lambda grey: np.rint(grey * 257).astype("u2"),
    "0 to 1": lambda grey: grey / 255,
    "0 to 255": lambda grey: grey.astype("f4"),
}


def format_of(sources):
    return pixel_format_of(surveyed(sources).pictures)


@pytest.mark.parametrize(("dtype", "scale"), [("u2", 257), ("f4", 1 / 255), ("f8", 1)])
@pytest.mark.parametrize("brightness", [1, 0.03])
def test_the_default_format_reads_the_usual_ranges_whatever_the_brightness(dtype, scale, brightness):
    expected = FINE[0] * brightness
    np.testing.assert_allclose(read((expected * scale).astype(dtype)), expected, atol=0.01)


def test_a_set_has_one_range():
    images = [grey / 255 for grey in FINE]
    images[0][5:7, 5:7], images[1], images[2] = 1.6, images[1] * 2.5, images[2] / 50
    for found, image in zip(read_as_set(images), images, strict=True):
        np.testing.assert_allclose(found, image * 255, rtol=1e-5)


@pytest.mark.parametrize(("gain", "offset"), [(1e-9, 0), (1e-9, -1.2e-7), (1e6, 0), (9, -999), (0.01, 1e6)])
def test_units_do_not_matter(gain, offset):
    images = [grey * gain + offset for grey in FINE]
    found = np.array(read_as_set(images))
    assert found.dtype == np.float32
    assert np.corrcoef(found.ravel(), np.ravel(FINE))[0, 1] > 0.99999
    assert 10 < found.std() < 70
    assert 25 < found.mean() < 230
    pictures = surveyed(images, sketch=np.copy).pictures
    assert len({picture.digest for picture in pictures}) == len(images)
    np.testing.assert_allclose(pictures[0].sketch, picture_of(FINE[0], sketch=np.copy).sketch, atol=0.01)


@pytest.mark.parametrize("trained", KINDS)
def test_a_model_reads_the_same_picture_in_any_kind(trained):
    pixel_format = format_of(list(map(KINDS[trained], FINE)))
    assert PixelFormat.model_validate_json(pixel_format.model_dump_json()) == pixel_format
    for given in KINDS.keys() - ({"12 bits"} if trained == "16 bits" else set()):  # that is a dim image
        found = picture_of(KINDS[given](FINE[0])).image(pixel_format).pixels
        np.testing.assert_allclose(found, FINE[0], atol=0.51, err_msg=given)


def test_splits_share_a_format_despite_an_outlier():
    images = [grey * 1e-9 for grey in FINE]
    assert format_of(images[:6]) == format_of(images[6:]) == format_of([*images, FINE[0]])


def test_whole_numbers_in_a_deeper_set_keep_its_range():
    dim, bright = read_as_set([GREYS[0].astype("i4"), GREYS[0].astype("i4") * 16])
    np.testing.assert_allclose(dim * 16, bright, rtol=1e-5)


def test_bands_are_channels_with_unrelated_detail():
    photograph = np.dstack([GREYS[0], GREYS[0] // 2, GREYS[0] // 3 + GREYS[1] // 8])
    assert format_of([photograph, GREYS[1]]).bands == 0
    assert format_of([np.dstack([GREYS[0], GREYS[1], 0 * GREYS[0]])]).bands == 3
    assert [format_of([np.dstack(GREYS[:bands])]).bands for bands in (2, 3, 4, 12)] == [2, 3, 4, 12]


def test_other_channels_than_the_model_s_are_converted_or_named():
    grey, four, five = (picture_of(np.dstack(GREYS[:channels])) for channels in (1, 4, 5))
    assert same(grey.image(PixelFormat(bands=3)).pixels, np.dstack([GREYS[0]] * 3))
    assert same(four.image(PixelFormat()).pixels, np.dstack(GREYS[:3]))
    with pytest.raises(InputError, match=r"X\[0\]: it has 5 channels, and the training images are grey"):
        five.image(PixelFormat())
    [skipped] = surveyed(GREYS[:1], pixel_format=PixelFormat(bands=5), skip_bad=True).unusable
    assert "it has 1 channel, and the training images have 5" in skipped.reason
    with pytest.raises(InputError, match="same channels"):
        pixel_format_of([grey, grey, four])


PHOTOGRAPH = np.stack([GREYS[0], GREYS[0] // 2, GREYS[0] // 3 + GREYS[1] // 8])
AS_BANDS = {
    "imagej": {"imagej": True, "metadata": {"axes": "CYX"}},
    "ome": {"ome": True, "photometric": "minisblack", "metadata": {"axes": "CYX"}},
    "samples": {"photometric": "minisblack", "planarconfig": "separate"},
}


@pytest.fixture
def saved(tmp_path):
    def save(name, channels, **tags):
        tifffile.imwrite(tmp_path / name, np.stack(channels), **tags)
        return tmp_path / name

    return save


@pytest.mark.parametrize("tags", AS_BANDS)
@pytest.mark.parametrize("channels", [3, 4])
def test_a_grey_model_names_a_file_of_unrelated_bands(saved, tags, channels):
    stains = saved("stains.tif", GREYS[:channels], **AS_BANDS[tags])
    message = rf"stains.tif: it has {channels} unrelated channels that the file says are not RGB.*one channel"
    with pytest.raises(InputError, match=message):
        surveyed([stains], pixel_format=format_of(GREYS))
    with pytest.raises(InputError, match=message):
        picture_of(stains).image(format_of(GREYS))
    with pytest.raises(InputError, match=r"but not stains\.tif"):
        format_of([*GREYS, stains])
    assert same(picture_of(stains).image(format_of([stains])).pixels, np.dstack(GREYS[:channels]))


def test_a_grey_model_takes_a_photograph_however_it_is_tagged(saved):
    for channels, tags in (
        (PHOTOGRAPH, AS_BANDS["imagej"]),
        (GREYS[:3], {"photometric": "rgb", "planarconfig": "separate"}),
    ):
        picture = picture_of(saved("colours.tif", channels, **tags))
        assert same(picture.image(format_of(GREYS)).pixels, np.dstack(channels))


def test_a_set_of_mostly_related_bands_keeps_the_unrelated_ones(saved):
    files = [
        saved(f"{number}.tif", channels, **AS_BANDS["ome"])
        for number, channels in enumerate([PHOTOGRAPH, PHOTOGRAPH[::-1], GREYS[:3]])
    ]
    for training in files[:2], files:
        assert same(picture_of(files[2]).image(format_of(training)).pixels, np.dstack(GREYS[:3]))
