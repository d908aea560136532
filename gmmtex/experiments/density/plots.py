"""The experiments' figures, drawn from plain arrays."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from gmmtex.arrays import Floats, Indices


def error_plot(labels: Sequence[str], errors: Floats, seconds: Floats) -> Figure:
    """Each method's IPE over the targets, beside its time. Both arrays are (methods, targets)."""
    figure = Figure((10, 5.5), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True, width_ratios=(2, 1))
    rows = np.arange(len(labels))
    left.plot(errors, rows, "|", color="C0", alpha=0.4)
    left.plot(errors.mean(axis=1), rows, "o", color="black")
    left.axvline(errors[0].mean(), color="black", linewidth=0.6)
    left.set_yticks(rows, labels)
    left.set(xlabel="IPE of each target, and the mean", xlim=(0, None))
    left.invert_yaxis()
    right.barh(rows, 1000 * seconds.mean(axis=1), log=True)
    right.set(xlabel="Time to fit (ms)")
    return figure


def line_fits(edges: Sequence[Floats], truth: Floats, densities: dict[str, Floats]) -> Figure:
    """Each estimate over the target."""
    figure = Figure((9, 1.5 * len(densities)), layout="constrained")
    middles = (edges[0][1:] + edges[0][:-1]) / 2
    panels = figure.subplots(len(densities), sharex=True, sharey=True)
    for axes, (label, density) in zip(panels, densities.items(), strict=True):
        axes.fill_between(middles, truth, color="0.82", label="target")
        axes.plot(middles, density, linewidth=1.2, label=label)
        axes.set(ylabel="Density")
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure


def density_maps(edges: Sequence[Floats], densities: dict[str, Floats], unit: str) -> Figure:
    """Densities indexed by (x, y), on the colour scale of the first."""
    figure, panels = _panels(list(densities))
    scale = PowerNorm(0.5, 0, next(iter(densities.values())).max())
    for axes, density in zip(panels, densities.values(), strict=True):
        picture = axes.pcolormesh(*edges, density.T, norm=scale, cmap="Blues")
    figure.colorbar(picture, ax=panels, label=unit, shrink=0.7)
    return figure


def point_clouds(clouds: dict[str, Floats]) -> Figure:
    """Points (m, 2), within the first set's range."""
    figure, panels = _panels(list(clouds))
    for axes, points in zip(panels, clouds.values(), strict=True):
        axes.plot(*points.T, ".", markersize=3, markeredgewidth=0)
        axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    return figure


def latent_plot(digits: Indices, models: dict[str, tuple[Floats, Floats]]) -> Figure:
    """For each model, the digits' two-dimensional codes (m, 2) above 32 images (32, 64) from its prior."""
    figure = Figure((5 * len(models), 7), layout="constrained")
    panels = figure.subplots(2, len(models), height_ratios=(2, 1))
    for (above, below), (label, (codes, images)) in zip(panels.T, models.items(), strict=True):
        points = above.scatter(*codes.T, c=digits, cmap="tab10", vmin=-0.5, vmax=9.5, s=12)
        above.set(title=f"{label}: held-out codes")
        framed = np.pad(images.reshape(4, 8, 8, 8), [(0, 0), (0, 0), (1, 1), (1, 1)])
        below.imshow(framed.swapaxes(1, 2).reshape(40, 80), cmap="gray_r", vmin=0, vmax=1)
        below.set(title="Decoded draws from the prior", xticks=[], yticks=[])
    figure.colorbar(points, ax=panels[0], ticks=range(10), label="Digit")
    return figure


def _panels(titles: Sequence[str]) -> tuple[Figure, list[Axes]]:
    """Five or six panels in two rows, with shared axes. Of five, the first has its column to itself."""
    figure = Figure((10, 6.2), layout="constrained")
    slots = list(figure.subplots(2, 3, sharex=True, sharey=True).ravel())
    if len(titles) == 5:
        slots.pop(3).remove()
    for axes, title in zip(slots, titles, strict=True):
        axes.set_title(title, fontsize=10)
        axes.tick_params(labelbottom=True, labelleft=True, labelsize=8)
    return figure, slots
