"""`suspects`: the cells whose label is most likely wrong. docs/suspects.md explains the method.

evidence      what the teacher, and the user's model, make of each cell without having seen it
calibration   the chance of each label, from that evidence
hierarchy     what a declared hierarchy makes certain, and what it would list twice
ranking       the cells that those chances contradict most
"""
