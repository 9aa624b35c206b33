"""The resamplers. `methods` has a file for each, `shared` their parts, and `registry` the list."""
