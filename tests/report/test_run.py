import re

import cv2
import numpy as np
import pytest

import gmmtex
from gmmtex.experiments.results import Results
from gmmtex.report.pages import render
from gmmtex.report.run import write_run
from gmmtex.report.summary import doubts
from tests.experiments.made_runs import folds, made_run
from tests.images.helpers import with_bar
from tests.textures import rows_of, texture

TWO = np.arange(200) // 100


def test_a_sound_run_raises_no_doubt():
    assert not list(doubts(Results.of(made_run(TWO, folds(200, 5)))))


@pytest.mark.parametrize(
    ("run", "words"),
    [
        (made_run(TWO, folds(200, 5), errors=1), "not clearly better"),
        (made_run(TWO, folds(200, 5), groups=np.arange(200) // 2), "relative of 200 test images"),
        (made_run(TWO, np.split(np.arange(200), 8), groups=np.arange(200) // 25), "Fewer than 5 specimens"),
        (made_run([*TWO, 2], folds(200, 5)), "Not tested: c2 (it has one image)"),
        (made_run(TWO, folds(200, 5), confidence=0.99), "confidences are too high"),
        (made_run(TWO, folds(200, 2)[:1]), "one split"),
    ],
)
def test_doubts_come_before_the_pictures(run, words, tmp_path):
    write_run(run, tmp_path, "title")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.index("95% interval") < page.index(words) < page.index("<img")
    assert "(s)" not in page


def test_a_rare_class_that_is_never_found_is_named():
    run = made_run(np.repeat([0, 1], [190, 10]), folds(200, 5), errors=0)
    for outcome in run.outcomes:
        outcome.predicted[:] = 0
    assert "c1 is found 0.0% of the time" in " ".join(doubts(Results.of(run)))


def test_no_confidence_prints_as_certain(tmp_path):
    write_run(made_run(TWO, folds(200, 5), confidence=1.0), tmp_path, "title")
    assert {row["confidence"] for row in rows_of(tmp_path / "predictions.csv")} == {"0.9999"}


def test_many_classes_each_have_an_example_and_no_matrix(tmp_path):
    write_run(made_run(np.arange(800) // 4, folds(800, 4)), tmp_path, "title")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert len(set(re.findall(r"<figcaption>(c\d+)<div", page))) == 200
    assert 'class="matrix"' not in page


def test_names_stay_text_and_break_only_after_separators():
    assert "<h1>a_<wbr>&lt;i&gt;/<wbr>b.png</h1>" in render("page.html", title="a_<i>/b.png")


def test_the_report_shows_what_was_left_out_and_no_absolute_path(textures, tmp_path):
    cv2.imwrite(str(textures / "grain/barred.png"), with_bar(texture("grain", 50, (128, 128)), 24))
    (textures / "grain/notes.txt").write_text("wet")
    results = gmmtex.run(data=textures, out=tmp_path / "out", overrides={"splits.repeats": 2})
    assert list(results.data.left_out) == ["grain/barred.png"]
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert results.data.left_out["grain/barred.png"] in page
    assert "notes.txt" in page
    assert not any(bytes(tmp_path) in file.read_bytes() for file in results.folder.iterdir())
