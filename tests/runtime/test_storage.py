import pytest

from gmmtex.errors import InputError
from gmmtex.runtime.markers import MARKER
from gmmtex.runtime.storage import atomic_file, output_folder


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def publish(out, files, overwrite=True):
    with output_folder(out, "run", overwrite=overwrite) as output:
        write(output.draft, files)
    return output.folder


def content(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != MARKER)
    return {path.relative_to(folder).as_posix(): path.read_text(encoding="utf-8") for path in files}


def test_overwriting_leaves_nothing_of_the_earlier_output(tmp_path):
    publish(tmp_path, {"report": "1", "images/a/1": "1", "other": "1"})
    publish(tmp_path, {"report": "2", "images/b/2": "2"})
    assert content(tmp_path) == {"report": "2", "images/b/2": "2", "other": "1"}
    assert not (tmp_path / "images/a").exists()


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_folder_of_the_users_stays_as_it_is(tmp_path, overwrite):
    write(tmp_path, {"images/mine": "mine"})
    assert publish(tmp_path, {"images/ours": "1"}, overwrite) == tmp_path / "run"
    assert content(tmp_path) == {"images/mine": "mine", "run/images/ours": "1"}


def test_edits_and_additions_survive_overwriting(tmp_path):
    publish(tmp_path, {"report": "1", "images/1": "1", "images/2": "1"})
    write(tmp_path, {"images/1": "edited", "images/added": "mine", "table": "mine"})
    new = {"report": "2", "images/1": "2", "table": "2"}
    publish(tmp_path, new)
    assert content(tmp_path) == new | {
        "images/added": "mine",
        "earlier/images/1": "edited",
        "earlier/table": "mine",
    }


def test_a_link_is_not_followed(tmp_path):
    publish(out := tmp_path / "out", {"images/1": "1"})
    (out / "images").rename(tmp_path / "kept")
    (out / "images").symlink_to(tmp_path / "kept")
    publish(out, {"images/1": "2"})
    assert content(tmp_path / "kept") == {"1": "1"}
    assert (out / "images/1").read_text() == "2"


def test_output_without_a_marker_moves_aside(tmp_path):
    write(tmp_path, {"splits.npz": "1", "quadrants/a/a-image0-region0.png": "1"})
    publish(tmp_path, new := {"splits.npz": "2", "quadrants/a/2": "2"})
    assert content(tmp_path) == new | {
        "earlier/splits.npz": "1",
        "earlier/quadrants/a/a-image0-region0.png": "1",
    }


def test_a_table_is_replaced_unless_it_was_edited_or_is_the_users(tmp_path):
    def save(name, text):
        with atomic_file(tmp_path / name, overwrite=True) as draft:
            draft.write_text(text)

    save("table", "1")
    save("table", "2")
    assert content(tmp_path) == {"table": "2"}
    write(tmp_path, {"table": "corrected", "labels": "path,label\n"})
    save("table", "3")
    with pytest.raises(InputError, match="not gmmtex's own"):
        save("labels", "3")
    assert content(tmp_path) == {"table": "3", "earlier/table": "corrected", "labels": "path,label\n"}


def test_a_failed_run_leaves_no_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ZeroDivisionError), output_folder(None, "run"):
        _ = 1 / 0
    assert not list(tmp_path.iterdir())
