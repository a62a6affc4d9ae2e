"""Run records, their re-computation, and the qualification of an installation."""
