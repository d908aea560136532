from pathlib import Path
from types import SimpleNamespace

import numpy as np
import PIL.Image
import tifffile

from gmmtex.report.map_files import MapFolder, map_stems
from gmmtex.report.overlays import FLAGGED, TRUTH, class_colours, heat_overlay, label_overlay, with_gaps


def stems(*names):
    return [stem.as_posix() for stem in map_stems([Path(name) for name in names])]


def test_stems_keep_the_folders_that_differ():
    assert stems("test/cut/0.png", "test/good/0.png") == ["cut/0", "good/0"]
    assert stems("../up/a.b.png") == ["a.b"]


def test_stems_neither_collide_nor_escape():
    found = stems("a.png", "A.jpg", "a.png", "a.png", "../a.png", "/a.png", "...png", "é" * 125 + ".png")
    assert len({stem.casefold() for stem in found}) == 8
    assert not any(Path(stem).is_absolute() or ".." in Path(stem).parts for stem in found)
    assert len(Path(found[-1]).name.encode()) <= 200


def test_maps_keep_their_values(tmp_path):
    heat, labels = np.random.default_rng(0).random((5, 3), np.float32), np.eye(4, dtype=np.uint8)
    files = [Path("in/a.b.tif").absolute(), Path("a.png").absolute()]
    maps = MapFolder(tmp_path, files)
    maps.write(SimpleNamespace(source=files[0], page=1), "heat.tif", heat)
    maps.write(SimpleNamespace(source=files[1], page=None), "labels.png", labels, class_colours(2))
    assert np.array_equal(tifffile.imread(tmp_path / "in" / "a.b_heat_page2.tif"), heat)
    with PIL.Image.open(tmp_path / "a_labels.png") as stored:
        assert np.array_equal(stored, labels)
        assert np.array_equal(stored.convert("RGB"), class_colours(2)[labels])


def test_an_overlay_shows_where_there_is_no_data():
    valid = np.ones((40, 40), bool)
    valid[8:12, 20:24] = False
    marked = with_gaps(np.zeros((10, 10, 3), np.uint8), valid).any(axis=2)
    assert np.argwhere(marked).tolist() == [[2, 5]]


def test_one_hot_pixel_is_outlined_in_a_shrunken_overlay():
    heat, truth = np.zeros((400, 800), np.float32), np.zeros((400, 800), bool)
    heat[203, 405], truth[40, 40] = 3, True
    overlay = heat_overlay(np.full((400, 800), 9, np.uint8), heat, 2, truth, side=100)
    assert overlay.shape == (50, 100, 3)
    assert (tuple(overlay[24, 50]), tuple(overlay[4, 5])) == (FLAGGED, TRUTH)


def test_labels_tint_an_image_of_any_bands():
    labels, colours = np.repeat([[-1, 0, 19]], 8, axis=1).repeat(8, axis=0), class_colours(20)
    overlay = label_overlay(np.zeros((8, 24, 5), np.float32), labels, colours)
    assert len(np.unique(colours, axis=0)) == 20
    assert not overlay[:, :8].any()
    assert np.allclose(overlay[4, 12], 0.35 * colours[0], atol=1)
    assert np.array_equal(overlay[4, 16], colours[19])
