# The default recipe, which `evaluate` and `train` use when they are given no config.
regions: whole
features: {kind: invariant}
mixture: {fit: anchored}
measure: {kind: log-euclidean}
classifier: {kind: kernel-ridge}
splits: {train: 0.8, repeats: 10, seed: 0}
