"""One file for each command. `resample` makes those of all resamplers from their classes."""
