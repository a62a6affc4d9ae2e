"""Any number of a table by name, such as `gmh hypothesis=row_means: statistic`.

Others are `risk_difference interval=mn: low`, `margin_test margin=-0.1 alternative=greater: pvalue`
and `zelen: pvalue`.

The R scripts and the reference files name their values this way, so one lookup compares them all.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from pygmh.tables.build.any_form import TableLike, as_table
from pygmh.tables.contrasts import UnorderedLevelsError
from pygmh.tables.diagnostics import breslow_day_test, mantel_fleiss, zelen_test
from pygmh.tables.estimators import (
    common_odds_ratio,
    common_risk_difference,
    common_risk_ratio,
    cumulative_odds_ratio,
    mann_whitney_probability,
)
from pygmh.tables.gmh import gmh_test
from pygmh.tables.mh import mh_test

TOLERANCE = 1e-9


def _margin_test(table: TableLike, method: str = "mh", margin: float = 0, **options: str) -> Any:
    return common_risk_difference(table, method=method).test(float(margin), **options)


_CALLS: dict[str, Callable[..., Any]] = {
    "gmh": gmh_test,
    "mh": mh_test,
    "mh_exact": partial(mh_test, exact=True),
    "odds_ratio": common_odds_ratio,
    "risk_ratio": common_risk_ratio,
    "risk_difference": common_risk_difference,
    "margin_test": _margin_test,
    "cumulative_odds_ratio": cumulative_odds_ratio,
    "mann_whitney": mann_whitney_probability,
    "zelen": zelen_test,
    "breslow_day": breslow_day_test,
    "mantel_fleiss": mantel_fleiss,
}


class Quantities:
    def __init__(self, table: TableLike) -> None:
        # Other programs take row 1 as the treatment and column 1 as the event, whatever the label.
        self.table = replace(as_table(table), needs_event=False, needs_treatment=False)
        self._results: dict[str, Any] = {}

    def __getitem__(self, name: str) -> float:
        call, field = name.split(": ")
        what, *pairs = call.split()
        words = dict(pair.split("=") for pair in pairs)
        options = {
            key: {"true": True, "false": False}.get(word, word) for key, word in words.items()
        }
        try:
            return self.value(what, options, field)
        except UnorderedLevelsError:
            return math.nan

    def value(self, what: str, options: Mapping[str, Any], field: str) -> float:
        interval = {"method": options["interval"]} if "interval" in options else {}
        options = {name: value for name, value in options.items() if name != "interval"}
        call = f"{what} {options}"
        if call not in self._results:
            self._results[call] = _CALLS[what](self.table, **options)
        result = self._results[call]
        if field in ("low", "high"):
            return float(result.confidence_interval(**interval)[field == "high"])
        return float(result if field == "value" else getattr(result, field))


def absolute_tolerance(name: str) -> float:
    """Rounding turns an exact zero into a speck, but a tiny p-value is no speck."""
    return 1e-300 if "pvalue" in name or name.startswith("p_") else 1e-12


def is_same(name: str, ours: float, theirs: float) -> bool:
    close = math.isclose(ours, theirs, rel_tol=TOLERANCE, abs_tol=absolute_tolerance(name))
    return close or (math.isnan(ours) and math.isnan(theirs))
