# The paper's experiment on its five KTH-TIPS classes.
dataset:
  name: kth-tips
  classes: [aluminium_foil, brown_bread, corduroy, cotton, cracker]
  resize: [200, 200]
regions: quadrants
features: {kind: sobel-covariance, patch: 40, step: 5}
mixture: {fit: em, components: 5, start: ordered, regularisation: 1.0e-6}
measure: {kind: spd, order: sorted}
classifier: {kind: knn, neighbours: 5}
splits: {train: 0.8, repeats: 20, seed: 0}
