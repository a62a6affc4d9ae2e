"""The exact conditional test of stratified 2 x 2 tables, with its odds ratio and interval."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pygmh._base import limits
from pygmh._base.arrays import Floats
from pygmh._base.errors import require_probability
from pygmh.tables.build.any_form import require_whole_counts
from pygmh.tables.build.direction import direction, why_direction_is_needed
from pygmh.tables.labelled import LabelledTable
from pygmh.tables.results import (
    TidyResult,
    size_entries,
    why_no_information,
)

# Outcomes that are equally likely in exact arithmetic must stay so after rounding.
_TIE = 1 + 1e-7


class _Distribution(NamedTuple):
    """The probabilities of `lowest`, `lowest + 1`, ..., without the tails that underflow."""

    lowest: int
    probabilities: Floats

    @classmethod
    def trimmed(cls, lowest: int, weights: Floats) -> "_Distribution":
        probabilities = weights / weights.sum()
        first, last = np.flatnonzero(probabilities > 1e-307)[[0, -1]]
        return cls(lowest + int(first), probabilities[first : last + 1])

    @property
    def outcomes(self) -> Floats:
        return self.lowest + np.arange(len(self.probabilities), dtype=np.float64)

    def plus(self, other: "_Distribution") -> "_Distribution":
        # Direct convolution adds positive terms only, so far tails keep their relative accuracy.
        # A Fourier transform would bury everything below 1e-16.
        weights = np.convolve(self.probabilities, other.probabilities)
        return _Distribution.trimmed(self.lowest + other.lowest, weights)

    def tilted(self, log_odds: float) -> "_Distribution":
        logs = np.log(self.probabilities) + log_odds * np.arange(len(self.probabilities))
        return _Distribution.trimmed(self.lowest, np.exp(logs - logs.max()))

    def tail(self, alternative: str, observed: float) -> float:
        beyond = self.outcomes <= observed if alternative == "less" else self.outcomes >= observed
        return float(self.probabilities[beyond].sum())


class _FirstCellSum:
    """The sum of the first cells, given the margins of every stratum."""

    def __init__(self, counts: Floats) -> None:
        (a, b), (c, d) = counts
        self.observed = float(a.sum())
        self.lowest = self.observed - float(np.minimum(a, d).sum())
        self.highest = self.observed + float(np.minimum(b, c).sum())
        limits.enforce(
            self.highest - self.lowest,
            limits.EXACT_SUPPORT,
            "The exact test has too many outcomes",
            "With counts this large the asymptotic test is accurate: leave out `exact`.",
        )
        margins = np.column_stack([a + b, c + d, a + c])
        self._margins, self._repeats = np.unique(margins, axis=0, return_counts=True)

    def _strata(self, log_odds: float) -> list[_Distribution]:
        return [_hypergeometric(n1, n2, m1, log_odds) for n1, n2, m1 in self._margins.tolist()]

    def mean(self, log_odds: float) -> float:
        means = [stratum.outcomes @ stratum.probabilities for stratum in self._strata(log_odds)]
        return float(self._repeats @ means)

    def distribution(self, log_odds: float) -> _Distribution:
        strata = zip(self._strata(log_odds), self._repeats, strict=True)
        parts = [stratum for stratum, repeats in strata for _ in range(repeats)]
        while len(parts) > 1:  # Adding in pairs keeps the operands short.
            pairs = [left.plus(right) for left, right in zip(parts[::2], parts[1::2], strict=False)]
            parts = pairs + parts[2 * len(pairs) :]
        return parts[0]


def _hypergeometric(row1: float, row2: float, column1: float, log_odds: float) -> _Distribution:
    lowest, highest = max(0, column1 - row2), min(row1, column1)
    a = np.arange(lowest, highest)
    # log P(a + 1) / P(a), summed outwards from the mode, where precision matters most.
    steps = np.log((row1 - a) * (column1 - a) / ((a + 1) * (row2 - column1 + a + 1))) + log_odds
    mode = np.count_nonzero(steps > 0)
    logs = np.concatenate([-np.cumsum(steps[:mode][::-1])[::-1], [0], np.cumsum(steps[mode:])])
    return _Distribution.trimmed(int(lowest), np.exp(logs))


def _root(monotone: Callable[[float], float]) -> float:
    from scipy.optimize import brentq

    reach = 1.0
    while np.sign(monotone(-reach)) == np.sign(monotone(reach)):
        reach *= 2
    return float(brentq(monotone, -reach, reach, xtol=1e-14))


@dataclass(frozen=True, eq=False, repr=False)
class ExactResult(TidyResult):
    """What `mh_test(exact=True)` returns. A number that is missing is NaN, with a `reason`."""

    table: LabelledTable
    statistic: float
    """The sum of the first cells."""
    pvalue: float
    estimate: float
    """The conditional maximum likelihood estimate of the common odds ratio."""
    alternative: str
    direction: str
    reason: str = ""
    _near_observed: tuple[float, _Distribution] | None = None
    """A log odds ratio that makes the observed sum typical, and the distribution there."""

    def confidence_interval(self, confidence_level: float = 0.95) -> tuple[float, float]:
        """The odds ratios that the exact test does not reject; one-sided if the test is."""
        require_probability("confidence_level", confidence_level)
        if self._near_observed is None:
            return math.nan, math.nan
        centre, distribution = self._near_observed
        alpha = (1 - confidence_level) / (2 if self.alternative == "two-sided" else 1)

        def limit(tail: str) -> float:
            shift = _root(lambda x: distribution.tilted(x).tail(tail, self.statistic) - alpha)
            return math.exp(centre + shift)

        open_below = self.alternative == "less" or self.estimate == 0
        open_above = self.alternative == "greater" or self.estimate == math.inf
        return 0.0 if open_below else limit("greater"), math.inf if open_above else limit("less")

    def tidy_row(self, confidence_level: float = 0.95) -> dict[str, Any]:
        low, high = self.confidence_interval(confidence_level)
        side = "" if self.alternative == "two-sided" else f", {self.alternative} than 1"
        return {
            "measure": "exact",
            "label": f"Exact test and conditional odds ratio{side}",
            "statistic": self.statistic,
            "pvalue": self.pvalue,
            "estimate": self.estimate,
            "low": low,
            "high": high,
            "confidence_level": confidence_level,
            "direction": self.direction,
            "note": self.reason,
            **size_entries(self.table, self.table.informative_strata),
        }


def exact_test(table: LabelledTable, alternative: str) -> ExactResult:
    require_whole_counts(table, "The exact test")
    total = _FirstCellSum(table.counts)
    words = direction(table, "odds", "divided by")
    if total.lowest == total.highest:
        reason = why_no_information(table)
        return ExactResult(table, math.nan, math.nan, math.nan, alternative, words, reason)

    null = total.distribution(0)
    if alternative == "two-sided":
        observed = null.probabilities[null.outcomes == total.observed].sum()
        pvalue = float(null.probabilities[null.probabilities <= observed * _TIE].sum())
    else:
        pvalue = null.tail(alternative, total.observed)

    pvalue = min(pvalue, 1.0)
    if table.needs_direction:
        reason = f"the odds ratio is {why_direction_is_needed(table)}"
        return ExactResult(table, total.observed, pvalue, math.nan, alternative, words, reason)

    # At either end of the support no finite odds ratio has the observed sum as its mean.
    typical = min(max(total.observed, total.lowest + 0.5), total.highest - 0.5)
    centre = _root(lambda log_odds: total.mean(log_odds) - typical)
    estimate = {total.lowest: 0.0, total.highest: math.inf}.get(total.observed, math.exp(centre))
    near_observed = (centre, total.distribution(centre))
    return ExactResult(
        table, total.observed, pvalue, estimate, alternative, words, "", near_observed
    )
