"""The commands in their groups, each with an example."""

from typing import Any

from typer.core import TyperGroup

GROUPS = {
    "Your images": {
        "demo": "",
        "evaluate": "photos/ --train 10",
        "train": "photos/ --out model.gmmtex",
        "predict": "model.gmmtex new/ --csv labels.csv",
        "similar": "model.gmmtex new/sample.jpg",
        "explore": "unsorted/ --clusters 8",
    },
    "Experiments": {
        "run": "configs/kth.yaml --set mixture.components=3",
        "compare": "kth --vary measure.kind=spd,kl-wa",
        "table1": "--datasets kth-tips,uiuc",
        "download": "kth-tips",
        "density": "table --targets 10",
    },
    "The paper's stages": dict.fromkeys(
        ("split", "extract", "fit", "embed", "distances", "classify"), "kth --out arrays"
    ),
    "Upkeep": {"show": "results/kth", "cache": "clear"},
}
EXAMPLES = {
    name: f"gmmtex {name} {rest}".strip() for group in GROUPS.values() for name, rest in group.items()
}


class Grouped(TyperGroup):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        for name, command in self.commands.items():
            command.epilog = f"\b\nExample:\n  {EXAMPLES[name]}"

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, names in GROUPS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(name.ljust(9), self.commands[name].get_short_help_str(80)) for name in names]
                )
