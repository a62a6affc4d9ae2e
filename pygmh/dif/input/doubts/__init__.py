"""Four questions about values that the user has not declared. `docs/methods.md` has the rules."""
