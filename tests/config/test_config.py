import json
from pathlib import Path

import pytest
import yaml

from gmmtex.config.files import STANDARD, load_config, parse_overrides, parse_variations
from gmmtex.config.schema import Config
from gmmtex.errors import InputError

KTH = (STANDARD / "kth.yaml").read_text()


@pytest.fixture
def load(tmp_path):
    def load(content):
        (tmp_path / "c.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_config(tmp_path / "c.yaml")

    return load


@pytest.mark.parametrize("path", sorted(STANDARD.glob("*.yaml")), ids=lambda path: path.stem)
def test_a_resolved_config_reads_back_from_json_and_yaml(path, load):
    resolved = load_config(path).resolved()
    assert Config.parse(json.loads(json.dumps(resolved))).resolved() == resolved
    assert load(yaml.safe_dump(resolved)).resolved() == resolved == load_config(path.stem).resolved()


def test_the_default_file_is_the_default_recipe():
    assert load_config("default") == load_config(None)
    assert load_config(None, {"measure.kind": "spd"}).measure.order == "given"


@pytest.mark.parametrize(("text", "value"), [("1e-6", 1e-6), ("1.0e-6", 1e-6), ("1.0e10", 1e10), ("'2'", 2)])
def test_numbers_in_every_spelling(load, text, value):
    assert load(f"measure: {{kind: spd, epsilon: {text}}}").measure.epsilon == value
    assert yaml.safe_load("1e-6") == "1e-6"  # the shared loader is untouched


def test_class_names_keep_their_spelling(load):
    names = ("no", "007", "08", "010", "1.10", "null", "1e3", "2024-01-01", "é")
    assert load(f"dataset: {{path: x, classes: [{', '.join(names)}]}}").dataset.classes == names


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(load, encoding):
    assert load(KTH.replace("\n", "\r\n").encode(encoding)) == load_config("kth")


def test_text_pasted_from_a_web_page(load):
    assert load(KTH.replace(" ", "\N{NO-BREAK SPACE}")) == load_config("kth")


def test_paths_are_relative_to_the_config_but_overrides_to_the_shell(load, tmp_path):
    assert load("dataset: {path: images}").dataset.path == tmp_path / "images"
    assert load("dataset: {path: ~/images}").dataset.path == Path.home() / "images"
    assert load("dataset:\n  path: ~\n  resize: ~").dataset.path == Path.home()
    dataset = load_config("kth", {"dataset.path": "images"}).dataset
    assert (dataset.name, dataset.path, dataset.classes) == (None, Path.cwd() / "images", None)


def test_overriding_a_merged_key_is_no_duplicate(load):
    splits = load("splits:\n  <<: {seed: 1, repeats: 2}\n  seed: 3").splits
    assert (splits.seed, splits.repeats) == (3, 2)


@pytest.mark.parametrize(("text", "value"), [("10", 10), ("1", 1), ("0.8", 0.8), ("75%", 0.75)])
def test_train_is_a_count_or_a_share(load, text, value):
    train = load(f"splits: {{train: {text}}}").splits.train
    assert (train, type(train)) == (value, type(value))


ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
MISTAKES = {
    "mixtrue: {}": "unknown key 'mixtrue'. Did you mean 'mixture'",
    "mixture: {fit: em, componets: 3}": "mixture.componets: .* Did you mean 'components'",
    "features: {patch: 3}": "belongs to `kind: sobel-covariance`",
    "measure: {kind: spf}": "measure.kind: unknown value 'spf'. Did you mean 'spd'",
    "measure: {kind: spd, order: sort}": "measure.order: .* Did you mean 'sorted'",
    "regions: WHOLE": "Did you mean 'whole'",
    "regions: quadrant": "Did you mean 'quadrants'",
    "dataset: {name: kth}": "dataset.name: .* Did you mean 'kth-tips'",
    "dataset: {name: kth-tips, classes: [linen, coton]}": "Did you mean 'cotton'",
    "dataset: {path: x, classes: [a, a]}": "'a' twice",
    "dataset: {name: umd, path: x}": "not both",
    "dataset: {resize: 200}": "dataset.resize: give a list",
    "dataset: {groups: folders}": "dataset.groups: give 'folder'",
    "dataset: {groups: '(x'}": "or a regular expression",
    "dataset: kth-tips": "dataset: give `key: value` pairs",
    "splits: {repaets: 2}": "Did you mean 'repeats'",
    "splits: {repeats: 0}": "splits.repeats",
    "splits: {train: 1.0}": "splits.train: give a count",
    "splits:\n  train: 0,8": "splits.train: .* not '0,8'",
    "classifier: {kind: knn, neighbours: five}": "classifier.neighbours: .*'five'",
    "measure: {kind: spd, epsilon: nan}": "measure.epsilon",
    "regions: whole\nsplits: {}\nregions: whole": "'regions' is on line 1 and again on line 3",
    "splits:\n  seed: 1\n  seed: 2": "'seed' is on line 2 and again on line 3",
    "splits:\n\tseed: 1": "line 2 is not valid YAML",
    r'dataset: {path: "D:\textures\01"}': "line 1 .* use 'single quotes'",
    "regions: !!python/name:os.getcwd": "has the tag",
    "": "holds no `key: value` lines",
    b"# caf\xe9\nregions: whole": "save it as UTF-8",
    "a: " + "[" * 5000: "nests deeper",
    "a: &a [*a]": "nests deeper",
    ALIAS_BOMB: "expands to more than",
    "#" * 300_000: "larger than 256 KB",
}


@pytest.mark.parametrize(("content", "message"), MISTAKES.items(), ids=range(len(MISTAKES)))
def test_a_mistake_is_named_with_its_file(load, content, message):
    with pytest.raises(InputError, match=f"c.yaml.*{message}"):
        load(content)


def test_another_part_keeps_the_settings_it_shares():
    config = load_config("kth", parse_overrides(["mixture.components=3", "mixture.fit=one-iteration"]))
    assert config.resolved()["mixture"].items() >= {"fit": "one-iteration", "components": 3}.items()
    assert "order" not in load_config("kth", {"measure.kind": "kl-wa"}).resolved()["measure"]
    with pytest.raises(InputError, match=r"measure\.order"):
        load_config("kth", {"measure.order": "given", "measure.kind": "kl-wa"})


def test_a_name_that_starts_with_a_tilde_is_no_crash():
    with pytest.raises(InputError, match="No config ~nobody"):
        load_config("~nobody-here.yaml")


def test_values_on_the_command_line():
    assert parse_overrides(["a=[no, 07]", "b=^(.*)#: =", "c=null"]) == {
        "a": ["no", "07"],
        "b": "^(.*)#: =",
        "c": None,
    }
    assert parse_variations(["a=1,[2,3],{b: c}"]) == {"a": ["1", ["2", "3"], {"b": "c"}]}
    with pytest.raises(InputError, match="KEY=VALUE"):
        parse_overrides(["seed"])


@pytest.mark.parametrize("task", ["segment", "flaws"])
def test_a_section_that_the_task_does_not_read_is_refused(task):
    with pytest.raises(InputError, match=f"regions, classifier: the task {task} has no use"):
        load_config(None, {"regions": "quadrants", "classifier.kind": "knn"}, task)
    recorded = load_config(None, {"mixture.prior": 0.5}, task).resolved()
    assert load_config(recorded, task=task).resolved() == recorded
