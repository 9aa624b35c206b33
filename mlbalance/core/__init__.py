"""What every layer shares: sparse labels, measures, parameters, messages, and opening files."""
