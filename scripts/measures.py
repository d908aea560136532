"""Every measure on the paper's five-class sets, by accuracy and time: `python -m scripts.measures`."""

from pathlib import Path
from typing import Any

from gmmtex.cli.terminal import attach, report_error
from gmmtex.config.files import load_config
from gmmtex.errors import Unavailable
from gmmtex.experiments.comparison import compare
from gmmtex.measures.kinds import MEASURES
from gmmtex.report.comparison import print_comparison, write_comparison
from gmmtex.runtime.cache import Cache
from gmmtex.runtime.storage import output_folder

ROWS: dict[str, dict[str, Any]] = {
    "spd, sorted": {},
    "spd, matched": {"measure.order": "matched"},
    "spd, one component (Calvo–Oller)": {"mixture.components": 1},
    **{name: {"measure.kind": name} for name in MEASURES if name not in ("spd", "sr-emd")},
    "sr-emd, lie-group": {"measure.kind": "sr-emd", "measure.ground": "lie-group"},
    "sr-emd, product": {"measure.kind": "sr-emd", "measure.ground": "product"},
}
WARM_UP = {"splits.repeats": 1, "dataset.resize": [100, 100], "features.patch": 40, "features.step": 2}


def main() -> None:
    attach()
    with output_folder(Path("results/published/measures"), "measures", overwrite=True) as output:
        for source in "kth", "uiuc":
            two_classes = {"dataset.classes": (load_config(source).dataset.classes or ())[:2]}
            small = {label: load_config(source, row | WARM_UP | two_classes) for label, row in ROWS.items()}
            configs = {label: load_config(source, row) for label, row in ROWS.items()}
            try:
                compare(small, n_jobs=-1, cache=Cache())  # so that no row's time includes compiling
                variants = compare(configs, n_jobs=-1, cache=Cache())
                write_comparison(variants, output.draft, source)
                print_comparison(variants)
            except Unavailable as error:
                report_error(str(error))


if __name__ == "__main__":
    main()
