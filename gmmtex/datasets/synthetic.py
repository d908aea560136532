"""Synthetic sets of two classes that differ in one trait, while every other trait varies at random."""

import numpy as np

from gmmtex.arrays import Floats, Indices, Pixels
from gmmtex.errors import InputError, suggest

TRAITS = (
    "texture",
    "orientation",
    "brightness",
    "contrast",
    "tint",
    "scale",
    "patch",
    "spot",
    "scratch",
    "smear",
)
"""`patch` is another texture on a twelfth of the image. The last three are flaws on about 1% or less."""


def made_set(trait: str, per_class: int, *, seed: int = 0, side: int = 160) -> tuple[list[Pixels], Indices]:
    """RGB images (side, side, 3) and their labels, 0 or 1, which the images show only in `trait`."""
    if trait not in TRAITS:
        raise InputError(f"trait: unknown value {trait!r}. {suggest(trait, TRAITS)}")
    rng, labels = np.random.default_rng(seed), np.arange(2 * per_class) % 2
    return [_image(trait, int(label), side, rng) for label in labels], labels


def _image(trait: str, label: int, side: int, rng: np.random.Generator) -> Pixels:
    def level(name: str) -> float:
        """Near one end of 0 to 1 for the class's trait, and anywhere in that range for the others."""
        return float(0.75 * label + 0.25 * rng.random() if name == trait else rng.random())

    angle = np.pi / 2 * level("orientation")
    pattern = _cloth(side, angle, 18 * 1.5 ** level("scale"), rng, ridged=trait == "texture" and label == 1)
    if label:
        pattern = _with_mark(trait, pattern, angle, rng)
    grey = 100 + 50 * level("brightness") + 16 * 1.7 ** level("contrast") * pattern
    tint = 1 + 0.16 * (level("tint") - 0.5) * np.array([1, -0.2, -1.6])
    noisy = grey[..., None] * tint + rng.normal(size=(side, side, 3))
    return np.rint(noisy).clip(0, 255).astype(np.uint8)


def _cloth(side: int, angle: float, period: float, rng: np.random.Generator, *, ridged: bool) -> Floats:
    """Noise drawn out along `angle`, with a variance of 1. Ridges change its shape more than its spectrum."""
    y, x = np.fft.fftfreq(side)[:, None], np.fft.rfftfreq(side)
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    radius = np.hypot(2 * along, across)
    spectrum = np.fft.rfft2(rng.normal(size=(side, side))) * radius * np.exp(-radius * period)
    pattern = np.fft.irfft2(spectrum, (side, side))
    pattern = pattern + 0.5 * np.abs(pattern) if ridged else pattern
    return (pattern - pattern.mean()) / pattern.std()


def _with_mark(trait: str, pattern: Floats, angle: float, rng: np.random.Generator) -> Floats:
    """The pattern with the trait's local mark at a random place, if it has one."""
    side = len(pattern)
    y, x = np.indices(pattern.shape) - rng.uniform(0.2 * side, 0.8 * side, (2, 1, 1))
    if trait == "patch":
        return np.where(np.hypot(x, y) < 0.163 * side, _cloth(side, angle + 1, 22, rng, ridged=True), pattern)
    if trait == "spot":
        return np.where(np.hypot(x, y) < 5, -4.5, pattern)
    if trait == "smear":
        return pattern * (1 - np.exp(-((np.hypot(x, y) / 11) ** 4)))
    if trait == "scratch":
        turned = (x + 1j * y) * np.exp(1j * rng.uniform(0, np.pi))
        return pattern + 4 * np.exp(-((turned.real / 25) ** 4) - turned.imag**2)
    return pattern
