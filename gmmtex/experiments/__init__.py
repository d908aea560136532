"""Cross-validation over an estimator: runs, comparisons, Table 1 and the demo."""
