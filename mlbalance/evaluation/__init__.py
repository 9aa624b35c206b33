"""Does resampling help? Folds, classifiers, metrics and significance tests."""
