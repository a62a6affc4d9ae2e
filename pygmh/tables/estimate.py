"""What every estimator returns."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
import scipy

from pygmh._base.arrays import Flags, Floats, ratio
from pygmh._base.errors import require_choice, require_probability
from pygmh.tables.kernels.batched import STRATUM
from pygmh.tables.kernels.effects import Effects
from pygmh.tables.labelled import LabelledTable
from pygmh.tables.results import TidyResult, size_entries

Scale: TypeAlias = Literal["ratio", "difference", "probability"]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Estimate(TidyResult):
    """Row 1, the treatment, against row 2, the control.

    Attributes:
        estimate: NaN if it is undefined or withheld.
        standard_error: For a ratio, the standard error of its logarithm.
        method: The estimator that was asked for.
        direction: What is compared with what, in the table's own labels.
        reason: Why the estimate or its interval is missing, if it is.

    Examples:
        >>> import pygmh
        >>> result = pygmh.common_odds_ratio([[16, 11], [5, 20]])
        >>> [round(x, 4) for x in (result.estimate, *result.confidence_interval())]
        [5.8182, 1.6755, 20.2034]
    """

    estimate: float
    standard_error: float
    method: str
    direction: str
    reason: str
    table: LabelledTable
    measure: str
    label: str
    _scale: Scale
    _contributing: Flags
    """The strata that the estimate rests on."""
    _of_each_stratum: Callable[[], Effects]

    def confidence_interval(
        self, confidence_level: float = 0.95, *, method: str = "wald"
    ) -> tuple[float, float]:
        """The Wald interval: for a ratio on the log scale, and for a probability on the logit.

        Both ends are NaN where the ratio is 0 or infinite, or the variance is estimated as 0.
        Only a risk difference has other methods.
        """
        require_choice("method", method, ["wald"])
        effect = Effects(np.array(self.estimate), np.array(self.standard_error))
        low, high = self._wald(effect, confidence_level)
        return float(low), float(high)

    def by_stratum(self, confidence_level: float = 0.95) -> pd.DataFrame:
        """Each stratum's own estimate and Wald interval."""
        effect = self._of_each_stratum()
        low, high = self._wald(effect, confidence_level)
        return pd.DataFrame(
            {
                "stratum": pd.Index(self.table.strata.levels, tupleize_cols=False),
                "n": self.table.people_by(STRATUM),
                "estimate": effect.estimate,
                "low": low,
                "high": high,
            }
        )

    def tidy_row(self, confidence_level: float = 0.95) -> dict[str, Any]:
        low, high = self.confidence_interval(confidence_level)
        return {
            "measure": self.measure,
            "label": self.label,
            "estimate": self.estimate,
            "standard_error": self.standard_error,
            "low": low,
            "high": high,
            "confidence_level": confidence_level,
            "direction": self.direction,
            "note": self.reason,
            **size_entries(self.table, self._contributing),
        }

    def _wald(self, effect: Effects, confidence_level: float) -> tuple[Floats, Floats]:
        value, error = effect
        reach = quantile(self.table, confidence_level) * np.where(error > 0, error, math.nan)
        if self._scale == "ratio":
            with np.errstate(over="ignore"):  # An end beyond 1e308 is infinite.
                return value * np.exp(-reach), value * np.exp(reach)
        if self._scale == "probability":
            reach = ratio(reach, value * (1 - value))
            log_odds = scipy.special.logit(value)
            return scipy.special.expit(log_odds - reach), scipy.special.expit(log_odds + reach)
        return np.maximum(value - reach, -1), np.minimum(value + reach, 1)


def quantile(table: LabelledTable, confidence_level: float) -> float:
    """How many standard errors an interval reaches to each side."""
    require_probability("confidence_level", confidence_level)
    if table.sampling is not None:
        return table.sampling.design.quantile(confidence_level)
    return -float(scipy.special.ndtri((1 - confidence_level) / 2))
