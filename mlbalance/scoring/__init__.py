"""How well predicted labels and scores match the truth."""
