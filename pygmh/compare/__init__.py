"""Another program's results beside pygmh's."""
