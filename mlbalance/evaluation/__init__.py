"""Does resampling help? Folds, classifiers, baselines, significance tests and the verdict."""
