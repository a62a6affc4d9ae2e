"""The Mantel-Haenszel test of stratified 2 x 2 tables, and its exact conditional form."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, overload

import numpy as np

from pygmh._base import limits
from pygmh._base.arrays import Floats
from pygmh._base.errors import InputError, require_choice, require_probability
from pygmh.tables.build.any_form import TableLike, as_table, as_two_by_two, require_whole_counts
from pygmh.tables.build.direction import directed, direction, why_direction_is_needed
from pygmh.tables.kernels.effects import first_cell_deviations
from pygmh.tables.kernels.quadratic import ALTERNATIVES, chi_square_pvalue, normal_pvalue
from pygmh.tables.kernels.stack import TableStack
from pygmh.tables.labelled import LabelledTable
from pygmh.tables.results import (
    ChiSquareResult,
    TidyResult,
    size_entries,
    undefined_test,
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


@overload
def mh_test(
    table: TableLike,
    *,
    correction: bool = ...,
    exact: Literal[False] = ...,
    alternative: str = ...,
    event: Any = ...,
    treatment: Hashable | None = ...,
    control: Hashable | None = ...,
) -> ChiSquareResult: ...
@overload
def mh_test(
    table: TableLike,
    *,
    correction: bool = ...,
    exact: Literal[True],
    alternative: str = ...,
    event: Any = ...,
    treatment: Hashable | None = ...,
    control: Hashable | None = ...,
) -> ExactResult: ...
def mh_test(
    table: TableLike,
    *,
    correction: bool = True,
    exact: bool = False,
    alternative: str = "two-sided",
    event: Any = None,
    treatment: Hashable | None = None,
    control: Hashable | None = None,
) -> ChiSquareResult | ExactResult:
    """Test that the common odds ratio of stratified 2 x 2 tables is 1.

    It assumes independent people, and holds in many thin strata as well as in a few large ones.

    Args:
        table: An array `[2, 2, stratum]`, a list of 2 x 2 tables or a labelled table.
        correction: Take 0.5 from the summed deviation, but never pass zero. R does so by default.
            Without it this is the Cochran-Mantel-Haenszel test that SAS prints.
        exact: Use the conditional distribution of the first cells' sum. The result then also has
            the conditional `estimate` and an exact `confidence_interval()`.
        alternative: `"two-sided"`, or that the odds ratio is `"less"` or `"greater"` than 1.
        event: The level or levels that count as the event, if that is not column 1.
        treatment: The row level in the numerator of the odds ratio, if that is not row 1.
        control: The row level in the denominator. Among more than two rows, give both.

    Returns:
        The `statistic` and `pvalue`. If the test is undefined they are NaN, and `reason` says why.
        `z` is the statistic's root, positive where the odds ratio in `direction` is above 1.

    Examples:
        >>> import pygmh
        >>> pygmh.mh_test([[[16, 11], [5, 20]], [[12, 16], [7, 19]]], correction=False)
        Cochran-Mantel-Haenszel test: statistic 8.30517, df 1, p 0.0040
          (2 × 2 in 2 strata)
    """
    require_choice("alternative", alternative, ALTERNATIVES)
    checked = as_two_by_two(
        directed(as_table(table, "mh_test"), event, treatment, control), "mh_test"
    )
    if checked.needs_direction and alternative != "two-sided":
        raise InputError(f"A one-sided test is {why_direction_is_needed(checked)}.")
    if exact:
        return exact_test(checked, alternative)
    measure = "mh_corrected" if correction else "mh"
    label = "Mantel-Haenszel test, corrected" if correction else "Cochran-Mantel-Haenszel test"
    if reason := why_no_information(checked):
        return undefined_test(measure, label, reason, checked)
    deviations = first_cell_deviations(TableStack.of(checked))
    statistic = deviations.chi_square(correction).item()
    z = math.copysign(math.sqrt(statistic), deviations.total[0]) + 0.0  # Never -0.
    if alternative == "two-sided":
        pvalue = float(chi_square_pvalue(statistic, 1))
    else:
        pvalue = normal_pvalue(z, alternative)
        label += f", odds ratio {alternative} than 1"
    return ChiSquareResult(
        table=checked,
        measure=measure,
        label=label,
        statistic=statistic,
        df=1,
        pvalue=pvalue,
        z=math.nan if checked.needs_direction else z,
        alternative=alternative,
        direction=direction(checked, "odds", "divided by"),
    )
