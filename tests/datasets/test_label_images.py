"""One labelling, as different programs save it, gives the same classes."""

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from gmmtex.datasets.label_folders import paired_files
from gmmtex.datasets.label_images import classes_of, read_label_images
from gmmtex.errors import InputError

STROKES = np.zeros((40, 60), np.uint8)
STROKES[5:12, 5:50], STROKES[21, 5:50], STROKES[28:36, 20:30] = 1, 2, 3
COLOURS = np.array([[0, 0, 0], [0, 0, 255], [0, 200, 0], [255, 0, 0]], np.uint8)
ON_WHITE = np.array([[255, 255, 255], [0, 0, 0], [0, 200, 0], [255, 0, 0]], np.uint8)


def indexed(labels, palette):
    picture = Image.fromarray(labels)
    picture.putpalette(palette.tobytes())
    return picture


def png(picture, **options):
    def save(path):
        (Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture).save(
            path, "PNG", **options
        )

    return save


def tiff(values, **options):
    return lambda path: tifffile.imwrite(path, values, **options)


def read(tmp_path, *savers, strokes=True):
    pages = []
    for number, save in enumerate(savers):
        save(path := tmp_path / f"{number}.labels")
        pages += read_label_images(path.name, path, strokes=strokes)
    classes, labels = classes_of(pages)
    return classes.names, [runs.image() for runs in labels]


LUT = np.zeros((3, 256), np.uint16)
LUT[:, :4] = COLOURS.T * np.uint16(257)
NUMBERS, BLUE_GREEN_RED = ["1", "2", "3"], ["#0000ff", "#00c800", "#ff0000"]
SAVED = {
    "grey": (png(STROKES), NUMBERS),
    "visible greys": (png(STROKES * 85), ["85", "170", "255"]),
    "grey as RGB": (png(np.dstack([STROKES] * 3)), NUMBERS),
    "napari": (tiff(STROKES.astype(np.int32)), NUMBERS),
    "Fiji 16-bit": (tiff(STROKES * np.uint16(1000), imagej=True), ["1000", "2000", "3000"]),
    "Fiji 32-bit": (tiff(STROKES.astype(np.float32), imagej=True), NUMBERS),
    "Fiji with a LUT": (tiff(STROKES, photometric="palette", colormap=LUT), NUMBERS),
    "palette": (png(indexed(STROKES, COLOURS)), NUMBERS),
    "palette with the canvas last": (
        png(indexed(3 - STROKES, ON_WHITE[::-1])),
        ["#000000", "#00c800", "#ff0000"],
    ),
    "palette with a clear canvas": (png(indexed(3 - STROKES, COLOURS[::-1]), transparency=3), BLUE_GREEN_RED),
    "on black": (png(COLOURS[STROKES]), BLUE_GREEN_RED),
    "on white": (png(ON_WHITE[STROKES]), ["#000000", "#00c800", "#ff0000"]),
    "a layer": (
        png(np.dstack([ON_WHITE[STROKES], (STROKES > 0) * np.uint8(200)])),
        ["#000000", "#00c800", "#ff0000"],
    ),
}


@pytest.mark.parametrize(("save", "names"), SAVED.values(), ids=SAVED)
def test_strokes(tmp_path, save, names):
    found, [labels] = read(tmp_path, save)
    assert found == names
    np.testing.assert_array_equal(labels, STROKES)


def test_black_and_white_strokes_on_a_layer_are_both_classes(tmp_path):
    layer = np.dstack([(STROKES == 3) * np.uint8(255)] * 3 + [(STROKES % 2) * np.uint8(255)])
    _, [labels] = read(tmp_path, png(layer))
    np.testing.assert_array_equal(labels, (STROKES == 1) + 2 * (STROKES == 3))


@pytest.mark.parametrize("save", [png(STROKES), png(COLOURS[STROKES]), png(indexed(STROKES, COLOURS))])
def test_every_value_of_a_mask_is_a_class(tmp_path, save):
    np.testing.assert_array_equal(read(tmp_path, save, strokes=False)[1], [STROKES + 1])


def test_palettes_may_differ_in_order_or_in_colour(tmp_path):
    without_green = np.where(STROKES == 2, 0, STROKES)
    renumbered = png(indexed(np.minimum(without_green, 2), COLOURS[[0, 1, 3]]))
    for second, expected in (renumbered, without_green), (png(indexed(STROKES, COLOURS // 2)), STROKES):
        np.testing.assert_array_equal(
            read(tmp_path, png(indexed(STROKES, COLOURS)), second)[1], [STROKES, expected]
        )


@pytest.mark.parametrize("canvas", [0, 255])
def test_soft_edges_are_no_classes(tmp_path, canvas):
    painted = np.full((80, 80, 3), canvas, np.uint8)
    cv2.line(painted, (10, 10), (70, 30), (255, 0, 0), 7, cv2.LINE_AA)
    cv2.line(painted, (10, 60), (70, 60), (0, 0, 255), 5, cv2.LINE_AA)
    names, [labels] = read(tmp_path, png(painted))
    assert names == ["#0000ff", "#ff0000"]
    assert (labels[20, 40], labels[60, 40], labels[45, 40]) == (2, 1, 0)


@pytest.mark.parametrize(
    ("save", "message"),
    [
        (tiff(STROKES / 2), "fractions"),
        (
            png(np.random.default_rng(0).integers(256, size=(40, 60, 3), dtype=np.uint8)),
            "without the picture",
        ),
        (lambda path: path.write_text("labels"), "not an image"),
    ],
)
def test_unusable_label_images_are_named(tmp_path, save, message):
    with pytest.raises(InputError, match=rf"0\.labels.*{message}"):
        read(tmp_path, save)


def test_jpeg_is_refused(tmp_path):
    Image.fromarray(COLOURS[STROKES]).save(tmp_path / "a.JPG")
    with pytest.raises(InputError, match="JPEG changes"):
        read_label_images("a.JPG", tmp_path / "a.JPG", strokes=True)


def folder(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def test_partners_are_found_by_name(tmp_path, caplog):
    images = "a.JPG", "b.tif", "day 1/c.png", "d.jpg", "lonely.png"
    masks = "A.png", "b_mask.tif", "day 1/c-labels.png", "d.jpg.png"
    root = folder(tmp_path, *(f"Images/{name}" for name in images), *(f"masks/{name}" for name in masks))
    pairs = {pair.image[0]: pair.labels[0] for pair in paired_files(root)}
    assert pairs == {f"Images/{image}": f"masks/{mask}" for image, mask in zip(images, masks, strict=False)}
    assert "Images/lonely.png" in caplog.text


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["images/a.png", "masks/a.png", "masks/b.png"], "goes with masks/b.png"),
        (["images/a.png", "images/a.jpg", "masks/a.png"], "unclear"),
        (["images/a.png", "masks/a.png", "masks/a_mask.png"], "unclear"),
        (["images/a.png", "labels/a.png"], "no scribbles/ or masks/"),
    ],
)
def test_files_without_a_clear_partner_are_named(tmp_path, names, message):
    with pytest.raises(InputError, match=message):
        paired_files(folder(tmp_path, *names))


def test_binary_masks_that_are_saved_in_two_ways_are_refused():
    half = np.indices((20, 20))[0] // 10
    masks = [read_label_images(f"mask{top}", half * top, strokes=False)[0] for top in (1, 255)]
    with pytest.raises(InputError, match="mask1 holds 0 and 1, but mask255 holds 0 and 255"):
        classes_of(masks)
