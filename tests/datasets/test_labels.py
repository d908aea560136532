import pytest

from gmmtex.errors import InputError
from tests.datasets.reading import collect, group_of, label_of, save
from tests.textures import texture

ROWS = [
    ("a/0.png", "chêne", "p1"),
    ("a/1.png", "chêne", "p1"),
    ("b/2.png", "007", "p2"),
    ("b/3.png", "007", ""),
]


def table(header="path,label,group", row="{0},{1},{2}", end="\n"):
    return end.join([*filter(None, [header]), *(row.format(*cells) for cells in ROWS), ""])


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("labelled")
    for seed, (name, *_) in enumerate(ROWS):
        save(root / name, texture("grain", seed))
    return root


def read(root, tmp_path, content, **settings):
    (file := tmp_path / "labels.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return collect(root, labels=file, **settings)


@pytest.mark.parametrize(
    "content",
    [
        table(),
        table(end="\r\n").encode("utf-8-sig"),
        table(end="\r").replace(",", ";").encode("cp1252"),
        table().replace(",", "\t").encode("utf-16"),
        "sep=;\nMy planks;;\n;;\n" + table().replace(",", ";") + ";;\nTotal;4;\n",
        table(",Specimen ID,Class,File name,Notes", '5, {2} ,"{1}",{0},"wet, then dry"'),
        table(row="C:\\photos\\{0},{1},{2}").replace("/", "\\").replace(".png", ".PNG"),
        table("id,label,group").replace("a/", "").replace("b/", "").replace(".png", ""),
        table("Bild,Holzart,group") + table("Bild,Holzart,group"),
    ],
    ids=range(9),
)
def test_a_sheet_reads_alike_however_it_was_saved(root, tmp_path, content):
    collection = read(root, tmp_path, content)
    assert label_of(collection) == {name: label for name, label, _ in ROWS}
    assert (collection.n_groups, group_of(collection)["a/0.png"]) == (3, group_of(collection)["a/1.png"])


def test_columns_may_be_unnamed_named_otherwise_or_absent(root, tmp_path):
    assert read(root, tmp_path, table(None, "{0},{1}")).classes == ["007", "chêne"]
    assert read(root, tmp_path, table("path,label,Plank"), groups="plank").n_groups == 3
    by_folder = read(root, tmp_path, table("path,group", "{0},{2}"))
    assert (by_folder.classes, by_folder.n_groups) == (["a", "b"], 3)


def test_images_without_a_label_are_left_out_and_counted(root, tmp_path):
    assert [*read(root, tmp_path, table().replace("3.png,007", "3.png,#N/A")).left_out.values()] == [
        ["b/3.png"]
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (table().replace("a/0", "a/9"), r"lacks: a/9\.png \(line 2\)"),
        (table() + "a/0.png,007,p1\n", "lines 2 and 6 differ"),
        (table().replace("chêne", "Chêne", 1), "'Chêne' on line 2 and 'chêne' on line 3"),
        (table("path,wood,plank"), "which column"),
        (table().replace("chêne", '"chêne', 1), "quote"),
        (b"PK\3\4\0\0\0\x81", "not text"),
        ("", "no column of image files"),
    ],
    ids=range(7),
)
def test_a_doubtful_sheet_is_refused_with_the_cause(root, tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(root, tmp_path, content)
