"""Generalized Mantel-Haenszel statistics and differential item functioning."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from pygmh.dif.detect import detect_dif as detect_dif

# Each name is imported when it is first used, so that `pygmh --help` need not wait for pandas.
_HOMES = {
    "DifResult": "dif.presentation",
    "InputError": "errors",
    "LabelledTable": "tables.table",
    "breslow_day_test": "tables.diagnostics",
    "common_odds_ratio": "tables.estimators",
    "common_risk_difference": "tables.estimators",
    "common_risk_ratio": "tables.estimators",
    "detect_dif": "dif.detect",
    "explain": "report.explain",
    "gmh_test": "tables.gmh",
    "long_responses": "dif.long",
    "mantel_fleiss": "tables.diagnostics",
    "mh_test": "tables.mh",
    "monte_carlo_test": "tables.monte_carlo",
    "stratified_table": "tables.from_data",
    "summarize_table": "tables.summary",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'pygmh' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"pygmh.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(_HOMES)
