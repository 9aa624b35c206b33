"""What the commands show and export: tables, plots, JSON, CSV and LaTeX."""
