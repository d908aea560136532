# The paper's method on all 25 UIUC classes, with the usual 20 training images each.
dataset:
  name: uiuc
regions: quadrants
features: {kind: sobel-covariance, patch: 128, step: 16}
mixture: {fit: em, components: 5, start: ordered, regularisation: 1.0e-6}
measure: {kind: spd, order: sorted}
classifier: {kind: knn, neighbours: 5}
splits: {train: 20, repeats: 10, seed: 0}
