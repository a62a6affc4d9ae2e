"""The pages and plots of simulation studies and of power."""
