import cv2
import numpy as np
import pytest
import skimage.data
import tifffile
from PIL import Image

from gmmtex import TextureClassifier
from gmmtex.errors import InputError
from gmmtex.images.pixel_format import PixelFormat
from tests.images.helpers import (
    as_jpeg,
    picture_of,
    read,
    read_as_set,
    same,
    surveyed,
    with_bar,
    with_border,
    with_corner,
    with_hot_pixels,
)
from tests.samples import DATA, needs_data
from tests.textures import CLASSES, texture

SHAPE = 96, 128
GREY = texture("blobs", 0, SHAPE)
RGB = np.dstack([GREY, GREY // 2, texture("grain", 0, SHAPE)])
CORNER = with_corner(np.ones(SHAPE, bool), False)
ROWS, COLUMNS = np.indices(SHAPE)
NOISE = np.random.default_rng(0).normal(size=SHAPE)


@pytest.mark.parametrize("pixels", [*(texture(kind, 1, SHAPE) for kind in CLASSES), RGB, GREY // 8 + 30])
@pytest.mark.parametrize(("background", "ink"), [(0, 255), (255, 0), (100, 255)])
@pytest.mark.parametrize("turns", range(4))
def test_a_bar_at_any_edge_is_cropped(pixels, background, ink, turns):
    assert same(read(np.rot90(with_bar(pixels, 24, background, ink), turns)), np.rot90(pixels, turns))


@pytest.mark.parametrize("value", [0, 90, 255])
@pytest.mark.parametrize("width", [1, 6, 40])
def test_a_border_is_cropped(value, width):
    image = picture_of(with_border(GREY, width, value)).image(PixelFormat())
    assert same(image.pixels, GREY)
    assert image.origin == (width, width)


def test_a_bar_within_a_border_in_16_bits_is_cropped_and_spoils_no_range():
    dim = GREY.astype("u2") * 3
    spoilt = with_border(with_bar(GREY, 24), 5, 255).astype("u2") * 257
    spoilt[5:101, 5:-5] = dim
    np.testing.assert_array_equal(read_as_set([spoilt])[0], read_as_set([dim])[0])
    expected = "5 rows at the top, 29 rows at the bottom, 5 columns at the left, 5 columns at the right"
    assert picture_of(spoilt).left_out == expected


@pytest.mark.parametrize("spoilt", [with_bar(GREY[:93], 27), with_border(GREY[:93], 11)])
def test_jpeg_ripples_hide_no_bar(spoilt):
    assert read(as_jpeg(spoilt, 75)).shape == (93, 128)


FLAT_TEXTURES = {
    "flat": np.full(SHAPE, 0),
    "stripes": ROWS // 12 % 2 * 255,
    "noisy stripes": COLUMNS // 20 % 2 * 200 + 20 + 4 * NOISE,
    "checks": (ROWS // 16 + COLUMNS // 16) % 2 * 255,
    "binary": (GREY > 128) * 255,
    "sparse dots": (NOISE > 2.8) * 255,
    "bricks": np.where((ROWS % 24 < 3) | (COLUMNS % 48 < 3), 0, GREY),
    "sky": np.where(ROWS < 30, 210 + NOISE, GREY // 2),
    "burnt sky": np.where(20 + 10 * np.sin(COLUMNS / 9) > ROWS, 255, GREY),
    "highlights": GREY * 2.0,
    "pores": np.where(GREY < 100, 0, GREY),
    "shadow": GREY * np.clip(ROWS / 30 - 0.5, 0, 1),
    "small flaw": np.where((abs(ROWS - 40) < 2) & (abs(COLUMNS - 50) < 2), 0, 200 + 2 * NOISE),
    "scratch": np.where((ROWS == COLUMNS) & (ROWS < 12), 255, 40 + 2 * NOISE),
}


@pytest.mark.parametrize("name", FLAT_TEXTURES)
@pytest.mark.parametrize(("dtype", "scale"), [("u1", 1), ("u2", 257), ("f4", 1 / 255)])
def test_flat_areas_and_flaws_of_the_texture_count(name, dtype, scale):
    assert not picture_of((FLAT_TEXTURES[name].clip(0, 255) * float(scale)).astype(dtype)).left_out


@pytest.mark.parametrize(
    ("dtype", "code"),
    [("f4", np.nan), ("f8", np.inf), ("f4", -9999), ("f4", -3.4e38), ("i2", -32768), ("u2", 65535)],
)
def test_missing_data_is_invalid_and_spoils_no_range(dtype, code):
    values = (GREY * 9.0).astype(dtype)
    picture = picture_of(with_corner(values, code))
    np.testing.assert_array_equal(picture.image(PixelFormat()).valid, CORNER)
    np.testing.assert_array_equal(picture.pixels()[CORNER], read_as_set([values])[0][CORNER])
    assert picture.left_out == f"{np.count_nonzero(~CORNER):,} pixels without data"


@pytest.mark.parametrize(
    "hole", [~CORNER, np.hypot(ROWS - 48, COLUMNS - 64) > 56, (ROWS > 70) & (COLUMNS > 60)]
)
@pytest.mark.parametrize("values", [GREY, RGB, GREY.astype("u2") * 9 + 5000, (GREY - 127.5) / 1e9])
def test_black_corners_are_invalid(hole, values):
    spoilt = values.copy()
    spoilt[hole] = 0
    picture = picture_of(spoilt)
    valid = picture.place(picture.image(PixelFormat()).valid, False)
    assert not valid[hole].any()
    assert valid[~hole].mean() > 0.99


def test_declared_holes_are_one_picture_whatever_lies_beneath(tmp_path):
    Image.fromarray(np.dstack([with_corner(GREY, 7), CORNER * np.uint8(255)])).save(tmp_path / "a.png")
    tifffile.imwrite(
        tmp_path / "a.tif", with_corner(GREY.astype("i2"), 300), extratags=[(42113, 2, 0, "300")]
    )
    sources = [*tmp_path.glob("a.*"), np.ma.array(GREY, mask=~CORNER), with_corner(GREY / 255, np.nan)]
    pictures = surveyed(sources).pictures
    assert len({picture.digest for picture in pictures} - {picture_of(GREY).digest}) == 1
    assert all(same(picture.pixels(), pictures[0].pixels()) for picture in pictures)


@pytest.mark.parametrize("hole", [~CORNER, np.hypot(ROWS - 48, COLUMNS - 64) > 40, NOISE > 1])
def test_stand_ins_keep_the_texture_s_statistics(hole):
    grain = texture("grain", 0, SHAPE)
    image = picture_of(np.where(hole, np.nan, grain)).image(PixelFormat())
    slopes, inside = np.hypot(*np.gradient(image.pixels.astype(float))), ~image.valid
    assert image.pixels[inside].std() == pytest.approx(grain.std(), rel=0.15)
    assert slopes[inside].mean() == pytest.approx(slopes[~inside].mean(), rel=0.2)


def test_a_hole_wider_than_a_tile_is_filled(monkeypatch):
    monkeypatch.setattr("gmmtex.images.filling.TILE", 20)
    assert read(with_corner(GREY / 255, np.nan))[:20, :20].std() > 15


@pytest.mark.parametrize(
    ("values", "level"),
    [(GREY.astype("u2") * 3, 65535), (GREY.astype("u2") * 3, 4095), (GREY // 5, 255), (GREY / 1e9, -1e-3)],
)
def test_hot_pixels_are_repaired_and_spoil_no_range(values, level):
    spoilt = with_hot_pixels(values, level)
    errors = np.abs(read_as_set([spoilt])[0].astype(float) - read_as_set([values])[0])
    assert np.count_nonzero(errors) <= 5
    assert errors.max() < 8
    assert picture_of(spoilt).left_out == "5 hot pixels"


def test_cleaning_can_be_switched_off():
    spoilt = with_hot_pixels(with_bar(GREY // 5, 24), 255)
    assert same(read(np.dstack([spoilt, with_corner(0 * spoilt + 255, 0)]), clean=False), spoilt)


def test_crop_then_scale_and_maps_back():
    picture = picture_of(with_border(GREY, 4), crop={"bottom": 36, "left": 12}, scale=0.5)
    assert picture.pixels().shape == (32, 60)
    assert (picture.shape, picture.box) == ((104, 136), np.s_[4:68, 12:132])
    labels = np.add(*np.indices(picture.shape) // 4)
    expected = np.full(picture.shape, -1)
    expected[picture.box] = labels[picture.box]
    np.testing.assert_array_equal(picture.place(picture.cut(labels), -1), expected)
    assert read(GREY.T, scale=0.25).shape == (32, 24)
    assert read_as_set([np.dstack([GREY] * 7)])[0].shape == (*SHAPE, 7)
    assert picture_of(np.dstack([GREY] * 7), resize=(50, 30)).pixels().shape == (30, 50, 7)
    with pytest.raises(InputError, match=r"128×96 pixels, and dataset\.crop leaves none"):
        read(GREY, crop={"top": 96})


def shown(source):
    return cv2.imdecode(np.frombuffer(picture_of(source).thumbnail(), np.uint8), cv2.IMREAD_COLOR).astype(int)


@pytest.mark.parametrize("values", [GREY.astype("u2") * 16, GREY / 1e9, np.dstack([GREY // 8] * 5)])
def test_thumbnails_are_stretched_and_whole(values):
    oblong = np.hstack([values] * 3)
    oblong[40:56, 4:20] = oblong.min()
    small = shown(oblong)
    assert small.shape[:2] == (48, 192)
    assert small.std() > 25
    assert small[22:26, 4:8].max() < 30


def test_a_thumbnail_marks_what_was_left_out():
    _, green, red = np.moveaxis(shown(with_corner(with_bar(GREY, 32) / 255, np.nan)), 2, 0)
    is_pink = red - green > 60
    assert is_pink[:15, :15].all()
    assert is_pink[74:].mean() > 0.95
    assert not is_pink[52:68].any()


@needs_data("kth-tips")
@needs_data("uiuc")
def test_nothing_is_left_out_of_the_benchmarks():
    paths = [*sorted(DATA.glob("kth-tips/*/*")), *sorted(DATA.glob("uiuc/*/*"))[::5]]
    pictures = surveyed(paths).pictures
    assert not [picture.name for picture in pictures if picture.left_out]
    assert all(same(p.pixels(), cv2.imread(str(p.source), cv2.IMREAD_ANYCOLOR)) for p in pictures[::20])


NUISANCES = {
    "bar": lambda grey: as_jpeg(with_bar(grey, 24), 95),
    "border": lambda grey: with_border(grey, 16),
    "transparency": lambda grey: np.dstack([with_corner(grey, 0), with_corner(0 * grey + 255, 0)]),
    "NaN": lambda grey: with_corner(grey / 255, np.nan),
    "code": lambda grey: with_corner(grey.astype("i2"), -9999),
    "black corner": lambda grey: with_corner(grey, 0),
    "hot pixels": lambda grey: with_hot_pixels(grey.astype("u2") * 16, 65535),
}


def test_nuisances_on_new_images_cost_no_accuracy():
    photographs = [skimage.data.brick(), skimage.data.grass(), skimage.data.gravel()]
    training = [
        photograph[:128, left : left + 128] for photograph in photographs for left in (0, 128, 256, 384)
    ]
    new = [photograph[300:428, left : left + 128] for photograph in photographs for left in range(0, 384, 64)]
    classifier = TextureClassifier(n_jobs=1).fit(training, np.repeat(range(3), 4))
    labels = np.repeat(range(3), 6)
    clean = classifier.score(new, labels)
    assert clean > 0.9
    for name, spoil in NUISANCES.items():
        assert classifier.score(list(map(spoil, new)), labels) >= clean - 0.05, name
