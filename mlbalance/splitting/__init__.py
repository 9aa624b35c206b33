"""Stratified parts and folds.

splitter         what the command is asked for
train_test, api  the same for Python's `split` and `MultiLabelKFold`
parts            the parts that come of it, and their warnings
stratify         the one way into the search, which is `exchange` on `tallies`
folder           the files that a split writes
earlier_folder   those files, read back for `--extend`
extension        the rows whose part an earlier split has settled
"""
