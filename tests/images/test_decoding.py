import hashlib
import struct
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image

from gmmtex.errors import InputError
from gmmtex.images.decoding import read_pages
from tests.images.helpers import picture_of, read, read_as_set, same, surveyed
from tests.textures import texture

pytestmark = pytest.mark.filterwarnings("ignore:::PIL")

BANDS = np.dstack([texture("blobs", seed, (40, 56)) for seed in range(5)])
GREY, RGB = BANDS[..., 0].copy(), BANDS[..., :3].copy()
BOTH = pytest.mark.parametrize("pixels", [GREY, RGB], ids=["grey", "rgb"])


@pytest.fixture
def tiff(tmp_path):
    def write(values, **tags):
        tifffile.imwrite(tmp_path / "a.tif", values, **tags)
        return tmp_path / "a.tif"

    return write


@BOTH
@pytest.mark.parametrize("name", ["a.png", "a.TIFF", "a.bmp", "a.webp", "a.pgm", "a.jp2", "שלום Ö é.png"])
def test_lossless_formats_give_the_same_pixels_and_digest(tmp_path, pixels, name):
    Image.fromarray(pixels).save(tmp_path / name, lossless=True)
    assert same(read(tmp_path / name), pixels)
    digest = hashlib.sha256(f"{pixels.shape}uint8".encode() + pixels.tobytes()).hexdigest()
    assert picture_of(tmp_path / name).digest == digest


def test_the_content_decides_the_format(tmp_path):
    for kind in "PNG", "TIFF":
        Image.fromarray(RGB).save(tmp_path / "a.jpg", kind)
        assert same(read(tmp_path / "a.jpg"), RGB)


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize(
    ("dtype", "scale"), [("<u2", 257), (">u2", 257), ("f4", 1 / 255), ("f8", 1 / 255), ("f2", 1), ("i2", 1)]
)
def test_deep_tiffs_and_arrays_give_the_same_pixels(tiff, planar, dtype, scale):
    deep = (RGB.astype(float) * scale).astype(dtype)
    stored, layout = (np.moveaxis(deep, 2, 0), "separate") if planar else (deep, "contig")
    assert same(read(tiff(stored, photometric="rgb", planarconfig=layout)), RGB)
    assert same(read(deep), RGB)
    assert same(read(Image.fromarray(deep[..., 0].astype("f4" if dtype[0] == "f" else dtype))), GREY)


@pytest.mark.parametrize(
    ("values", "tags"),
    [
        ((RGB / 255).astype("f2"), {}),
        (RGB.astype("u4") * 0x01010101, {}),
        (RGB.astype("u2") * 16, {}),
        (np.rint(RGB / 255 * 4095).astype("u2"), {"bitspersample": 12}),
    ],
    ids=["float16", "32 bits", "12 bits in 16", "12 bits"],
)
def test_other_depths_give_the_picture(tiff, values, tags):
    np.testing.assert_allclose(read_as_set([tiff(values, photometric="rgb", **tags)])[0], RGB, atol=1)


@pytest.mark.parametrize("compression", ["lzw", "zstd", "lzma", "jpeg2000", "packbits"])
def test_compressed_tiles_give_the_picture(tiff, compression):
    assert same(read(tiff(RGB, compression=compression, tile=(32, 32))), RGB)


@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_white_as_zero_is_inverted(tiff, dtype):
    white = np.iinfo(dtype).max
    assert same(read(tiff(white - GREY.astype(dtype) * (white // 255), photometric="miniswhite")), GREY)


@pytest.mark.parametrize("bands", [2, 3, 4, 5])
@pytest.mark.parametrize("layout", ["contig", "separate", "imagej", "ome", "untagged"])
def test_every_band_is_used(tiff, bands, layout):
    last = BANDS[..., :bands].astype("u2") * 257
    first = np.moveaxis(last, 2, 0)
    path = {
        "contig": lambda: tiff(last, photometric="minisblack", planarconfig=layout),
        "separate": lambda: tiff(first, photometric="minisblack", planarconfig=layout),
        "imagej": lambda: tiff(first, imagej=True, metadata={"axes": "CYX"}),
        "ome": lambda: tiff(first, ome=True, photometric="minisblack", metadata={"axes": "CYX"}),
        "untagged": lambda: tiff(last, photometric="minisblack"),
    }[layout]()
    assert same(read_as_set([path])[0], BANDS[..., :bands])


@pytest.mark.parametrize("name", ["stack.tif", "stack.gif"])
def test_each_page_of_a_stack_is_a_picture(tmp_path, monkeypatch, name):
    monkeypatch.setattr("gmmtex.images.pictures.KEPT_BYTES", 0)
    first, *rest = (Image.fromarray(page) for page in np.moveaxis(BANDS, 2, 0))
    first.save(tmp_path / name, save_all=True, append_images=rest)
    pictures, origins, _ = surveyed([GREY, tmp_path / name])
    assert [picture.name for picture in pictures] == ["X[0]", *(f"{name}#{n}" for n in range(1, 6))]
    assert origins == [0, 1, 1, 1, 1, 1]
    assert same(np.dstack([picture.pixels() for picture in pictures[1:]]), BANDS)


@pytest.mark.parametrize("truncate", [False, True])
def test_a_hyperstack_gives_each_depth_with_its_channels(tiff, truncate):
    stack = np.moveaxis(BANDS[..., :4], 2, 0).reshape(2, 2, 40, 56)
    pages = read_pages(tiff(stack, imagej=True, truncate=truncate, metadata={"axes": "ZCYX"}))
    assert same(np.dstack([page.values for page in pages]), BANDS[..., :4])


def test_previews_are_no_pages(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        writer.write(RGB[::3, ::5], subfiletype=1, metadata=None)
        writer.write(RGB, metadata=None)
    assert same(read(tmp_path / "a.tif"), RGB)


@pytest.mark.parametrize("name", ["a.png", "a.ppm"])
def test_a_16_bit_ramp_keeps_every_level(tmp_path, name):
    ramp = np.linspace(0, 65535, 64 * 64 * 3).astype(np.uint16).reshape(64, 64, 3)
    cv2.imwrite(str(tmp_path / name), ramp[..., ::-1])
    np.testing.assert_allclose(read(tmp_path / name) * 257, ramp, atol=0.01)


@pytest.mark.parametrize("mode", ["LA", "RGB", "RGBA"])
def test_grey_in_more_channels_is_grey(tmp_path, mode):
    image = Image.fromarray(GREY).convert(mode)
    image.save(tmp_path / "a.png")
    assert all(same(read(source), GREY) for source in (tmp_path / "a.png", image, np.asarray(image)))


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_partial_opacity_darkens_nothing(tmp_path, name):
    Image.fromarray(np.dstack([RGB, BANDS[..., 3] | 1])).save(tmp_path / name)
    assert same(read(tmp_path / name), RGB)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.bmp"])
def test_a_palette_is_expanded_unless_indices_are_asked_for(tmp_path, name):
    (image := Image.fromarray(RGB).quantize()).save(tmp_path / name)
    assert same(read(tmp_path / name), np.asarray(image.convert("RGB")))
    [page] = read_pages(tmp_path / name, indices=True)
    assert same(page.values, np.asarray(image))
    assert same(page.palette[page.values], np.asarray(image.convert("RGB")))


@pytest.mark.parametrize(
    ("name", "mode"), [("a.jpg", "CMYK"), ("a.tif", "CMYK"), ("a.tif", "YCbCr"), ("a.tif", "LAB")]
)
def test_other_colour_models_match_the_original(tmp_path, name, mode):
    Image.fromarray(RGB).convert(mode).save(tmp_path / name, **({"quality": 98} if "jpg" in name else {}))
    assert np.abs(read(tmp_path / name).astype(int) - RGB).mean() < (12 if mode == "LAB" else 2)


def test_heic_is_read(tmp_path):
    pillow_heif.from_pillow(Image.fromarray(RGB)).save(tmp_path / "a.heic", quality=-1, chroma=444)
    assert np.abs(read(tmp_path / "a.heic").astype(int) - RGB).mean() < 2


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp"])
@pytest.mark.parametrize("orientation", range(2, 9))
def test_exif_orientation_is_applied_once(tmp_path, name, orientation):
    turned = [GREY[:, ::-1], GREY[::-1, ::-1], GREY[::-1], GREY.T, np.rot90(GREY), GREY[::-1, ::-1].T]
    exif, quality = Image.Exif(), {} if "tif" in name else {"quality": 98}
    exif[0x0112] = orientation
    Image.fromarray([*turned, np.rot90(GREY, -1)][orientation - 2]).save(
        tmp_path / name, exif=exif, **quality
    )
    assert np.abs(np.atleast_3d(read(tmp_path / name)).mean(axis=2) - GREY).mean() < 2
    if name != "a.tif":
        with Image.open(tmp_path / name) as image:
            assert same(read(image), read(tmp_path / name))


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.bmp", "a.webp", "a.ppm"])
@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.95])
def test_a_cut_file_is_refused(tmp_path, name, share):
    Image.fromarray(RGB).save(path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=f"{name}: it is cut short"):
        read(path)


@pytest.mark.parametrize("imagej", [False, True])
@pytest.mark.parametrize("share", [0.3, 0.5, 0.7])
def test_a_cut_stack_is_refused(tiff, imagej, share):
    path = tiff(np.moveaxis(BANDS, 2, 0), imagej=imagej, metadata={"axes": "ZYX"} if imagej else None)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match="cut short"):
        read(path)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
def test_a_run_of_zeroed_bytes_is_refused(tmp_path, name):
    if name == "a.jpg":
        pytest.importorskip("simplejpeg")
    Image.fromarray(texture("grain", 0, (128, 128))).save(path := tmp_path / name, compression="tiff_lzw")
    content = path.read_bytes()
    path.write_bytes(content[:2000] + bytes(512) + content[2512:])
    with pytest.raises(InputError, match=f"{name}: it is cut short, damaged"):
        read(path)


def test_a_camera_s_padding_is_no_damage(tmp_path):
    Image.fromarray(RGB).save(path := tmp_path / "a.jpg")
    expected = read(path)
    path.write_bytes(path.read_bytes()[:-2] + bytes(40) + b"\xff\xd9" + bytes(40))
    assert same(read(path), expected)


@pytest.mark.parametrize("side", [12_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, tiff, side):
    Image.fromarray(GREY).save(path := tmp_path / "a.png")
    content = path.read_bytes()
    chunk = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    path.write_bytes(content[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + content[33:])
    with tifffile.TiffFile(other := tiff(GREY, metadata=None), mode="r+") as file:
        for tag in "ImageWidth", "ImageLength":
            file.pages[0].tags[tag].overwrite(side)
    for source in path, other:
        with pytest.raises(InputError, match="120 megapixels"):
            read(source)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros((3, 50, 50)), r"\(3, 50, 50\).*channels last"),
        (np.zeros(50), r"\(50,\)"),
        (np.zeros((0, 5)), r"\(0, 5\)"),
        (np.zeros((5, 5), complex), "complex"),
        (np.full((5, 5), np.nan), "NaN"),
    ],
)
def test_other_arrays_are_refused(array, message):
    with pytest.raises(InputError, match=message):
        read(array)


def test_pages_of_different_sizes_keep_their_order(tmp_path):
    shapes = [(20, 20), (30, 25), (20, 20), (18, 18), (30, 25)]
    first, *others = (Image.fromarray(np.full(shape, n, np.uint8)) for n, shape in enumerate(shapes))
    first.save(tmp_path / "stack.tif", save_all=True, append_images=others)
    assert [page.values[0, 0] for page in read_pages(tmp_path / "stack.tif")] == [0, 1, 2, 3, 4]
    assert next(read_pages(tmp_path / "stack.tif", start=3)).values[0, 0] == 3
