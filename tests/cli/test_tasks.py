import pytest


@pytest.mark.parametrize(
    ("folders", "task"),
    [(["images", "masks"], "segment"), (["train/good", "test/cut"], "flaws"), (["good"], "flaws")],
)
def test_a_folder_of_another_task_is_named(cli, tmp_path, folders, task):
    for folder in folders:
        (tmp_path / "data" / folder).mkdir(parents=True)
    assert f"pass --task {task}." in cli("train", "data", "--out", "m", status=1).err
    assert f"pass --task {task}." in cli("evaluate", "data", status=1).err


def test_a_misspelt_task_gets_a_suggestion(cli):
    assert "Did you mean 'flaws'?" in cli("evaluate", ".", "--task", "flaw", status=1).err


def test_a_classifier_makes_no_maps(cli, textures, paper_config, tmp_path):
    cli("train", textures, "--config", paper_config, "--out", "m")
    assert "--task flaws" in cli("predict", "m", textures, "--maps", "maps", status=1).err
    assert not (tmp_path / "maps").exists()
