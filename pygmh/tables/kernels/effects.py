"""Common odds ratios, risk ratios, mean differences and Mann-Whitney probabilities.

An estimate alone (`odds_ratio`) does not depend on the cells' scale, so they may be sums of
sampling weights. With its standard error (`odds_ratios`), the cells must count people.

In a 2 x 2 stratum they are a b / c d, and column 1 is the event.
"""

from typing import NamedTuple

import numpy as np

from pygmh._base.arrays import Floats, ratio
from pygmh.tables.kernels.batched import COLUMN, ROW, STRATUM, Cells
from pygmh.tables.kernels.stack import TableStack


class Quotient(NamedTuple):
    """R / S, where R = Σ R_h and S = Σ S_h over a table's strata. The variances reuse the terms."""

    R_h: Floats
    S_h: Floats
    R: Floats
    S: Floats

    @classmethod
    def of(cls, stack: TableStack, R_h: Floats, S_h: Floats) -> "Quotient":
        return cls(R_h, S_h, stack.total(R_h), stack.total(S_h))

    @property
    def value(self) -> Floats:
        return ratio(self.R, self.S)


class Cuts(NamedTuple):
    """The 2 x 2 table at each cut of ordered columns, indexed `[cut, stratum]` from the top."""

    a: Floats
    """Row 1 above the cut."""
    b: Floats
    c: Floats
    """Row 2 above the cut."""
    d: Floats
    N: Floats

    @classmethod
    def of(cls, stack: TableStack) -> "Cuts":
        n1, n2 = stack.counts.sum(axis=1)
        a, c = np.cumsum(stack.counts[:, :0:-1], axis=1)
        return cls(a, n1 - a, c, n2 - c, n1 + n2)


def odds_ratio(stack: TableStack) -> Quotient:
    """Mantel and Haenszel's common odds ratio."""
    (a, b), (c, d) = stack.counts
    N = a + b + c + d
    return Quotient.of(stack, a * d / N, b * c / N)


def risk_ratio(stack: TableStack) -> Quotient:
    """Mantel and Haenszel's common risk ratio."""
    (a, b), (c, d) = stack.counts
    N = a + b + c + d
    return Quotient.of(stack, a * (c + d) / N, c * (a + b) / N)


def risk_difference(stack: TableStack) -> Quotient:
    """The mean of the strata's risk differences, with the weights S_h = n1 n2 / N."""
    (a, b), (c, d) = stack.counts
    N = a + b + c + d
    return Quotient.of(stack, (a * d - b * c) / N, (a + b) * (c + d) / N)


def cumulative_odds_ratio(stack: TableStack, cuts: Cuts | None = None) -> Quotient:
    """Liu and Agresti's estimate for ordered columns. Above 1, row 1 tends to higher columns."""
    a, b, c, d, N = cuts or Cuts.of(stack)
    return Quotient.of(stack, (a * d).sum(axis=0) / N, (b * c).sum(axis=0) / N)


def standardized_mean_difference(stack: TableStack, scores: Floats) -> Quotient:
    """Row 2's mean less row 1's, weighted by row 2's strata. Row 1 must never be empty."""
    n1, n2 = stack.counts.sum(axis=1)
    sum1, sum2 = scores @ stack.counts
    return Quotient.of(stack, (n1 * sum2 - n2 * sum1) / n1, n2)


class Effects(NamedTuple):
    estimate: Floats
    standard_error: Floats
    """For a ratio, that of its logarithm; NaN where the ratio is 0 or infinite."""


class Deviations(NamedTuple):
    """Σ(a - E a) and its variance under independence."""

    total: Floats
    variance: Floats

    def chi_square(self, correction: bool) -> Floats:
        # The correction stops at zero: squaring a negative remainder would raise the statistic.
        distance = np.maximum(np.abs(self.total) - (0.5 if correction else 0), 0)
        return np.where(self.variance > 0, ratio(distance**2, self.variance), np.nan)


def first_cell_deviations(stack: TableStack) -> Deviations:
    (a, b), (c, d) = stack.counts
    n1, n2 = a + b, c + d
    N = n1 + n2
    variance = n1 * n2 * (a + c) * (b + d) / (N * N * (N - 1))
    return Deviations(stack.total((a * d - b * c) / N), stack.total(variance))


def odds_ratios(stack: TableStack) -> Effects:
    """With the Robins-Breslow-Greenland variance."""
    R_h, S_h, R, S = estimate = odds_ratio(stack)
    (a, b), (c, d) = stack.counts
    psi = stack.spread(np.where(R * S > 0, estimate.value, np.nan))
    diagonal, off_diagonal = a + d, b + c
    terms = (R_h + psi * S_h) * (diagonal + psi * off_diagonal) / (diagonal + off_diagonal)
    return _with_log_variance(estimate, ratio(stack.total(terms), 2 * R * R))


def risk_ratios(stack: TableStack) -> Effects:
    """With the Greenland-Robins variance."""
    estimate = risk_ratio(stack)
    (a, b), (c, d) = stack.counts
    # The numerator is n1 n2 (a + c) - a c N, expanded so that nothing is subtracted.
    terms = (a * d * (a + b) + b * c * (c + d)) / (a + b + c + d) ** 2
    return _with_log_variance(estimate, ratio(stack.total(terms), estimate.R * estimate.S))


def risk_differences(stack: TableStack) -> Effects:
    """With Sato's variance."""
    estimate = risk_difference(stack)
    P, Q = sato_terms(stack)
    # At a difference of ±1 the two terms cancel, and rounding must not leave a speck.
    terms = estimate.value * P + Q
    spread = np.sqrt(np.where(terms > 1e-14 * Q, terms, 0))
    return Effects(estimate.value, ratio(spread, estimate.S))


def sato_terms(stack: TableStack) -> tuple[Floats, Floats]:
    """At a risk difference δ, Sato's variance is (δ P + Q) / (Σ n1 n2 / N)²."""
    (a, b), (c, d) = stack.counts
    n1, n2 = a + b, c + d
    N = n1 + n2
    P = stack.total((n1**2 * c - n2**2 * a + n1 * n2 * (n2 - n1) / 2) / N**2)
    return P, stack.total((a * d + b * c) / (2 * N))


def cumulative_odds_ratios(stack: TableStack) -> Effects:
    """With Liu and Agresti's variance."""
    a, b, c, d, N = cuts = Cuts.of(stack)
    _, _, R, S = estimate = cumulative_odds_ratio(stack, cuts)
    psi = stack.spread(np.where(R * S > 0, estimate.value, np.nan))
    # Each pair of cuts j < s counts twice, and j = s once.
    a_up_to, c_up_to = 2 * np.cumsum(a, axis=0) - a, 2 * np.cumsum(c, axis=0) - c
    terms = psi * b * c_up_to * (d + psi * c) + a_up_to * d * (psi * b + a)
    return _with_log_variance(estimate, ratio(stack.total(terms.sum(axis=0) / N**2), R * R))


def standardized_mean_differences(stack: TableStack, scores: Floats) -> Effects:
    """With the null variance. Every stratum must have people in both rows."""
    _, n2, _, size = estimate = standardized_mean_difference(stack, scores)
    N, sums, squares = np.vander(scores, 3, increasing=True).T @ stack.counts.sum(axis=0)
    # n2 N / n1 times the variance of the scores in the stratum.
    spread = np.sqrt(stack.total(n2 * (N * squares - sums**2) / ((N - n2) * (N - 1))))
    return Effects(estimate.value, ratio(spread, size))


def _with_log_variance(estimate: Quotient, variance: Floats) -> Effects:
    has_logarithm = (estimate.R > 0) & (estimate.S > 0)
    return Effects(estimate.value, np.sqrt(np.where(has_logarithm, variance, np.nan)))


def mann_whitney(cells: Cells) -> tuple[tuple[float, float], Effects]:
    """P(row 1 is in a higher column than row 2) + P(a tie) / 2, and its standard error.

    First comes the mean of the strata by van Elteren's weights, and then each stratum's own.
    Every stratum must have people in both rows.
    """
    margin = cells.margin(COLUMN)
    h = margin.stratum
    first, second = (
        np.bincount(margin.of_cell, cells.count * (cells.places[ROW] == row)).astype(np.float64)
        for row in (0, 1)
    )
    n1, n2 = np.bincount(h, first), np.bincount(h, second)
    # A person's placement is the share of their comparisons with the other row that row 1 wins.
    of_first, of_second = margin.midpoints(second) / n2[h], 1 - margin.midpoints(first) / n1[h]
    within = np.bincount(h, first * of_first) / n1
    weights = van_elteren_weights(cells)
    probability = weights @ within / weights.sum()

    from_placements = ratio(np.bincount(h, first * (of_first - within[h]) ** 2), n1 * (n1 - 1))
    from_placements += ratio(np.bincount(h, second * (of_second - within[h]) ** 2), n2 * (n2 - 1))
    # A row of one person shows no spread, so the stratum's own deviation stands in for it.
    variances = np.where(np.minimum(n1, n2) > 1, from_placements, (within - probability) ** 2)
    error = _root(weights**2 @ variances / weights.sum() ** 2)
    return (float(probability), float(error)), Effects(within, _root(from_placements))


def van_elteren_weights(cells: Cells) -> Floats:
    n1, n2 = (cells.select(cells.places[ROW] == row).totals(STRATUM) for row in (0, 1))
    return n1 * n2 / (n1 + n2 + 1)


def _root(variance: Floats) -> Floats:
    """Placements that are all equal must give 0, whatever the rounding."""
    return np.where(variance < 1e-28, 0, np.sqrt(variance))
