# The paper's experiment on its five UIUC classes.
dataset:
  name: uiuc
  classes: [T04_wood1, T07_water, T08_granite, T09_marble, T10_floor1]
regions: quadrants
features: {kind: sobel-covariance, patch: 128, step: 16}
mixture: {fit: em, components: 5, start: ordered, regularisation: 1.0e-6}
measure: {kind: spd, order: sorted}
classifier: {kind: knn, neighbours: 5}
splits: {train: 0.8, repeats: 20, seed: 0}
