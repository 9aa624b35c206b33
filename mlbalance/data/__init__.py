"""A data set in memory, and what is made from one. Nothing here knows a file format.

dataset       features and labels with their names
resampling    the rows that a method keeps and adds, and `synthesis`, the one way to make a row
weighting     weights in place of new rows
text          text as features, for --text
alignment     a second data set in the first one's columns
"""
