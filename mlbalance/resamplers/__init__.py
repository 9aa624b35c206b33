"""The resampling methods, one in each file, and what they share."""
