"""The formats that are one Arrow table: delimited, json, parquet, and fasttext and coco.

A format's `read` parses its file to a `Table`. `to_dataset` finds the labels (`label_lookup`) and
describes the other columns. `output` applies a `Resampling` to the table, a block at a time, and
the format's `writer` encodes the blocks.
"""
