import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from gmmtex.errors import InputError
from gmmtex.images.decoding import as_pixels, digest_of, read_image
from tests.textures import texture

pytestmark = pytest.mark.filterwarnings("ignore:::PIL")

GREY = texture("blobs", 0, (40, 56))
RGB = np.dstack([texture("blobs", seed, (40, 56)) for seed in range(3)])
BOTH = pytest.mark.parametrize("pixels", [GREY, RGB], ids=["grey", "rgb"])


def same(found, expected):
    return found.dtype == np.uint8 and np.array_equal(found, expected)


@BOTH
@pytest.mark.parametrize("name", ["a.png", "a.TIFF", "a.bmp", "a.webp", "a.pgm", "שלום Ö é.png"])
def test_lossless_formats_give_the_same_pixels(tmp_path, pixels, name):
    Image.fromarray(pixels).save(tmp_path / name, lossless=True)
    assert same(read_image(tmp_path / name), pixels)
    assert digest_of(read_image(tmp_path / name)) == digest_of(pixels)


def test_the_content_decides_the_format(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.jpg", "PNG")
    assert same(read_image(tmp_path / "a.jpg"), RGB)


@BOTH
@pytest.mark.parametrize(
    ("dtype", "scale"), [("<u2", 257), (">u2", 257), ("f4", 1 / 255), ("f8", 1 / 255), ("f4", 1)]
)
def test_deep_tiffs_give_the_same_pixels(tmp_path, pixels, dtype, scale):
    deep = (pixels.astype(float) * scale).astype(dtype)
    tifffile.imwrite(tmp_path / "a.tif", deep, photometric="rgb" if pixels.ndim == 3 else "minisblack")
    assert same(read_image(tmp_path / "a.tif"), pixels)
    assert same(as_pixels(deep, "a"), pixels)


@pytest.mark.parametrize("peak", [4095, 65535])
@pytest.mark.parametrize("channels", [1, 3])
def test_a_16_bit_ramp_keeps_every_level(tmp_path, peak, channels):
    ramp = np.linspace(0, peak, 64 * 64 * channels).astype(np.uint16).reshape(64, 64, channels)
    cv2.imwrite(str(tmp_path / "a.png"), ramp[..., ::-1])
    np.testing.assert_allclose(read_image(tmp_path / "a.png") * 257, ramp.squeeze(), atol=0.01)


@pytest.mark.parametrize("mode", ["LA", "RGB", "RGBA"])
def test_grey_in_more_channels_is_grey(tmp_path, caplog, mode):
    image = Image.fromarray(GREY).convert(mode)
    image.save(tmp_path / "a.png")
    assert same(read_image(tmp_path / "a.png"), GREY)
    assert same(as_pixels(np.asarray(image), "a"), GREY)
    assert not caplog.text


def test_real_transparency_draws_a_warning(tmp_path, caplog):
    Image.fromarray(np.dstack([RGB, GREY])).save(tmp_path / "veil.png")
    assert same(read_image(tmp_path / "veil.png"), RGB)
    assert "veil.png has transparent pixels" in caplog.text


def test_a_palette_is_expanded(tmp_path):
    image = Image.fromarray(255 - GREY).convert("P")
    image.putpalette([255 - index for index in range(256) for _ in "rgb"])
    image.save(tmp_path / "reversed.png")
    assert same(read_image(tmp_path / "reversed.png"), GREY)
    (coloured := Image.fromarray(RGB).quantize()).save(tmp_path / "coloured.png")
    assert same(read_image(tmp_path / "coloured.png"), np.asarray(coloured.convert("RGB")))


@pytest.mark.parametrize("name", ["a.jpg", "a.tif"])
def test_cmyk_matches_the_original(tmp_path, name):
    Image.fromarray(RGB).convert("CMYK").save(tmp_path / name, **({"quality": 98} if "jpg" in name else {}))
    assert np.abs(read_image(tmp_path / name).astype(int) - RGB).mean() < 2


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp"])
def test_exif_orientation_is_applied_once(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(GREY)).save(
        tmp_path / name, exif=exif, **({} if "tif" in name else {"quality": 98})
    )
    assert np.abs(np.atleast_3d(read_image(tmp_path / name)).mean(axis=2) - GREY).mean() < 2


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.bmp", "a.webp", "a.ppm"])
@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.95])
def test_a_cut_file_is_refused(tmp_path, name, share):
    Image.fromarray(RGB).save(path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match="cut short"):
        read_image(path)


def test_a_tiff_that_would_be_misread_is_refused(tmp_path):
    planes = np.moveaxis(RGB, 2, 0).astype(np.uint16) * 257
    tifffile.imwrite(tmp_path / "a.tif", planes, photometric="rgb", planarconfig="separate")
    with pytest.raises(InputError, match="stored by channel"):
        read_image(tmp_path / "a.tif")


@pytest.mark.parametrize("side", [12_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    Image.fromarray(GREY).save(path := tmp_path / "a.png")
    content = path.read_bytes()
    chunk = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    path.write_bytes(content[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + content[33:])
    with pytest.raises(InputError, match="120 megapixels"):
        read_image(path)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros((50, 50, 5)), r"\(50, 50, 5\)"),
        (np.zeros(50), r"\(50,\)"),
        (np.zeros((0, 5)), r"\(0, 5\)"),
        (np.zeros((5, 5), complex), "complex"),
        (np.full((5, 5), np.nan), "NaN"),
    ],
)
def test_other_arrays_are_refused(array, message):
    with pytest.raises(InputError, match=message):
        as_pixels(array, "a")
