"""The risk difference that its estimator returns: its intervals, and a test against a margin."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from pygmh._base.arrays import ratio
from pygmh._base.errors import InputError, require_choice
from pygmh.tables.estimate import Estimate, quantile
from pygmh.tables.kernels.differences import (
    INTERVALS,
    binomial_standard_error,
    score_terms,
)
from pygmh.tables.kernels.quadratic import ALTERNATIVES, normal_pvalue
from pygmh.tables.kernels.stack import TableStack
from pygmh.tables.labelled import LabelledTable, refuse_with_design
from pygmh.tables.results import NO_WIDTH, TidyResult, size_entries, why_no_information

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
