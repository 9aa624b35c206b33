"""A table and what its columns are, for files and DataFrames alike.

table         one Arrow table, and a description of each column
inference     the one place that decides a column's type, and so turns a table into features
number_text   when text is a number, and when taking it for one would lose something
non_features  identifiers, copies of the labels and our weights, in ARFF too
new_cells     the cells of a new row
paths         values within a column's lists and objects
cells         between Arrow's arrays and numbers or text

Arrow is slow to import, so `table`, `non_features` and `paths` do without it, and the rest of the
package imports the others only when it has a table.
"""
