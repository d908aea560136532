import shlex

import pytest
from typer.main import get_command

from gmmtex.cli.help import EXAMPLES, GROUPS
from gmmtex.cli.main import app
from gmmtex.errors import suggest


def test_the_help_lists_every_command_in_its_group(cli):
    assert set(get_command(app).commands) == set(EXAMPLES)
    listing = cli("--help").out
    places = [listing.index(f"\n{line}") for t, g in GROUPS.items() for line in (t, *(f"  {n} " for n in g))]
    assert places == sorted(places)


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_command_shows_an_example_with_options_that_it_has(cli, name):
    assert EXAMPLES[name] in cli(name, "--help").out
    words = shlex.split(EXAMPLES[name])[1:]
    own = cli(*words[: 2 if name == "density" else 1], "--help").out.replace(EXAMPLES[name], "")
    assert all(word in own for word in words if word.startswith("--"))


def test_only_a_near_name_is_suggested():
    assert "Did you mean" not in suggest("crop", ["groups", "resize"])
    assert "Did you mean 'kth-tips'" in suggest("KTH", ["uiuc", "kth-tips"])
