"""Wrong labels: finding them, and putting a person's corrections back. See docs/suspects.md.

evidence      what the teacher, and the user's model, make of each cell without having seen it
calibration   the chance of each label, from that evidence
hierarchy     what a declared hierarchy makes certain, and what it would list twice
ranking       the cells that those chances contradict most: `suspects`
spreadsheets  a review as a spreadsheet has saved it
judgements    what a person has typed in it
lookup        which cells of the data that means
corrections   the data with those labels: `correct`
"""
