# The paper's experiment on its five UMD classes.
dataset:
  name: umd
  classes: ["2", "3", "8", "9", "12"]
regions: quadrants
features: {kind: sobel-covariance, patch: 256, step: 32}
mixture: {fit: em, components: 5, start: ordered, regularisation: 1.0e-6}
measure: {kind: spd, order: sorted}
classifier: {kind: knn, neighbours: 5}
splits: {train: 0.8, repeats: 20, seed: 0}
