"""Pages, plots and worked calculations. They show results and compute none."""
