"""Classifiers outside Python: they get the folds as files, and give a file of scores."""
