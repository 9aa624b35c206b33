"""How well a model's scores match the truth, and the thresholds that turn them into labels.

pairing       which scores belong to which label, and to which row
scored        the result of that: the truth beside its scores, which have a `scale`
thresholds    `Thresholds`, which `tuner` chooses for F, and `floors` for a precision or recall
decisions     the labels that each row gets
metrics       sums over the rows of `predictions`, which `evaluate` pools over its folds
reporter      those metrics on a matrix of any size, as a `report`
assessment    the same with `jackknife` intervals, `top_k` metrics and `confusions`
comparison    whether one model's assessment is better than another's
api           `score` and `compare`
estimator     `TunedThresholds`, which has the conventions in `scikit_learn`
"""
