"""One file for each method. registry.py lists them."""
