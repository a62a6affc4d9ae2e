"""What the estimators return: an estimate with its intervals."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
import scipy

from pygmh._base import text
from pygmh._base.arrays import Flags, Floats, ratio
from pygmh._base.errors import InputError, require_choice, require_probability
from pygmh.tables.kernels.batched import STRATUM
from pygmh.tables.kernels.differences import (
    INTERVALS,
    ratio_score_limits,
)
from pygmh.tables.kernels.effects import Effects
from pygmh.tables.labelled import LabelledTable, refuse_with_design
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
    _weights: Callable[[], Floats]
    """Of the contributing strata, on any scale."""

    def confidence_interval(
        self, confidence_level: float = 0.95, *, method: str = "wald"
    ) -> tuple[float, float]:
        """The Wald interval: for a ratio on the log scale, and for a probability on the logit.

        Both ends are NaN where the ratio is 0 or infinite, or the variance is estimated as 0.
        Only a risk ratio and a risk difference have other methods.
        """
        require_choice("method", method, ["wald"])
        effect = Effects(np.array(self.estimate), np.array(self.standard_error))
        low, high = self._wald(effect, confidence_level)
        return float(low), float(high)

    def by_stratum(self, confidence_level: float = 0.95) -> pd.DataFrame:
        """Each stratum's own estimate and Wald interval, and its share of the common estimate.

        The weights sum to 1. They are NaN where the common estimate is undefined or infinite.
        A stratum whose own ratio is infinite has a Mantel-Haenszel weight of 0, but still raises
        the common estimate.
        """
        weight = np.full(self.table.shape[STRATUM], math.nan)
        if math.isfinite(self.estimate):
            weights = self._weights()
            weight[:] = 0
            weight[self._contributing] = weights / weights.sum()
        effect = self._of_each_stratum()
        low, high = self._wald(effect, confidence_level)
        return pd.DataFrame(
            {
                "stratum": pd.Index(self.table.strata.levels, tupleize_cols=False),
                "n": self.table.people_by(STRATUM),
                "estimate": effect.estimate,
                "low": low,
                "high": high,
                "weight": weight,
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

    @property
    def _counts(self) -> Floats:
        return self.table.counts.compress(self._contributing, axis=2)

    def _require_mantel_haenszel(self, interval: str) -> None:
        if self.table.sampling is not None:
            raise refuse_with_design(f"The interval {interval!r}")
        if self.method != "mh":
            raise InputError(
                f"The interval {interval!r} belongs to the Mantel-Haenszel estimate. Leave out "
                f"method={self.method!r} in the estimator, or take its own interval."
            )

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


def remark_on_weights(strata: pd.DataFrame) -> str:
    """For the result of `by_stratum`, where a weight of 0 would read as having no influence."""
    count = int((np.isinf(strata["estimate"]) & (strata["weight"] == 0)).sum())
    if not count:
        return ""
    where = text.counted(count, "stratum", "strata")
    return f"An infinite ratio ({where}) has a weight of 0, but still raises the common estimate."


def quantile(table: LabelledTable, confidence_level: float) -> float:
    """How many standard errors an interval reaches to each side."""
    require_probability("confidence_level", confidence_level)
    if table.sampling is not None:
        return table.sampling.design.quantile(confidence_level)
    return -float(scipy.special.ndtri((1 - confidence_level) / 2))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RiskRatio(Estimate):
    """An `Estimate` with a choice of intervals."""

    def confidence_interval(
        self, confidence_level: float = 0.95, *, method: str = "wald"
    ) -> tuple[float, float]:
        """An interval for the ratio.

        Args:
            confidence_level: Two-sided.
            method: `"wald"` (on the log scale, with Greenland and Robins's variance) or `"mn"`
                (Miettinen and Nurminen's score interval, with Mantel-Haenszel weights), which
                exists even where the ratio is 0 or infinite.

        Examples:
            >>> import pygmh
            >>> ratio = pygmh.common_risk_ratio([[5, 51], [0, 29]])
            >>> [round(limit, 4) for limit in ratio.confidence_interval(method="mn")]
            [0.7175, inf]
        """
        require_choice("method", method, ("wald", "mn"))
        if method == "wald":
            return super().confidence_interval(confidence_level)
        self._require_mantel_haenszel(method)
        z = quantile(self.table, confidence_level)
        return (math.nan,) * 2 if math.isnan(self.estimate) else ratio_score_limits(self._counts, z)

    def interval_row(self, method: str, confidence_level: float) -> dict[str, Any]:
        """The tidy row with the score interval."""
        low, high = self.confidence_interval(confidence_level, method=method)
        return self.tidy_row(confidence_level) | {
            "measure": f"{self.measure}_{method}",
            "label": f"{self.label}, {INTERVALS[method].label}",
            "standard_error": math.nan,
            "low": low,
            "high": high,
            "note": self.reason if math.isnan(low) else "",
        }
