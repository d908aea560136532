"""What a reader must know of a run: its figure, what that rests on, and any reason to doubt it."""

from collections.abc import Iterator, Mapping
from typing import Any

from gmmtex.errors import counted, listed
from gmmtex.experiments.results import Results
from gmmtex.report.tables import percent, percent_range, print_table, printable

FEW_GROUPS = 5
NOTABLE_GAP = 0.05
LOW_ACCURACY = 0.85


def print_results(runs: Mapping[str, Results]) -> None:
    header = ["run", "classes", "images", "groups", "splits", "accuracy %", "95% interval"]
    rows = []
    for title, run in runs.items():
        sizes = len(run.classes), run.data.images, run.data.groups or "", len(run.accuracy.splits)
        rows.append([title, *sizes, run.accuracy, percent_range(run.interval)])
    print_table(header, rows)
    for title, run in runs.items():
        timed = f"{yardsticks(run)} It took {sum(run.seconds.values()):.1f} s."
        for line in timed, *doubts(run), *suggestions(run.config, run.accuracy.mean):
            print(printable(f"{title}: {line}" if len(runs) > 1 else line))


def suggestions(config: Mapping[str, Any], accuracy: float) -> Iterator[str]:
    """What may do better, if the default features fare badly."""
    if accuracy < LOW_ACCURACY and config.get("features", {}).get("kind") == "invariant":
        yield "For photographs of materials, objects or scenes, `--config pretrained` often does much better."


def basis(results: Results) -> str:
    """What the figure rests on."""
    data, protocol, n_splits = results.data, results.protocol, len(results.accuracy.splits)
    classes = counted(len(data.classes), "class", "classes")
    splits = f"the mean of {n_splits:,} splits" if n_splits > 1 else "one split"
    if not protocol:
        return f"It is {splits} of {counted(data.images, 'image')} in {classes}."
    tested = counted(protocol.images_tested, "test image")
    specimens = f"of {counted(protocol.groups_tested, 'specimen')} (groups of related images)"
    if protocol.groups_tested == protocol.images_tested:
        specimens = "each counted as a specimen of its own"
        tested += ","
    return (
        f"It rests on {tested} {specimens}. It is {splits} of {counted(data.images, 'image')} in {classes}, "
        f"with {round(protocol.train):,} to train on."
    )


def yardsticks(results: Results) -> str:
    return (
        f"Balanced accuracy is {percent(results.balanced_accuracy)}%; "
        f"always naming the commonest class gives {percent(results.baseline)}%."
    )


def doubts(results: Results) -> Iterator[str]:
    """Each reason why new images may fare worse than the figure says, the gravest first."""
    accuracy, protocol, classes = results.accuracy, results.protocol, results.classes
    if protocol and protocol.related:
        yield (
            f"The training images hold a copy or relative of {counted(protocol.related, 'test image')}, "
            "so new specimens may fare worse."
        )
    elif results.data.grouped is False:
        yield "The splits are by image, so one specimen may be on both sides. New specimens may fare worse."
    if (results.interval or [accuracy.mean])[0] <= results.baseline:
        yield "The accuracy is not clearly better than always naming the commonest class."
    if untested := [
        name + f" ({c.untested})" * bool(c.untested) for name, c in classes.items() if c.recall is None
    ]:
        yield f"Not tested: {listed(untested)}."
    recalls = {name: c.recall for name, c in classes.items() if c.recall is not None}
    if recalls and results.balanced_accuracy < accuracy.mean - NOTABLE_GAP:
        worst = min(recalls, key=recalls.__getitem__)
        yield f"Large classes flatter the figure: {worst} is found {percent(recalls[worst])}% of the time."
    if few := [name for name in recalls if (classes[name].groups or FEW_GROUPS) < FEW_GROUPS]:
        yield f"Fewer than {FEW_GROUPS} specimens stand for {listed(few)}. More would make the figure surer."
    if len(accuracy.splits) == 1:
        yield "With one split, the interval holds for these training images only."
    if results.calibration and results.calibration.confidence > accuracy.mean + NOTABLE_GAP:
        yield f"The confidences are too high: their mean is {percent(results.calibration.confidence)}%."
    if results.data.skipped:
        yield f"The figure leaves out {counted(len(results.data.skipped), 'image')} that could not be used."
