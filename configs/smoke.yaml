# A run of a second or two that passes through every stage of the paper's method.
dataset:
  name: kth-tips
  classes: [corduroy, cracker]
  resize: [100, 100]
regions: quadrants
features: {kind: sobel-covariance, patch: 20, step: 3}
mixture: {fit: em, components: 2, regularisation: 1.0e-6}
measure: {kind: spd, order: sorted}
classifier: {kind: knn, neighbours: 5}
splits: {train: 5, repeats: 2, seed: 0}
