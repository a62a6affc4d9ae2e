"""What the estimators return: an estimate with its intervals, and its test against a margin."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
import scipy

from pygmh._base.arrays import Flags, Floats, ratio
from pygmh._base.errors import InputError, require_choice, require_probability
from pygmh.tables.kernels.batched import STRATUM
from pygmh.tables.kernels.differences import (
    INTERVALS,
    binomial_standard_error,
    ratio_score_limits,
    score_terms,
)
from pygmh.tables.kernels.effects import Effects
from pygmh.tables.kernels.quadratic import ALTERNATIVES, normal_pvalue
from pygmh.tables.kernels.stack import TableStack
from pygmh.tables.labelled import LabelledTable, refuse_with_design
from pygmh.tables.results import NO_WIDTH, TidyResult, size_entries, why_no_information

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


_ONLY_IMBALANCE = (
    "no response varies within a stratum, so its width only reflects the rows' unequal sizes and "
    "may be far too narrow; read the Miettinen-Nurminen interval"
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MarginTest(TidyResult):
    """The test of a risk difference against a margin.

    Attributes:
        statistic: z, which is positive where the estimate lies above the margin.
        pvalue: For `alternative`.
        direction: What is subtracted from what.
        reason: Why they are NaN, if they are.
    """

    table: LabelledTable
    statistic: float
    pvalue: float
    margin: float
    alternative: str
    direction: str
    reason: str
    difference: "RiskDifference"

    def tidy_row(self, confidence_level: float = 0.95) -> dict[str, Any]:
        relation = {"two-sided": "is not", "less": "is below", "greater": "is above"}
        of = self.difference
        kind = "Miettinen-Nurminen" if of.method == "mh" else "Summary score"
        return {
            "measure": f"{of.measure}_margin",
            "label": f"{kind} z: difference {relation[self.alternative]} {self.margin:g}",
            "statistic": self.statistic,
            "pvalue": self.pvalue,
            "direction": self.direction,
            "note": self.reason,
            **size_entries(self.table, self.table.compared_strata),
        }


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RiskDifference(Estimate):
    """An `Estimate` with a choice of intervals, and a test against a margin."""

    def confidence_interval(
        self, confidence_level: float = 0.95, *, method: str = "wald"
    ) -> tuple[float, float]:
        """An interval within -1 and 1. One that would have no width is NaN at both ends.

        Args:
            confidence_level: Two-sided. For a one-sided 97.5% limit, take one end at 0.95.
            method: `"wald"` (Sato's variance), `"binomial"` (Wald, with independent binomial
                variances), `"mn"` (Miettinen-Nurminen), `"newcombe"` (Yan and Su's stratified
                form) or `"klingenberg"`.

        Notes:
            `"wald"` and `"klingenberg"` hold in many thin strata as well as in a few large ones.
            `"binomial"` and `"newcombe"` need large strata. `"mn"` and `"newcombe"` exist even
            where nobody has the event.

        Examples:
            >>> import pygmh
            >>> trial = [[[3, 2], [1, 14]], [[4, 6], [3, 7]], [[18, 17], [2, 23]]]
            >>> limits = pygmh.common_risk_difference(trial).confidence_interval(method="mn")
            >>> [round(limit, 4) for limit in limits]
            [0.1963, 0.5381]
        """
        require_choice("method", method, INTERVALS)
        if method == "wald":
            return super().confidence_interval(confidence_level)
        self._require_mantel_haenszel(method)
        z = quantile(self.table, confidence_level)
        if math.isnan(self.estimate):
            return math.nan, math.nan
        low, high = INTERVALS[method].limits(self._counts, z)
        return (max(low, -1.0), min(high, 1.0)) if low < high else (math.nan, math.nan)

    def test(self, margin: float = 0, *, alternative: str = "two-sided") -> MarginTest:
        """Test that the difference equals a margin, as a trial of non-inferiority does.

        Args:
            margin: A signed proportion. To show that the treatment cures at most 10 points fewer,
                give -0.1 with `"greater"`; that it harms at most 10 more, 0.1 with `"less"`.
            alternative: `"two-sided"`, or that the difference is `"less"` or `"greater"`.

        Returns:
            Miettinen and Nurminen's z, which rejects the margins outside the `"mn"` interval.
            For the summary score estimate it is the Wald z.

        Examples:
            >>> import pygmh
            >>> difference = pygmh.common_risk_difference([[80, 20], [82, 18]])
            >>> round(difference.test(-0.15, alternative="greater").pvalue, 3)
            0.011
        """
        require_choice("alternative", alternative, ALTERNATIVES)
        if self.table.sampling is not None:
            raise refuse_with_design("The test against a margin")
        if not -1 < margin < 1:
            raise InputError(
                f"margin must lie between -1 and 1, not {margin!r}. For 10 percentage points, "
                "give 0.1 or -0.1."
            )
        if self.method == "mh" and not math.isnan(self.estimate):
            z = ratio(
                *score_terms(TableStack.whole(self._counts))(np.array([margin], float))
            ).item()
        else:
            z = (self.estimate - margin) / self.standard_error
        return MarginTest(
            table=self.table,
            statistic=z,
            pvalue=normal_pvalue(z, alternative),
            margin=margin,
            alternative=alternative,
            direction=self.direction,
            reason=self._why_missing if math.isnan(z) else "",
            difference=self,
        )

    def interval_row(self, method: str, confidence_level: float) -> dict[str, Any]:
        """The tidy row with one of the further intervals."""
        low, high = self.confidence_interval(confidence_level, method=method)
        is_defined = not math.isnan(self.estimate)
        has_error = is_defined and method == "binomial"
        note = "" if low < high else NO_WIDTH if is_defined else self.reason
        if not note and method == "klingenberg" and not self.table.informative_strata.any():
            note = _ONLY_IMBALANCE
        return self.tidy_row(confidence_level) | {
            "measure": f"{self.measure}_{method}",
            "label": f"{self.label}, {INTERVALS[method].label}",
            "standard_error": binomial_standard_error(self._counts) if has_error else math.nan,
            "low": low,
            "high": high,
            "note": note,
        }

    @property
    def _why_missing(self) -> str:
        return self.reason if math.isnan(self.estimate) else why_no_information(self.table)
