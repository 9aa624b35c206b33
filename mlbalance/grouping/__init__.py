"""The rows that belong together, for every command. The manual has the rules.

together       the options, and what every command asks: which rows are bound, and which leaked
ids            each row's group, from a column or from a caller's list
likely_groups  the columns that seem to be groups, by their name or by their values
duplicates     the rows that agree in a text, in a file name or in all their features
texts          which columns hold such texts and file names
chance         whether equal features are a coincidence
similar        near duplicates, by the cosine of their features
hashes         one number for each cell, row or text, which is equal for exact duplicates
partitions     rows numbered by their group, and how groups are joined
auditing       `audit`: what all this amounts to in each file
listing        some of the rows that an audit found, for its report
review         the lines in which a person judges what `audit` or `suspects` found
identity       what stays with a row: its id, and its cells other than the labels
matching       which rows of a data set are those of an earlier one
repeats        the stricter rule by which `convert --drop-duplicates` deletes
"""
