"""What a table's columns are, for files and DataFrames alike.

inference    the one place that decides a column's type
non_features identifiers, copies of the labels and our weights, in ARFF too
number_text  when text is a number, and when taking it for one would lose something
column       that decision, and the cells that it gives new rows
alignment    a second data set in the first one's columns
paths        values within a column's lists and objects
text         text as features, for --text
cells        between Arrow's arrays and numbers or text

Arrow is slow to import, so the rest of the package imports these only when it has a table.
`alignment`, `non_features`, `paths` and `text` do without Arrow.
"""
