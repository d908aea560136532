import io
import json

from gmmtex.report.predictions import Skipped, stream_predictions
from gmmtex.report.tables import latex_table, markdown_table, percent_range, print_table, write_csv
from tests.textures import rows_of


def test_names_never_become_formulas_but_numbers_stay_numbers(tmp_path):
    cells = ["=1+1", "+x", "-x", "@x", "\t=x", " =x", 'a,"b"\nc', "é", -1.5]
    write_csv(tmp_path / "t.csv", ["cell"], [[cell] for cell in cells])
    expected = ["'=1+1", "'+x", "'-x", "'@x", "'\t=x", "' =x", 'a,"b"\nc', "é", "-1.5"]
    assert [row["cell"] for row in rows_of(tmp_path / "t.csv")] == expected


def test_names_stay_text_in_latex_markdown_and_terminals(capsys):
    assert r"\textbackslash{}input\{x\} \& 5\% a\_b \\" in latex_table(["h"], [[r"\input{x} & 5% a_b"]])
    assert r"| a\|b \<i\> |" in markdown_table(["h"], [["a|b\n<i>"]])
    print_table(["h"], [["[bold]x[/nothing]\x1b[2J"]])
    assert r"[bold]x[/nothing]\x1b[2J" in capsys.readouterr().out


def test_an_interval_is_rounded_outwards():
    assert percent_range((0.99249, 0.99971)) == "99.2 to 100.0"


def test_a_class_never_takes_the_place_of_another_column():
    header, rows = ["path", "grass", "path", "skipped"], [["a.png", 0.5, 0.3, 0.2], Skipped("b.png", "cut")]
    stream_predictions(stream := io.StringIO(), header, [rows], as_json=True, with_reasons=True)
    used, skipped = map(json.loads, stream.getvalue().splitlines())
    assert used == {"path": "a.png", "grass": 0.5, "class_path": 0.3, "class_skipped": 0.2, "skipped": None}
    assert skipped == dict.fromkeys(used) | {"path": "b.png", "skipped": "cut"}
