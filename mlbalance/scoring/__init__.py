"""How well a model's scores match the truth, and the thresholds that turn them into labels.

matching, row_ids    which scores belong to which label, and to which row
scored        the result of that: the truth beside its scores
thresholds    `Thresholds`, which `tuner` chooses for F, and `floors` for a precision or recall
report        `score`: the metrics, and each label's figures
estimator     `TunedThresholds`, which has the conventions in `scikit_learn`
metrics, predictions    the same metrics as sums over rows, which `evaluate` pools over its folds
"""
