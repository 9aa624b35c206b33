"""Files in and out.

reading     a path and its `options` become a `DataFile`, through the format that `registry` names
writing     a DataFile and a Resampling become a file, and its `label_xml`
record      what an output says of itself for the next reading; `recording` makes it
arff, tables, libsvm    the formats
conversion, losses      the source's cells for another format, and what that cannot keep
dropping                a file without some of its labels
"""
