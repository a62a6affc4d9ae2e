"""The pages, plots and terminal text of a DIF analysis."""
