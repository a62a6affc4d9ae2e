"""R from Python: conversions, and side-by-side comparisons. No analysis needs any of it."""

from pygmh.r.compare import compare_dif, compare_table
from pygmh.r.convert import from_r, to_r
from pygmh.r.session import RUnavailableError, is_available

__all__ = ["RUnavailableError", "compare_dif", "compare_table", "from_r", "is_available", "to_r"]
