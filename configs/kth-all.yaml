# The paper's method on all 10 KTH-TIPS classes, with the usual 40 training images each.
dataset:
  name: kth-tips
  resize: [200, 200]
regions: quadrants
features: {kind: sobel-covariance, patch: 40, step: 5}
mixture: {fit: em, components: 5, start: ordered, regularisation: 1.0e-6}
measure: {kind: spd, order: sorted}
classifier: {kind: knn, neighbours: 5}
splits: {train: 40, repeats: 10, seed: 0}
