import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

from gmmtex import FlawDetector, TextureClassifier, TextureSegmenter
from gmmtex.datasets.mosaics import mosaic
from gmmtex.errors import InputError
from gmmtex.estimators import model_file
from gmmtex.estimators.classify.stored import read_model
from gmmtex.experiments import results
from gmmtex.runtime.array_files import read_arrays, write_arrays

STORED = Path(__file__).parents[1] / "data" / "formats"
MODEL = STORED / "model-1-paper.gmmtex"


@pytest.mark.parametrize("version", range(1, model_file.FORMAT + 1))
@pytest.mark.parametrize("recipe", ["paper", "default"])
def test_a_stored_model_of_each_format_gives_the_answers_it_gave(version, recipe, tmp_path):
    expected = np.load(STORED / f"model-{version}-answers.npz")
    classifier = TextureClassifier.load(STORED / f"model-{version}-{recipe}.gmmtex")
    assert classifier.classes_.tolist() == expected["classes"].tolist()
    found = classifier.predict_proba(expected["images"])
    np.testing.assert_allclose(found, expected[recipe], rtol=0.02)
    model = classifier.model_
    assert all(model.examples.thumbnail(image).startswith(b"\xff\xd8") for image in range(model.n_images))
    classifier.save(tmp_path / "again")
    again = TextureClassifier.load(tmp_path / "again")
    np.testing.assert_array_equal(again.predict_proba(expected["images"]), found)


@pytest.mark.parametrize(
    ("task", "estimator", "answer"),
    [("flaws", FlawDetector, "heat_maps"), ("segment", TextureSegmenter, "predict_proba")],
)
def test_bands_that_format_2_ignored_stay_ignored(task, estimator, answer, tmp_path):
    sample, images = STORED / f"model-2-{task}.gmmtex", [mosaic().image]
    arrays, header = read_arrays(sample)
    header["config"]["features"]["bands"] = 2
    write_arrays(tmp_path / "model", arrays, header)
    found, expected = (getattr(estimator.load(path), answer)(images) for path in (tmp_path / "model", sample))
    np.testing.assert_array_equal(found, expected)


def test_numpy_opens_a_model_without_gmmtex():
    with np.load(MODEL) as stored:
        assert json.loads(stored["header.json"])["format"] == 1
        assert stored["images/labels"].ndim == 1


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a user's file was unpickled",)


def test_damaged_and_foreign_files_are_refused(tmp_path):
    content, (arrays, header) = MODEL.read_bytes(), read_arrays(MODEL)
    middle = len(content) // 2
    flipped = (
        content[:middle]
        + bytes(byte ^ 1 for byte in content[middle : middle + 200])
        + content[middle + 200 :]
    )
    for number, damaged in enumerate([b"", content[:middle], flipped, pickle.dumps(Trap())]):
        (tmp_path / f"bytes{number}").write_bytes(damaged)
    np.savez(tmp_path / "other.npz", a=np.zeros(3))
    write_arrays(tmp_path / "lacking", dict(list(arrays.items())[1:]), header)
    write_arrays(tmp_path / "list", arrays, [])
    for name, compression in ("pickled", zipfile.ZIP_STORED), ("bomb", zipfile.ZIP_DEFLATED):
        write_arrays(tmp_path / name, arrays, header)
        with zipfile.ZipFile(tmp_path / name, "a", compression) as file, file.open("x.npy", "w") as member:
            np.save(member, np.array([Trap()]) if name == "pickled" else np.zeros(10**6))
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=f"{path.name} is damaged"):
            read_model(path)


def test_newer_formats_and_oversized_models_are_refused(tmp_path, monkeypatch):
    write_arrays(tmp_path / "model", {}, {"format": 99})
    (tmp_path / "results.json").write_text('{"format": 99}')
    for read, name in (read_model, "model"), (results.Results.read, "results.json"):
        with pytest.raises(InputError, match=r"format 99.*Upgrade gmmtex"):
            read(tmp_path / name)
    monkeypatch.setattr(model_file, "MODEL_BYTES", 10)
    with pytest.raises(InputError, match="larger than"):
        read_model(MODEL)
