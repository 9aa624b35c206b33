"""How well a model's scores match the truth, and the thresholds that turn them into labels.

pairing       which scores belong to which label, and to which row
scored        the result of that: the truth beside its scores, which have a `scale`
thresholds    `Thresholds`, which `tuner` chooses for F, and `floors` for a precision or recall
metrics       sums over the rows of `predictions`, which `evaluate` pools over its folds
report        `score`: those metrics, and each label's figures
estimator     `TunedThresholds`, which has the conventions in `scikit_learn`
"""
