import shutil

import cv2
import numpy as np
import pytest

from gmmtex.datasets.dataset import Dataset
from gmmtex.datasets.splits import Splits
from gmmtex.errors import InputError
from tests.datasets.reading import collect, demands, group_of
from tests.textures import CLASSES, texture, write_textures


def test_stray_files_are_ignored_and_others_are_counted_in_one_line(textures, caplog):
    clean = collect(textures)
    for stray in (
        ".DS_Store",
        "blobs/.DS_Store",
        "blobs/._0.png",
        "grain/Thumbs.db",
        "__MACOSX/a.png",
        ".git/a",
    ):
        (textures / stray).parent.mkdir(exist_ok=True)
        (textures / stray).write_text("stray")
    (textures / "blobs/0.png").rename(textures / "blobs/0.PNG")
    (textures / "blobs/loop").symlink_to(textures)
    assert collect(textures).digest == clean.digest
    assert not caplog.text
    (textures / "notes.txt").touch()
    (textures / "grain/a.psd").touch()
    assert collect(textures).classes == CLASSES
    assert [record.getMessage()[:16] for record in caplog.records] == ["Left out 2 files"]


def test_one_message_names_every_bad_image(textures):
    (textures / "blobs/0.png").write_bytes(b"junk")
    cv2.imwrite(str(textures / "grain/tiny.png"), texture("grain", 50, (20, 30)))
    with pytest.raises(InputError, match=r"(?s)blobs/0.png: .*damaged.*grain/tiny.png: .*15×10.*--skip-bad"):
        collect(textures)
    kept = collect(textures, skip_bad=True)
    assert (len(kept.pictures), list(kept.skipped)) == (17, ["blobs/0.png", "grain/tiny.png"])


def test_folders_that_cannot_be_classified_are_refused(textures):
    with pytest.raises(InputError, match="no class folders"):
        collect(textures / "blobs")
    with pytest.raises(InputError, match="Did you mean 'grain'"):
        collect(textures, classes=["blobs", "grian"])
    (textures / "void").mkdir()
    with pytest.raises(InputError, match=r"No images in .*void"):
        collect(textures)
    (textures / "void/a.png").touch()
    with pytest.raises(InputError, match="No usable image is left in void"):
        collect(textures, skip_bad=True)
    for name in "void", "grain", "streaks":
        shutil.rmtree(textures / name)
    with pytest.raises(InputError, match="only the class 'blobs'"):
        collect(textures)


def test_a_flat_quadrant_draws_one_warning(textures, caplog):
    pixels = texture("blobs", 50)
    pixels[:32, :32] = 128  # a black corner would be no data
    cv2.imwrite(str(textures / "blobs/flat.png"), pixels)
    collect(textures)
    assert caplog.text.count("blobs/flat.png") == 1


def test_copies_share_a_group(tmp_path, caplog):
    root = write_textures(tmp_path / "set", shape=(200, 200))
    shutil.copy(root / "blobs/0.png", root / "grain/crossed.png")
    original = cv2.imread(str(root / "streaks/1.png"))
    cv2.imwrite(str(root / "streaks/saved.jpg"), original, [cv2.IMWRITE_JPEG_QUALITY, 75])
    cv2.imwrite(
        str(root / "streaks/larger.png"), cv2.resize(original, (400, 400), interpolation=cv2.INTER_CUBIC)
    )
    groups = group_of(collect(root))
    assert groups["blobs/0.png"] == groups["grain/crossed.png"]
    assert groups["streaks/1.png"] == groups["streaks/saved.jpg"] == groups["streaks/larger.png"]
    assert len(set(groups.values())) == 18
    assert "different classes" in caplog.text


def test_a_class_that_is_one_specimen_cannot_be_tested(textures, caplog):
    for seed in range(6):
        noise = np.random.default_rng(seed).normal(size=(64, 64))
        cv2.imwrite(str(textures / f"blobs/{seed}.png"), (texture("grain", 77) + noise).astype(np.uint8))
    collection = collect(textures)
    assert collection.untestable == {"blobs": "its 6 images are copies or shots of one specimen"}
    Splits().draw(collection)
    assert "never tested: blobs (its 6 images" in caplog.text
    assert collect(textures, groups="none").n_groups == 18


def test_the_pages_of_a_stack_are_a_group(textures):
    cv2.imwritemulti(str(textures / "grain/stack.tif"), [texture("grain", seed) for seed in (50, 51, 52)])
    collection = collect(textures)
    assert (len(collection.pictures), collection.n_groups) == (21, 19)


def test_a_public_set_keeps_its_protocol(textures, monkeypatch):
    monkeypatch.setenv("GMMTEX_DATA", str(textures.parent))
    cv2.imwrite(str(textures / "grain/turned.png"), texture("grain", 0).T)
    (textures / "blobs").rename(textures / "cotton")
    (textures / "grain").rename(textures / "linen")
    root = textures.rename(textures.parent / "kth-tips")
    assert Dataset(name="kth-tips", classes=("cotton", "linen")).read(demands(), 1).n_groups == 13
    assert collect(root, classes=["cotton", "linen"]).n_groups == 12


def test_groups_come_from_a_pattern_or_from_sub_folders(textures, caplog):
    for path in list(textures.glob("*/*")):
        path.rename(path.with_stem(f"{path.stem}-{path.parent.name}"))
    assert collect(textures, groups="(.*)").n_groups == 18
    assert "a group of its own" in caplog.text
    assert len(set(collect(textures, groups=r"^(\d)").groups)) == 6
    with pytest.raises(InputError, match=r"is not in the name of blobs/0-blobs\.png"):
        collect(textures, groups="(.*)_crop")
    with pytest.raises(InputError, match="need sub-folders"):
        collect(textures, groups="folder")
    (textures / "blobs/specimen").mkdir()
    for name in "0-blobs.png", "1-blobs.png":
        (textures / "blobs" / name).rename(textures / "blobs/specimen" / name)
    groups = group_of(collect(textures, groups="folder"))
    assert groups["blobs/specimen/0-blobs.png"] == groups["blobs/specimen/1-blobs.png"]
    assert len(set(groups.values())) == 17


def test_an_image_that_changes_during_a_run_is_noticed(textures, monkeypatch):
    monkeypatch.setattr("gmmtex.images.pictures.KEPT_BYTES", 0)
    picture = collect(textures).pictures[0]
    cv2.imwrite(str(textures / picture.name), texture("grain", 50))
    with pytest.raises(InputError, match="changed during the run"):
        picture.pixels()
