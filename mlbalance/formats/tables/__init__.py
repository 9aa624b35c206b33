"""CSV, TSV, JSON and Parquet. Each is parsed into a `Table`, and all share what follows.

to_dataset  a Table becomes a Dataset: `label_lookup` finds its labels, and `infer_type` the rest
edits       in the input's own format, a new row is its source's record with some cells replaced
conversion  in another format, rows are made from the source's cells and the Dataset
"""
