import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from gmmtex.experiments.flaw_metrics import PixelCounts, auroc


def test_image_auroc_counts_ties_as_half():
    good, flawed = [1, 2, 2, 5], [2, 3, 6]
    assert auroc(good, flawed) == pytest.approx(roc_auc_score([0] * 4 + [1] * 3, good + flawed))
    assert auroc(good, []) is None


def test_pixel_figures_match_a_sweep_of_thresholds():
    rng, regions = np.random.default_rng(0), np.zeros((2, 40, 40), int)
    regions[0, 2:5, 2:5], regions[0, 15:35, 15:35] = 1, 2
    heats = np.maximum(rng.normal(size=regions.shape) + np.choose(regions, [0, 0.5, 2]), 0)
    counts = PixelCounts.of(heats[0], regions[0] > 0) + PixelCounts.of(heats[1], None)
    assert counts.auroc == pytest.approx(roc_auc_score(regions.ravel() > 0, heats.ravel()), abs=1e-3)
    thresholds = np.quantile(heats[regions == 0], np.linspace(0.7, 1, 600))
    overlaps = [
        (heats[regions == region] > threshold).mean() for threshold in thresholds for region in (1, 2)
    ]
    assert counts.aupro == pytest.approx(np.mean(overlaps), abs=5e-3)
    assert PixelCounts.of(heats[1], None).aupro is None
